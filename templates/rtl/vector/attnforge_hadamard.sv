`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// A Hadamard transform of each four lanes, which shares a large value out among its neighbours
// before they are rounded. The result is a quarter of each signed sum, so it cannot overflow; for
// the same reason, ties round down. Latency: 2.
module attnforge_hadamard (
  input  logic           clk_i,
  input  attnforge_row_t row_i,
  output attnforge_row_t row_o
);

  localparam int Rows     = attnforge_pkg::Rows;
  localparam int WideBits = attnforge_pkg::WideBits;
  localparam int PairBits = WideBits + 1;
  localparam int SumBits  = WideBits + 2;

  logic [Rows*PairBits-1:0] pairs;

  for (genvar i = 0; i < Rows; i++) begin : g_lane
    logic [PairBits-1:0] even, odd, pair_q;
    logic [SumBits-1:0] low, high, sum_q;
    logic unused_fraction;

    assign even = PairBits'($signed(row_i[(i&~1)*WideBits+:WideBits]));
    assign odd  = PairBits'($signed(row_i[(i|1)*WideBits+:WideBits]));
    assign low  = SumBits'($signed(pairs[(i&~2)*PairBits+:PairBits]));
    assign high = SumBits'($signed(pairs[(i|2)*PairBits+:PairBits]));

    always_ff @(posedge clk_i) begin
      pair_q <= i % 2 == 0 ? even + odd : even - odd;
      sum_q  <= (i % 4 < 2 ? low + high : low - high) + 1'b1;
    end

    assign pairs[i*PairBits+:PairBits] = pair_q;
    assign row_o[i*WideBits+:WideBits] = sum_q[SumBits-1:2];
    assign unused_fraction             = ^sum_q[1:0];
  end

endmodule
