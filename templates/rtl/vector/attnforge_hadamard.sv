`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// A Hadamard transform of each four values of a row, which shares a large one out among its
// neighbours before they are rounded. The result is a quarter of each signed sum, so it cannot
// overflow; for the same reason, ties round down. Latency: HadamardTime.
module attnforge_hadamard (
  input  logic                  clk_i,
  input  attnforge_beat_index_t beat_i,
  input  attnforge_slice_t      row_i,
  output attnforge_slice_t      row_o
);

  localparam int Lanes    = attnforge_pkg::Lanes;
  localparam int WideBits = attnforge_pkg::WideBits;
  localparam int PairBits = WideBits + 1;
  localparam int SumBits  = WideBits + 2;

  attnforge_slice_t evens, odds;
  attnforge_beat_index_t late_beat;
  logic [Lanes*PairBits-1:0] pairs, lows, highs;
  logic odd_beat, high_beat;

  attnforge_pairs #(.Width(WideBits), .Distance(1)) u_neighbours (
    .clk_i, .beat_i, .values_i(row_i), .lower_o(evens), .upper_o(odds), .upper_beat_o(odd_beat)
  );
  attnforge_delay #(.Width(attnforge_pkg::BeatBits), .Depth(1 + 1 / Lanes)) u_beat (
    .clk_i, .data_i(beat_i), .data_o(late_beat)
  );
  attnforge_pairs #(.Width(PairBits), .Distance(2)) u_halves (
    .clk_i,
    .beat_i      (late_beat),
    .values_i    (pairs),
    .lower_o     (lows),
    .upper_o     (highs),
    .upper_beat_o(high_beat)
  );

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    logic [PairBits-1:0] even, odd, pair_q;
    logic [SumBits-1:0] low, high, sum_q;
    logic is_odd, is_high, unused_fraction;

    assign is_odd  = Lanes > 1 ? i % 2 == 1 : odd_beat;
    assign is_high = Lanes > 2 ? i % 4 >= 2 : high_beat;
    assign even    = PairBits'($signed(evens[i*WideBits+:WideBits]));
    assign odd     = PairBits'($signed(odds[i*WideBits+:WideBits]));
    assign low     = SumBits'($signed(lows[i*PairBits+:PairBits]));
    assign high    = SumBits'($signed(highs[i*PairBits+:PairBits]));

    always_ff @(posedge clk_i) begin
      pair_q <= is_odd ? even - odd : even + odd;
      sum_q  <= (is_high ? low - high : low + high) + 1'b1;
    end

    assign pairs[i*PairBits+:PairBits] = pair_q;
    assign row_o[i*WideBits+:WideBits] = sum_q[SumBits-1:2];
    assign unused_fraction             = ^sum_q[1:0];
  end

endmodule
