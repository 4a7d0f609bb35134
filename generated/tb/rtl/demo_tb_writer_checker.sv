// What the writer promises beyond AXI's rules: a burst that has begun does not wait for its data,
// and busy, on which every fence relies, is high while a line or a burst is on its way.
module demo_tb_writer_checker (
  input logic clk,
  input logic rst_n,
  input logic busy,
  input logic push,
  input logic line_valid,
  input logic awvalid,
  input logic wvalid,
  input logic wlast
);

  // The last word may still be in its FIFO.
  localparam int LongestPause = 2;

  logic in_burst_q = 1'b0;
  logic pushed_q = 1'b0;
  int paused_q = 0;
  logic has_work;

  assign has_work = push || pushed_q || line_valid || awvalid || wvalid;

  always @(posedge clk) begin
    if (rst_n && !busy && has_work) $fatal(1, "%m: idle with work left");
    if (paused_q > LongestPause) $fatal(1, "%m: a burst waits for its data");
    pushed_q   <= rst_n && push;
    in_burst_q <= rst_n && (wvalid ? !wlast : in_burst_q);
    paused_q   <= rst_n && in_burst_q && !wvalid ? paused_q + 1 : 0;
  end

endmodule
