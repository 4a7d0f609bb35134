`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// 1 / sigma of a row as a factor, from its moments: n / sqrt(n * squares - sum^2 + epsilon).
// The spread is normalised before the table, since rows differ in size by a factor of millions.
// Latency is at least 25; the rest is padding. width_i and epsilon_i hold still.
module attnforge_inverse_deviation #(
  parameter int Latency = 25
) (
  input  logic                                      clk_i,
  input  logic [attnforge_pkg::NormWidthBits-1:0]   width_i,
  input  logic [attnforge_pkg::NormEpsilonBits-1:0] epsilon_i,
  input  logic [attnforge_pkg::NormSumBits-1:0]     sum_i,
  input  logic [attnforge_pkg::NormSquareBits-1:0]  squares_i,
  output attnforge_factor_t                         factor_o
);

  localparam int WidthBits  = attnforge_pkg::NormWidthBits;
  localparam int SumBits    = attnforge_pkg::NormSumBits;
  localparam int SquareBits = attnforge_pkg::NormSquareBits;
  localparam int SpreadBits = SquareBits + WidthBits;
  localparam int RootBits   = attnforge_pkg::TableValueBits;
  localparam int FactorBits = attnforge_pkg::FactorBits;
  localparam int ShiftBits  = attnforge_pkg::FactorShiftBits;
  localparam int StepBits   = attnforge_pkg::TableStepBits;
  localparam int Entries    = attnforge_tables_pkg::RsqrtEntries;
  localparam int IndexBits  = $clog2(Entries);
  localparam int TopBits    = $clog2(SpreadBits);

  logic [SpreadBits-1:0] scaled_squares, squared_sum, difference_q, spread_q;
  logic [TopBits-1:0] top;
  logic [IndexBits+StepBits-2:0] fraction;
  logic [RootBits-1:0] root, root_q;
  logic [RootBits+WidthBits:0] product_q;
  logic [FactorBits-1:0] mantissa;
  logic [3:0] width_top_q;
  logic [7:0] exponent_q;
  logic [ShiftBits-1:0] shift_q, shift;
  logic unused_overflow;

  attnforge_multiply #(.ABits(SquareBits), .BBits(WidthBits + 1), .OutBits(SpreadBits)) u_squares (
    .clk_i, .a_i(squares_i), .b_i({1'b0, width_i}), .product_o(scaled_squares)
  );
  attnforge_multiply #(.ABits(SumBits), .BBits(SumBits), .OutBits(SpreadBits)) u_sum (
    .clk_i, .a_i(sum_i), .b_i(sum_i), .product_o(squared_sum)
  );

  always_ff @(posedge clk_i) begin
    difference_q <= scaled_squares - squared_sum;
    spread_q     <= difference_q + SpreadBits'(epsilon_i);
  end

  attnforge_normalise #(.Width(SpreadBits), .FractionBits(IndexBits + StepBits - 1)) u_normalise (
    .clk_i, .value_i(spread_q), .top_o(top), .fraction_o(fraction)
  );

  // An odd power of two picks the table's second half, so that what is left has an exact root.
  attnforge_interpolate #(.Entries(Entries), .Table(attnforge_tables_pkg::RsqrtTable)) u_table (
    .clk_i,
    .index_i({top[0], fraction[StepBits+:IndexBits-1]}),
    .step_i (fraction[StepBits-1:0]),
    .value_o(root)
  );

  always_ff @(posedge clk_i) begin
    for (int i = 0; i < WidthBits; i++) if (width_i[i]) width_top_q <= 4'(i);
    root_q     <= root;
    product_q  <= $signed(root_q) * $signed({1'b0, width_i});
    exponent_q <= 8'(attnforge_pkg::TableFractionBits - attnforge_pkg::FractionBits)
                + 8'(top[TopBits-1:1]) - 8'(width_top_q);
    shift_q    <= exponent_q[7] ? '0 : exponent_q[ShiftBits] ? '1 : exponent_q[ShiftBits-1:0];
  end

  attnforge_round_shift #(
    .InBits(RootBits + WidthBits + 1), .OutBits(FactorBits), .ShiftBits(4)
  ) u_mantissa (
    .clk_i,
    .value_i   (product_q),
    .shift_i   (width_top_q),
    .value_o   (mantissa),
    .overflow_o(unused_overflow)
  );

  attnforge_delay #(.Width(ShiftBits), .Depth(8)) u_shift (
    .clk_i, .data_i(shift_q), .data_o(shift)
  );
  attnforge_delay #(.Width(ShiftBits + FactorBits), .Depth(Latency - 18 - TopBits)) u_padding (
    .clk_i, .data_i({shift, mantissa}), .data_o(factor_o)
  );

endmodule
