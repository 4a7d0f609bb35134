`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// The lanes of the vector pipeline, and the choice of what each one adds and multiplies by.
//
// In cycles after the inputs: sources_o is out at 3, powers_o at 15, row_o and overflow_o at 18.
// job_i, the gains, a bias and the exponents of V hold still for a whole job.
module demo_lanes (
  input  logic                clk_i,
  input  demo_job_t      job_i,
  input  demo_row_t      result_i,
  input  demo_row_t      stored_i,
  input  demo_row_t      addends_i,
  input  demo_row_t      gains_i,
  input  demo_line_t     exponents_i,
  // What belongs to the token: its block's exponent, its norm, its softmax's divisor, its L or D
  input  demo_exponent_t exponent_i,
  input  demo_norm_t     norm_i,
  input  demo_factor_t   divisor_i,
  input  demo_wide_t     row_value_i,
  output demo_row_t      sources_o,
  output demo_powers_t   powers_o,
  output demo_row_t      row_o,
  output logic                overflow_o
);

  localparam int Rows       = demo_pkg::Rows;
  localparam int WideBits   = demo_pkg::WideBits;
  localparam int FactorBits = demo_pkg::FactorBits;
  localparam int ShiftBits  = demo_pkg::FactorShiftBits;
  localparam int PowerBits  = demo_pkg::TableValueBits;
  localparam int PackedBits = ShiftBits + FactorBits;

  // The shift of a block whose exponent is zero, when its mantissas are at the top of a lane
  localparam logic [ShiftBits-1:0] TopShift =
      ShiftBits'(WideBits - 8 - demo_pkg::FractionBits);

  logic normalise, biased, feature, adds_q, multiplies_q, rotates_q, unused;
  logic [2:0] activation;
  demo_wide_t row_offset;

  assign normalise    = demo_pkg::HasNorm && job_i.normalise;
  assign activation   = demo_pkg::HasActivation ? job_i.activation : '0;
  assign feature      = demo_pkg::HasLogFeatures && job_i.feature;
  assign biased       = demo_pkg::HasRotatedBias && job_i.rotated_bias;
  assign row_offset   = normalise ? norm_i.offset : row_value_i;
  assign unused       = ^{job_i, gains_i, exponents_i, exponent_i, multiplies_q};

  always_ff @(posedge clk_i) begin
    adds_q       <= job_i.combine == demo_pkg::CombineAdd;
    multiplies_q <= demo_pkg::HasFactors && job_i.combine == demo_pkg::CombineMultiply;
    rotates_q    <= demo_pkg::HasRotation && job_i.combine == demo_pkg::CombineRotate;
  end

  // The factor for the whole row, at 2

  logic [PackedBits-1:0] factor_q, row_factor_q;

  always_ff @(posedge clk_i) begin
    if (normalise) factor_q <= norm_i.factor;
    else if (job_i.divide) factor_q <= divisor_i;
    else if (feature) factor_q <= demo_pkg::Log2E;
    else if (job_i.load != demo_pkg::LoadBlocks) factor_q <= {ShiftBits'(0), FactorBits'(1)};
    else factor_q <= {TopShift - ShiftBits'(exponent_i), FactorBits'(1)};
    row_factor_q <= factor_q;
  end

  logic [Rows-1:0] overflows;

  assign overflow_o = |overflows;

  for (genvar i = 0; i < Rows; i++) begin : g_lane
    demo_wide_t addend, stored;
    logic [PackedBits-1:0] own_factor, lane_factor_q;
    logic [FactorBits-1:0] sine;
    logic has_own;

    assign addend = addends_i[i*WideBits+:WideBits];
    assign stored = stored_i[i*WideBits+:WideBits];

    // A pair of lanes has its angle's cosine in the even one, and the sine in the odd one.
    assign sine = i % 2 == 0 ? -stored_i[(i|1)*WideBits+:FactorBits] : stored[FactorBits-1:0];

    if (demo_pkg::HasFactors || demo_pkg::HasRotation
        || demo_pkg::HasMix) begin : g_own
      logic [PackedBits-1:0] cosine, fold, chosen_q, late_q;
      logic folds;

      // A mixing weight takes on its key's V exponent.
      assign folds  = demo_pkg::HasMix && job_i.mix;
      assign fold   = {
        TopShift - exponents_i[i*8+:ShiftBits], FactorBits'(demo_pkg::FoldMantissa)
      };
      assign cosine = {
        ShiftBits'(demo_pkg::RotationFractionBits), stored_i[(i&~1)*WideBits+:FactorBits]
      };

      always_ff @(posedge clk_i) begin
        chosen_q <= rotates_q ? cosine : folds ? fold : stored[PackedBits-1:0];
        late_q   <= chosen_q;
      end
      assign own_factor = late_q;
      assign has_own    = multiplies_q || rotates_q || folds;
    end else begin : g_shared
      assign own_factor = '0;
      assign has_own    = 1'b0;
    end

    always_ff @(posedge clk_i) lane_factor_q <= has_own ? own_factor : row_factor_q;

    demo_vector_lane u_lane (
      .clk_i,
      .normalise_i   (normalise),
      .activation_i  (activation),
      .rotate_i      (rotates_q),
      .feature_i     (feature),
      .result_i      (job_i.from_results ? result_i[i*WideBits+:WideBits] : WideBits'(0)),
      .stored_i      (adds_q ? stored : WideBits'(0)),
      .offset_i      (job_i.add ? addend : row_offset),
      .factor_i      (lane_factor_q),
      .gamma_i       (gains_i[i*WideBits+:PackedBits]),
      .beta_i        (addend),
      .rotated_bias_i(biased ? gains_i[i*WideBits+:WideBits] : WideBits'(0)),
      .partner_i     (sources_o[(i^1)*WideBits+:WideBits]),
      .sine_i        (sine),
      .source_o      (sources_o[i*WideBits+:WideBits]),
      .power_o       (powers_o[i*PowerBits+:PowerBits]),
      .value_o       (row_o[i*WideBits+:WideBits]),
      .overflow_o    (overflows[i])
    );
  end

endmodule
