// The skid buffer gives every word once and in order, and refuses one only when it holds two.
module skid_buffer_proof (
  input logic       clk,
  input logic       rst,
  input logic       valid_in,
  input logic [1:0] data_in,
  input logic       ready_out
);

  logic ready_in, valid_out, held, reset_q = 1'b0;
  logic [1:0] data_out;
  logic [3:0] words;
  logic [7:0] count;

  attnforge_skid_buffer #(.Width(2)) dut (
    .clk_i(clk), .rst_i(rst), .valid_i(valid_in), .ready_o(ready_in), .data_i(data_in),
    .valid_o(valid_out), .ready_i(ready_out), .data_o(data_out)
  );
  ideal_queue #(.Width(2), .Depth(2)) ideal (
    .clk, .rst, .push(valid_in && ready_in), .data(data_in), .pop(valid_out && ready_out),
    .count, .words
  );
  hold_rule #(.Width(2)) rule (
    .clk, .rst, .valid(valid_out), .ready(ready_out), .data(data_out), .kept(held)
  );

  (* hierconn *) wire [1:0] \dut.g_slice[0].spare_q ;

  always_ff @(posedge clk) reset_q <= 1'b1;

  always_comb begin
    assume (reset_q || rst);
    if (reset_q) begin
      assert (held);
      assert (count <= 2 && valid_out == (count != 0) && ready_in == (count != 2));
      assert (!valid_out || data_out == words[1:0]);

      // For the induction
      assert (ready_in || \dut.g_slice[0].spare_q == words[3:2]);
    end
  end

endmodule
