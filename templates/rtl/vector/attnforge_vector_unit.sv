`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// An engine's vector pipeline, one block wide, from its sources to finished rows and blocks. It
// never stalls. One job runs at a time, so job_i holds still until done_o.
//
// tag_i names a token. In cycles after it: result_i, stored_i, norm_i and the operands arrive at 3;
// the lanes finish at 21 and the softmax at 22; a block follows from there, or after narrowing,
// which a Hadamard transform puts off by 2.
module attnforge_vector_unit (
  input  logic                clk_i,
  input  logic                rst_i,
  input  attnforge_job_t      job_i,
  input  attnforge_tag_t      tag_i,
  input  attnforge_row_t      result_i,
  input  attnforge_row_t      stored_i,
  input  attnforge_norm_t     norm_i,
  input  attnforge_row_t      addends_i,
  input  attnforge_row_t      gains_i,
  input  attnforge_line_t     exponents_i,
  input  attnforge_exponent_t exponent_i,
  input  attnforge_line_t     mask_i,
  output attnforge_tag_t      row_tag_o,
  output attnforge_row_t      row_o,
  output attnforge_tag_t      block_tag_o,
  output attnforge_block_t    block_o,
  output attnforge_moments_t  moments_o,
  output logic                overflow_o,
  output logic                done_o
);

  localparam int Rows         = attnforge_pkg::Rows;
  localparam int WideBits     = attnforge_pkg::WideBits;
  localparam int FractionBits = attnforge_pkg::FractionBits;
  localparam int FactorBits   = attnforge_pkg::FactorBits;
  localparam int ShiftBits    = attnforge_pkg::FactorShiftBits;
  localparam int TagBits      = attnforge_pkg::TagBits;

  logic moments_q, factors_q, hadamard_q, exp, mix;
  attnforge_tag_t entering, summed, computed, weighed, finished, narrowed;

  assign exp = attnforge_pkg::HasProbabilities && job_i.exp;
  assign mix = attnforge_pkg::HasMix && job_i.mix;

  always_ff @(posedge clk_i) begin
    moments_q  <= attnforge_pkg::HasNorm && job_i.gather == attnforge_pkg::GatherMoments;
    factors_q  <= attnforge_pkg::HasFactors && job_i.gather == attnforge_pkg::GatherFactors;
    hadamard_q <= attnforge_pkg::HasHadamard && job_i.gather == attnforge_pkg::GatherHadamard;
  end

  attnforge_pipe #(.Width(TagBits), .Depth(3)) u_to_entering (
    .clk_i, .rst_i, .tag_i, .tag_o(entering)
  );
  attnforge_pipe #(.Width(TagBits), .Depth(3)) u_to_summed (
    .clk_i, .rst_i, .tag_i(entering), .tag_o(summed)
  );
  attnforge_pipe #(.Width(TagBits), .Depth(15)) u_to_computed (
    .clk_i, .rst_i, .tag_i(summed), .tag_o(computed)
  );

  // Lanes

  attnforge_factor_t divisor, divisor_q;
  attnforge_wide_t log_sum, total, row_value_q;
  attnforge_row_t sources, values, probabilities, row;
  attnforge_powers_t powers;
  logic lane_overflow, total_overflow;

  always_ff @(posedge clk_i) begin
    divisor_q <= divisor;
    case (job_i.row_value)
      attnforge_pkg::RowValueLogSum:      row_value_q <= log_sum;
      attnforge_pkg::RowValueMinusLogSum: row_value_q <= -log_sum;
      attnforge_pkg::RowValueMinusSum:    row_value_q <= -total;
      default:                            row_value_q <= '0;
    endcase
  end

  attnforge_lanes u_lanes (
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

  attnforge_block_t weights;
  attnforge_shift_t sum_rescale, excess;
  attnforge_terms_t terms;
  attnforge_wide_t score_max;
  logic [Rows-1:0] hidden;
  logic softmax_done;

  if (attnforge_pkg::HasMasks) begin : g_masks
    logic [$clog2(attnforge_pkg::MaskQueries)-1:0] query;
    logic [Rows-1:0] hides;

    assign query = ($clog2(attnforge_pkg::MaskQueries))'(entering.token - job_i.first_token);
    for (genvar i = 0; i < Rows; i++) begin : g_key
      logic [7:0] seen_by;
      assign seen_by  = mask_i[i*8+:8];
      assign hides[i] = job_i.masked && !seen_by[query];
    end
    attnforge_delay #(.Width(Rows), .Depth(2)) u_wait (.clk_i, .data_i(hides), .data_o(hidden));
  end else begin : g_no_masks
    logic unused_mask;
    assign unused_mask = ^mask_i;
    assign hidden      = '0;
  end

  attnforge_softmax u_softmax (
    .clk_i,
    .rst_i,
    .restart_i        (job_i.restart && !job_i.keeps_maxima),
    .updates_i        (job_i.softmax),
    .keys_i           (job_i.keys),
    .value_exponents_i(exponents_i),
    .hidden_i         (hidden),
    .tag_i            (attnforge_pkg::only_if(job_i.softmax || exp, summed)),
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

  attnforge_row_sum u_row_sum (
    .clk_i,
    .rst_i,
    .restart_i  (job_i.restart),
    .half_i     (job_i.page_half),
    .tag_i      (attnforge_pkg::only_if(job_i.softmax, weighed)),
    .terms_i    (terms),
    .rescale_i  (sum_rescale),
    .excess_i   (excess),
    .score_max_i(score_max),
    .done_o     (softmax_done),
    .token_i    (tag_i.token),
    .factor_o   (divisor),
    .log_sum_o  (log_sum)
  );

  if (attnforge_pkg::HasRowTotals) begin : g_totals
    logic gathers;

    assign gathers = job_i.gather == attnforge_pkg::GatherSum;

    attnforge_row_totals u_totals (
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

  attnforge_mantissas_t long_mantissas;
  attnforge_line_t mantissas;
  attnforge_row_t rounded_row, factors;
  attnforge_exponent_t exponent;
  logic [ShiftBits-1:0] factor_shift;
  logic [4:0] shift;
  logic too_large;
  attnforge_tag_t unrounded;
  attnforge_row_t unrounded_row;

  if (attnforge_pkg::HasHadamard) begin : g_hadamard
    attnforge_tag_t transformed;
    attnforge_row_t transformed_row;

    attnforge_hadamard u_hadamard (.clk_i, .row_i(values), .row_o(transformed_row));
    attnforge_pipe #(.Width(TagBits), .Depth(2)) u_to_transformed (
      .clk_i, .rst_i, .tag_i(computed), .tag_o(transformed)
    );

    assign unrounded     = hadamard_q ? transformed : finished;
    assign unrounded_row = hadamard_q ? transformed_row : row;
  end else begin : g_no_hadamard
    assign unrounded     = finished;
    assign unrounded_row = row;
  end

  attnforge_narrow u_narrow (
    .clk_i,
    .rst_i,
    .long_i       (moments_q || factors_q),
    .gather_peak_i(job_i.gather == attnforge_pkg::GatherPeak),
    .restart_i    (job_i.restart),
    .share_i      (job_i.share_exponent),
    .tag_i        (attnforge_pkg::only_if(!job_i.softmax, unrounded)),
    .row_i        (unrounded_row),
    .tag_o        (narrowed),
    .mantissas_o  (long_mantissas),
    .shift_o      (shift)
  );

  assign exponent     = 8'(shift) - 8'(FractionBits) - (mix ? 8'(attnforge_pkg::FoldExcess) : '0)
                      + (hadamard_q ? 8'(attnforge_pkg::HadamardExponent) : '0);
  assign factor_shift = ShiftBits'(exp ? attnforge_pkg::NormalisedFractionBits : FractionBits)
                      - ShiftBits'(shift);
  assign too_large    = factor_shift[ShiftBits-1];

  for (genvar i = 0; i < Rows; i++) begin : g_lane
    assign mantissas[i*8+:8]             = long_mantissas[i*FactorBits+:8];
    assign factors[i*WideBits+:WideBits] = WideBits'({
      too_large ? ShiftBits'(0) : factor_shift, long_mantissas[i*FactorBits+:FactorBits]
    });
  end

  if (attnforge_pkg::HasNorm) begin : g_moments
    attnforge_moments u_moments (
      .clk_i,
      .rst_i,
      .tag_i      (attnforge_pkg::only_if(moments_q, narrowed)),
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
