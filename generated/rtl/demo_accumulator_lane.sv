`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// The arithmetic behind one column of the array, in cycles after dot_i:
//
//   1  exponent_i and weight_exponent_i: those of the two blocks
//   2  previous_i and rescale_i: the running sum, and the softmax's shift for it
//   6  open_i: start a new sum; term_overflow_o
//   7  sum_o
//   9  wide_o and wide_overflow_o: that sum, rounded and saturated
module demo_accumulator_lane (
  input  logic                clk_i,
  input  demo_dot_t      dot_i,
  input  demo_exponent_t exponent_i,
  input  demo_exponent_t weight_exponent_i,
  input  demo_sum_t      previous_i,
  input  demo_shift_t    rescale_i,
  input  logic                open_i,
  output logic                term_overflow_o,
  output demo_sum_t      sum_o,
  output demo_wide_t     wide_o,
  output logic                wide_overflow_o
);

  localparam int WideBits  = demo_pkg::WideBits;
  localparam int DotBits   = demo_pkg::DotBits;
  localparam int TermBits  = demo_pkg::TermBits;
  localparam int GuardBits = demo_pkg::GuardBits;
  localparam int SumBits   = demo_pkg::AccumulatorBits;
  localparam int ShiftBits = demo_pkg::FactorShiftBits;

  // The dot product starts above the whole term, so that every exponent is a right shift.
  localparam int Unshifted = TermBits - demo_pkg::FractionBits - GuardBits;

  logic [DotBits-1:0] dot_q, late_dot_q;
  logic [9:0] distance;
  logic [ShiftBits-1:0] shift_q;
  logic [TermBits-1:0] term;
  logic [SumBits-1:0] rescaled;
  logic [SumBits-GuardBits:0] rounded_q;
  logic unused_overflow;

  assign distance = 10'(Unshifted) - 10'($signed(exponent_i)) - 10'($signed(weight_exponent_i));

  always_ff @(posedge clk_i) begin
    dot_q      <= dot_i;
    late_dot_q <= dot_q;
    shift_q    <= distance[9] ? '0 : |distance[8:ShiftBits] ? '1 : distance[ShiftBits-1:0];
    sum_o      <= SumBits'($signed(term)) + (open_i ? '0 : rescaled);
    rounded_q  <= {sum_o[SumBits-1], sum_o[SumBits-1:GuardBits]}
                + (SumBits - GuardBits + 1)'(sum_o[GuardBits-1]);
  end

  demo_round_shift #(
    .InBits(DotBits + TermBits), .OutBits(TermBits), .ShiftBits(ShiftBits)
  ) u_align (
    .clk_i,
    .value_i   ({late_dot_q, TermBits'(0)}),
    .shift_i   (shift_q),
    .value_o   (term),
    .overflow_o(term_overflow_o)
  );

  demo_round_shift #(.InBits(SumBits), .OutBits(SumBits), .ShiftBits(ShiftBits)) u_rescale (
    .clk_i,
    .value_i   (previous_i),
    .shift_i   (rescale_i),
    .value_o   (rescaled),
    .overflow_o(unused_overflow)
  );

  demo_saturate #(.InBits(SumBits - GuardBits + 1), .OutBits(WideBits)) u_leave (
    .clk_i, .value_i(rounded_q), .value_o(wide_o), .overflow_o(wide_overflow_o)
  );

endmodule
