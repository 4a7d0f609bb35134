`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// An engine's vector pipeline, one block wide, from its sources to finished rows and blocks. It
// never stalls. One job runs at a time, so job_i holds still until done_o.
//
// tag_i names a token. In cycles after it: result_i, stored_i, norm_i and the operands arrive at 3;
// the lanes finish at 21 and the softmax at 22; a block follows from there, or after narrowing,
// which a Hadamard transform puts off by 2.
module demo_vector_unit (
  input  logic                clk_i,
  input  logic                rst_i,
  input  demo_job_t      job_i,
  input  demo_tag_t      tag_i,
  input  demo_row_t      result_i,
  input  demo_row_t      stored_i,
  input  demo_norm_t     norm_i,
  input  demo_row_t      addends_i,
  input  demo_row_t      gains_i,
  input  demo_line_t     exponents_i,
  input  demo_exponent_t exponent_i,
  input  demo_line_t     mask_i,
  output demo_tag_t      row_tag_o,
  output demo_row_t      row_o,
  output demo_tag_t      block_tag_o,
  output demo_block_t    block_o,
  output demo_moments_t  moments_o,
  output logic                overflow_o,
  output logic                done_o
);

  localparam int Rows         = demo_pkg::Rows;
  localparam int WideBits     = demo_pkg::WideBits;
  localparam int FractionBits = demo_pkg::FractionBits;
  localparam int FactorBits   = demo_pkg::FactorBits;
  localparam int ShiftBits    = demo_pkg::FactorShiftBits;
  localparam int TagBits      = demo_pkg::TagBits;

  logic moments_q, factors_q, hadamard_q, exp, mix;
  demo_tag_t entering, summed, computed, weighed, finished, narrowed;

  assign exp = demo_pkg::HasProbabilities && job_i.exp;
  assign mix = demo_pkg::HasMix && job_i.mix;

  always_ff @(posedge clk_i) begin
    moments_q  <= demo_pkg::HasNorm && job_i.gather == demo_pkg::GatherMoments;
    factors_q  <= demo_pkg::HasFactors && job_i.gather == demo_pkg::GatherFactors;
    hadamard_q <= demo_pkg::HasHadamard && job_i.gather == demo_pkg::GatherHadamard;
  end

  demo_pipe #(.Width(TagBits), .Depth(3)) u_to_entering (
    .clk_i, .rst_i, .tag_i, .tag_o(entering)
  );
  demo_pipe #(.Width(TagBits), .Depth(3)) u_to_summed (
    .clk_i, .rst_i, .tag_i(entering), .tag_o(summed)
  );
  demo_pipe #(.Width(TagBits), .Depth(15)) u_to_computed (
    .clk_i, .rst_i, .tag_i(summed), .tag_o(computed)
  );

  // Lanes

  demo_factor_t divisor, divisor_q;
  demo_wide_t log_sum, total, row_value_q;
  demo_row_t sources, values, probabilities, row;
  demo_powers_t powers;
  logic lane_overflow, total_overflow;

  always_ff @(posedge clk_i) begin
    divisor_q <= divisor;
    case (job_i.row_value)
      demo_pkg::RowValueLogSum:      row_value_q <= log_sum;
      demo_pkg::RowValueMinusLogSum: row_value_q <= -log_sum;
      demo_pkg::RowValueMinusSum:    row_value_q <= -total;
      default:                            row_value_q <= '0;
    endcase
  end

  demo_lanes u_lanes (
    .clk_i, .job_i, .result_i, .stored_i, .addends_i, .gains_i, .exponents_i, .exponent_i, .norm_i,
    .divisor_i  (divisor_q),
    .row_value_i(row_value_q),
    .sources_o  (sources),
    .powers_o   (powers),
    .row_o      (values),
    .overflow_o (lane_overflow)
  );

  assign finished = exp ? weighed : computed;
  assign row      = exp ? probabilities : values;

  // Softmax

  demo_block_t weights;
  demo_shift_t sum_rescale, excess;
  demo_terms_t terms;
  demo_wide_t score_max;
  logic [Rows-1:0] hidden;
  logic softmax_done;

  if (demo_pkg::HasMasks) begin : g_masks
    logic [$clog2(demo_pkg::MaskQueries)-1:0] query;
    logic [Rows-1:0] hides;

    assign query = ($clog2(demo_pkg::MaskQueries))'(entering.token - job_i.first_token);
    for (genvar i = 0; i < Rows; i++) begin : g_key
      logic [7:0] seen_by;
      assign seen_by  = mask_i[i*8+:8];
      assign hides[i] = job_i.masked && !seen_by[query];
    end
    demo_delay #(.Width(Rows), .Depth(2)) u_wait (.clk_i, .data_i(hides), .data_o(hidden));
  end else begin : g_no_masks
    logic unused_mask;
    assign unused_mask = ^mask_i;
    assign hidden      = '0;
  end

  demo_softmax u_softmax (
    .clk_i,
    .rst_i,
    .restart_i        (job_i.restart && !job_i.keeps_maxima),
    .updates_i        (job_i.softmax),
    .keys_i           (job_i.keys),
    .value_exponents_i(exponents_i),
    .hidden_i         (hidden),
    .tag_i            (demo_pkg::only_if(job_i.softmax || exp, summed)),
    .scores_i         (sources),
    .powers_i         (powers),
    .tag_o            (weighed),
    .block_o          (weights),
    .probabilities_o  (probabilities),
    .terms_o          (terms),
    .sum_rescale_o    (sum_rescale),
    .excess_o         (excess),
    .score_max_o      (score_max)
  );

  demo_row_sum u_row_sum (
    .clk_i,
    .rst_i,
    .restart_i  (job_i.restart),
    .half_i     (job_i.page_half),
    .tag_i      (demo_pkg::only_if(job_i.softmax, weighed)),
    .terms_i    (terms),
    .rescale_i  (sum_rescale),
    .excess_i   (excess),
    .score_max_i(score_max),
    .done_o     (softmax_done),
    .token_i    (tag_i.token),
    .factor_o   (divisor),
    .log_sum_o  (log_sum)
  );

  if (demo_pkg::HasRowTotals) begin : g_totals
    logic gathers;

    assign gathers = job_i.gather == demo_pkg::GatherSum;

    demo_row_totals u_totals (
      .clk_i,
      .rst_i,
      .gather_i  (gathers),
      .restart_i (job_i.restart),
      .tag_i     (computed),
      .row_i     (values),
      .overflow_o(total_overflow),
      .token_i   (tag_i.token),
      .total_o   (total)
    );
  end else begin : g_no_totals
    assign total_overflow = 1'b0;
    assign total          = '0;
  end

  // Blocks, factors, and the norm's moments

  demo_mantissas_t long_mantissas;
  demo_line_t mantissas;
  demo_row_t rounded_row, factors;
  demo_exponent_t exponent;
  logic [ShiftBits-1:0] factor_shift;
  logic [4:0] shift;
  logic too_large;
  demo_tag_t unrounded;
  demo_row_t unrounded_row;

  if (demo_pkg::HasHadamard) begin : g_hadamard
    demo_tag_t transformed;
    demo_row_t transformed_row;

    demo_hadamard u_hadamard (.clk_i, .row_i(values), .row_o(transformed_row));
    demo_pipe #(.Width(TagBits), .Depth(2)) u_to_transformed (
      .clk_i, .rst_i, .tag_i(computed), .tag_o(transformed)
    );

    assign unrounded     = hadamard_q ? transformed : finished;
    assign unrounded_row = hadamard_q ? transformed_row : row;
  end else begin : g_no_hadamard
    assign unrounded     = finished;
    assign unrounded_row = row;
  end

  demo_narrow u_narrow (
    .clk_i,
    .rst_i,
    .long_i       (moments_q || factors_q),
    .gather_peak_i(job_i.gather == demo_pkg::GatherPeak),
    .restart_i    (job_i.restart),
    .share_i      (job_i.share_exponent),
    .tag_i        (demo_pkg::only_if(!job_i.softmax, unrounded)),
    .row_i        (unrounded_row),
    .tag_o        (narrowed),
    .mantissas_o  (long_mantissas),
    .shift_o      (shift)
  );

  assign exponent     = 8'(shift) - 8'(FractionBits) - (mix ? 8'(demo_pkg::FoldExcess) : '0)
                      + (hadamard_q ? 8'(demo_pkg::HadamardExponent) : '0);
  assign factor_shift = ShiftBits'(exp ? demo_pkg::NormalisedFractionBits : FractionBits)
                      - ShiftBits'(shift);
  assign too_large    = factor_shift[ShiftBits-1];

  for (genvar i = 0; i < Rows; i++) begin : g_lane
    assign mantissas[i*8+:8]             = long_mantissas[i*FactorBits+:8];
    assign factors[i*WideBits+:WideBits] = WideBits'({
      too_large ? ShiftBits'(0) : factor_shift, long_mantissas[i*FactorBits+:FactorBits]
    });
  end

  if (demo_pkg::HasNorm) begin : g_moments
    demo_moments u_moments (
      .clk_i,
      .rst_i,
      .tag_i      (demo_pkg::only_if(moments_q, narrowed)),
      .mantissas_i(long_mantissas),
      .shift_i    (shift),
      .row_o      (rounded_row),
      .moments_o
    );
  end else begin : g_no_moments
    assign rounded_row = '0;
    assign moments_o   = '0;
  end

  always_ff @(posedge clk_i) begin
    row_tag_o   <= moments_q || factors_q ? narrowed : finished;
    row_o       <= moments_q ? rounded_row : factors_q ? factors : row;
    block_tag_o <= job_i.softmax ? weighed : narrowed;
    block_o     <= job_i.softmax ? weights : {ShiftBits'(0), exponent, mantissas};
    overflow_o  <= (computed.valid && lane_overflow) || total_overflow
                || (narrowed.valid && factors_q && too_large);
    // A job that gathers moments ends later, in the norm unit.
    done_o      <= softmax_done || (narrowed.valid && narrowed.last && !moments_q);
    if (rst_i) begin
      row_tag_o   <= '0;
      block_tag_o <= '0;
    end
  end

endmodule
