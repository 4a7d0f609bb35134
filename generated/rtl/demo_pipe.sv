// Delays a tag by Depth cycles; 0 is a wire. Its top bit says that it is valid, and only that bit
// is reset.
module demo_pipe #(
  parameter int Width = 2,
  parameter int Depth = 1
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic [Width-1:0] tag_i,
  output logic [Width-1:0] tag_o
);

  logic valid;
  logic [Width-2:0] payload;

  if (Depth == 0) begin : g_wire
    logic unused_rst;
    assign unused_rst = rst_i;
    assign valid      = tag_i[Width-1];
  end else begin : g_registers
    logic [Depth-1:0] valid_q;

    always_ff @(posedge clk_i) begin
      if (rst_i) valid_q <= '0;
      else valid_q <= Depth'({valid_q, tag_i[Width-1]});
    end
    assign valid = valid_q[Depth-1];
  end

  demo_delay #(.Width(Width - 1), .Depth(Depth)) u_payload (
    .clk_i, .data_i(tag_i[Width-2:0]), .data_o(payload)
  );

  assign tag_o = {valid, payload};

endmodule
