`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// The plan for one stage of one span, and the job for its first column:
//
//   weighting       preparing, to the wide buffer  weighing, to blocks          values
//   softmax         -                              softmax(QK)                  V, divided
//   settled         -                              the same, with known maxima  V, divided
//   maximum         -                              the same, for its maxima     -
//   probabilities   -                              2^(QK - L), to memory        -
//   features        log2(elu(QK) + 1)              softmax(that + L)            V, divided
//   mix             -                              weights from memory          V
//   recompute       -                              2^(QK - L)                   plain squares
//   gradient        2^(QK - L), as factors         that * (second QK - D)       plain squares
//
// The outputs are right from one cycle after attend_i.
module demo_attend_stage (
  input  logic              clk_i,
  input  demo_attend_t attend_i,
  input  demo_visit_t  visit_i,
  input  demo_page_t   page_i,
  // The stage; with neither, it is weighing
  input  logic              preparing_i,
  input  logic              adds_values_i,
  input  logic              ends_i,
  output logic              prepares_o,
  output logic              has_context_o,
  output demo_plan_t   plan_o,
  output demo_job_t    job_o
);

  localparam int Rows        = demo_pkg::Rows;
  localparam int WideLines   = demo_pkg::WideLines;
  localparam int BlockBits   = demo_pkg::BlockAddressBits;
  localparam int WideBits    = demo_pkg::WideAddressBits;
  localparam int MaskQueries = demo_pkg::MaskQueries;
  localparam int SquareLines = Rows + 1;
  localparam int HalfSize    = demo_pkg::PanelSquares * demo_pkg::TokenTile;

  localparam bit HasProbabilities = demo_pkg::HasProbabilities;
  localparam bit HasGradients     = demo_pkg::HasRowTotals;

  // The command. A weighting that this design has no hardware for is never true.

  logic [2:0] weighting;
  logic maximum_q, settled_q, probabilities_q, features_q, mix_q, recompute_q, gradient_q;
  logic to_blocks_q, to_memory_q, sums_q, by_key, plain_values, uses_softmax;
  logic [demo_pkg::BufferAddressBits-1:0] head_size_q;

  assign weighting = attend_i.weighting;

  always_ff @(posedge clk_i) begin
    maximum_q       <= HasProbabilities && weighting == demo_pkg::WeightingMaximum;
    settled_q       <= HasProbabilities && weighting == demo_pkg::WeightingSettled;
    probabilities_q <= HasProbabilities && weighting == demo_pkg::WeightingProbabilities;
    features_q      <= demo_pkg::HasLogFeatures
                    && weighting == demo_pkg::WeightingFeatures;
    mix_q           <= demo_pkg::HasMix && weighting == demo_pkg::WeightingMix;
    recompute_q     <= HasGradients && weighting == demo_pkg::WeightingRecompute;
    gradient_q      <= HasGradients && weighting == demo_pkg::WeightingGradient;
    to_blocks_q     <= attend_i.result == demo_pkg::ResultBlocks;
    to_memory_q     <= attend_i.result == demo_pkg::ResultMemory;
    sums_q          <= HasGradients && attend_i.result == demo_pkg::ResultSum;
    head_size_q     <= demo_pkg::column_start(attend_i.head_blocks);
  end

  assign by_key        = attend_i.by_key;
  assign plain_values  = recompute_q || gradient_q;
  assign uses_softmax  = !(probabilities_q || mix_q || plain_values);
  assign prepares_o    = features_q || gradient_q;
  assign has_context_o = !(maximum_q || probabilities_q);

  // The stage

  logic preparing, weighing, adding, multiplies, softmax, exp, mix, second, masked;
  logic takes_exponents, takes_statistic, takes_log_sums, unused;
  logic [15:0] squares, queries;
  logic [BlockBits-1:0] probabilities;
  demo_address_t statistics;

  assign adding     = adds_values_i;
  assign preparing  = preparing_i && prepares_o;
  assign weighing   = !adding && !preparing;
  assign multiplies = !(weighing && (features_q || mix_q));
  assign softmax    = weighing && uses_softmax;
  assign exp        = weighing ? probabilities_q || recompute_q : preparing && gradient_q;
  assign mix        = weighing && mix_q;
  assign second     = weighing && gradient_q;
  assign masked     = page_i.masked && (softmax || exp);

  assign takes_exponents = softmax || mix;
  assign takes_statistic = by_key && (exp || second);
  assign takes_log_sums  = by_key && weighing && features_q;
  assign statistics      = page_i.statistics + (second ? attend_i.stride : '0);

  assign queries       = 16'(visit_i.queries);
  assign squares       = visit_i.keys == '0 ? 16'd1
                       : (16'(visit_i.keys) + 16'(Rows - 1)) >> $clog2(Rows);
  assign probabilities = visit_i.half ? BlockBits'(HalfSize) : '0;
  assign unused        = ^{attend_i, visit_i, head_size_q};

  // Scores sum over the head's columns and the context over the keys, so their strides swap.
  assign plan_o.kind             = !adding ? demo_pkg::PlanKeys
                                 : plain_values ? demo_pkg::PlanPlain
                                 : demo_pkg::PlanValues;
  assign plan_o.columns          = adding ? attend_i.head_blocks : squares;
  assign plan_o.depth            = adding ? squares : multiplies ? attend_i.head_blocks : '0;
  assign plan_o.squares          = adding ? visit_i.values
                                 : second ? page_i.second_keys : page_i.keys;
  assign plan_o.column_stride    = adding ? attend_i.stride : 32'(SquareLines);
  assign plan_o.depth_stride     = adding ? 32'(SquareLines) : attend_i.stride;
  assign plan_o.keys             = visit_i.keys;
  assign plan_o.source_start     = adding ? probabilities
                                 : page_i.query_start + (second ? BlockBits'(head_size_q) : '0);
  assign plan_o.open             = !adding || visit_i.first;
  assign plan_o.close            = !adding || visit_i.last;
  assign plan_o.operands_in_work = 1'b1;
  assign plan_o.operands         = takes_statistic ? statistics : visit_i.values;
  assign plan_o.operand_stride   = takes_statistic ? 32'(WideLines) : 32'(SquareLines);
  assign plan_o.operand_lines    = takes_statistic ? 16'(WideLines) : 16'(takes_exponents);
  assign plan_o.extras           = takes_log_sums ? page_i.statistics
                                 : page_i.operands + (mix ? attend_i.keys : '0);
  assign plan_o.extra_lines      = masked ? (queries + 16'(MaskQueries - 1)) >> $clog2(MaskQueries)
                                 : mix ? queries << $clog2(WideLines)
                                 : takes_log_sums ? 16'(WideLines) : '0;
  assign plan_o.period           = '0;
  assign plan_o.store_stride     = attend_i.result_stride;

  // A prepared page lies at the start of the wide buffer.
  assign job_o.first_token    = visit_i.first_query;
  assign job_o.tokens         = visit_i.queries;
  assign job_o.from_results   = multiplies;
  assign job_o.result_part    = '0;
  assign job_o.frees_results  = 1'b0;
  assign job_o.combine        = second ? demo_pkg::CombineMultiply
                              : (adding ? sums_q : weighing && features_q)
                                ? demo_pkg::CombineAdd : demo_pkg::CombineNone;
  assign job_o.source_start   = adding ? WideBits'(visit_i.result_start) : '0;
  assign job_o.load           = mix ? demo_pkg::LoadWide : demo_pkg::LoadNone;
  assign job_o.add            = mix || takes_statistic || takes_log_sums;
  assign job_o.row_value      = by_key || !(exp || second) ? demo_pkg::RowValueNone
                              : exp ? demo_pkg::RowValueMinusLogSum
                              : demo_pkg::RowValueMinusSum;
  assign job_o.normalise      = 1'b0;
  assign job_o.activate       = 1'b0;
  assign job_o.divide         = adding && uses_softmax;
  assign job_o.weighs         = !adding;
  assign job_o.feature        = preparing && features_q;
  assign job_o.softmax        = softmax;
  assign job_o.keeps_maxima   = settled_q;
  assign job_o.exp            = exp;
  assign job_o.mix            = mix;
  assign job_o.masked         = masked;
  assign job_o.keys           = '0;
  assign job_o.page_half      = visit_i.half;
  assign job_o.gather         = preparing && gradient_q ? demo_pkg::GatherFactors
                                                        : demo_pkg::GatherNone;
  assign job_o.restart        = visit_i.first;
  assign job_o.share_exponent = 1'b0;
  assign job_o.to_wide        = preparing || (adding && !to_blocks_q && !to_memory_q);
  assign job_o.wide_start     = adding ? WideBits'(visit_i.result_start) : '0;
  assign job_o.to_blocks      = adding ? to_blocks_q : weighing && has_context_o;
  assign job_o.block_start    = adding ? BlockBits'(visit_i.result_start) : probabilities;
  assign job_o.store          = (adding ? to_memory_q : probabilities_q) ? demo_pkg::StoreWide
                                                                         : demo_pkg::StoreNone;
  assign job_o.address        = visit_i.address;
  assign job_o.first_slot     = '0;
  assign job_o.ends_command   = ends_i;

endmodule
