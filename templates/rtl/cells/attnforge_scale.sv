`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// A wide value times a factor, rounded and saturated. Two DSPs. Latency: 6.
module attnforge_scale (
  input  logic              clk_i,
  input  attnforge_wide_t   value_i,
  input  attnforge_factor_t factor_i,
  output attnforge_wide_t   value_o,
  output logic              overflow_o
);

  localparam int WideBits    = attnforge_pkg::WideBits;
  localparam int FactorBits  = attnforge_pkg::FactorBits;
  localparam int ShiftBits   = attnforge_pkg::FactorShiftBits;
  localparam int LowBits     = FactorBits - 1;
  localparam int ProductBits = WideBits + FactorBits;

  logic signed [FactorBits-1:0] mantissa;
  logic signed [LowBits+FactorBits-1:0] low_q;
  logic signed [ProductBits-LowBits-1:0] high_q;
  logic [ProductBits-1:0] product_q;
  logic [ShiftBits-1:0] shift_q, late_shift_q;

  assign mantissa = factor_i.mantissa;

  always_ff @(posedge clk_i) begin
    low_q        <= $signed({1'b0, value_i[LowBits-1:0]}) * mantissa;
    high_q       <= $signed(value_i[WideBits-1:LowBits]) * mantissa;
    shift_q      <= factor_i.shift;
    product_q    <= {high_q, LowBits'(0)} + ProductBits'(low_q);
    late_shift_q <= shift_q;
  end

  attnforge_round_shift #(.InBits(ProductBits), .OutBits(WideBits), .ShiftBits(ShiftBits)) u_shift (
    .clk_i, .value_i(product_q), .shift_i(late_shift_q), .value_o, .overflow_o
  );

endmodule
