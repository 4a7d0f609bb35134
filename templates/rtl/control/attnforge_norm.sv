`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// Adds up every engine's moments for each token, and keeps what LayerNorm needs of them:
//
//   mean      = sum / n
//   1 / sigma = n / sqrt(n * squares - sum^2 + n^2 * eps)
//
// An RMS norm is the same with a sum of zero.
//
// The sums are exact, so the difference loses nothing however large the mean. The results change
// only with a row's last column, so one command can apply a norm and gather the next one's moments.
// done_o pulses when a job's last token is stored. Read latency: 3.
module attnforge_norm (
  input  logic                                                         clk_i,
  input  logic                                                         rst_i,
  // Each product and map as it is planned, which may be long before its jobs run. command_i holds
  // for one cycle more
  input  logic                                                         planned_i,
  input  attnforge_pipeline_t                                          command_i,
  output logic                                                         full_o,
  // The job has the first or the last column of its rows
  input  logic                                                         restart_i,
  input  logic                                                         finish_i,
  input  logic [attnforge_pkg::Engines*attnforge_pkg::MomentsBits-1:0] moments_i,
  output logic                                                         done_o,
  input  attnforge_token_t                                             token_i,
  output attnforge_norm_t                                              norm_o
);

  localparam int Engines     = attnforge_pkg::Engines;
  localparam int WideBits    = attnforge_pkg::WideBits;
  localparam int WidthBits   = attnforge_pkg::NormWidthBits;
  localparam int SumBits     = attnforge_pkg::NormSumBits;
  localparam int SquareBits  = attnforge_pkg::NormSquareBits;
  localparam int TagBits     = attnforge_pkg::TagBits;
  localparam int MomentsBits = attnforge_pkg::MomentsBits;
  localparam int Tokens      = 1 << attnforge_pkg::TokenBits;
  localparam int Levels      = $clog2(Engines);

  // The constants of each command that gathers moments wait here until its last row is stored.

  logic [WidthBits-1:0] width;
  logic [attnforge_pkg::NormEpsilonBits-1:0] epsilon;
  logic centres, gathers_q, unused_valid;

  always_ff @(posedge clk_i) begin
    gathers_q <= !rst_i && planned_i && command_i.gather == attnforge_pkg::GatherMoments;
  end

  attnforge_fifo #(.Width(WidthBits + attnforge_pkg::NormEpsilonBits + 1)) u_constants (
    .clk_i,
    .rst_i,
    .push_i (gathers_q),
    .data_i ({command_i.norm_width[WidthBits-1:0], command_i.norm_epsilon, command_i.norm_centres}),
    .full_o,
    .valid_o(unused_valid),
    .ready_i(done_o && finish_i),
    .data_o ({width, epsilon, centres})
  );

  // Running sums

  logic [Engines*TagBits-1:0] tags;
  logic [Engines*SumBits-1:0] sums;
  logic [Engines*SquareBits-1:0] squares;
  logic [SumBits-1:0] column_sum, column_sum_q, old_sum, sum_q;
  logic [SquareBits-1:0] column_squares, column_squares_q, old_squares, squares_q;
  attnforge_tag_t reading, summed, finished;
  logic unused;

  for (genvar e = 0; e < Engines; e++) begin : g_engine
    logic [TagBits-1:0] tag;
    logic [SumBits-1:0] engine_sum, engine_sum_q;
    logic [SquareBits-1:0] engine_squares, engine_squares_q;

    assign {tag, engine_sum, engine_squares} = moments_i[e*MomentsBits+:MomentsBits];
    always_ff @(posedge clk_i) {engine_sum_q, engine_squares_q} <= {engine_sum, engine_squares};
    assign tags[e*TagBits+:TagBits]          = tag;
    assign sums[e*SumBits+:SumBits]          = engine_sum_q;
    assign squares[e*SquareBits+:SquareBits] = engine_squares_q;
  end

  attnforge_reduce #(.InBits(SumBits), .Count(Engines)) u_sum (
    .clk_i, .values_i(sums), .result_o(column_sum)
  );
  attnforge_reduce #(.InBits(SquareBits), .Count(Engines)) u_squares (
    .clk_i, .values_i(squares), .result_o(column_squares)
  );

  logic [SumBits-1:0] late_sum_q;
  logic [SquareBits-1:0] late_squares_q;

  // The engines are in step, so the first one's tag speaks for all.
  attnforge_pipe #(.Width(TagBits), .Depth(Levels + 1)) u_to_reading (
    .clk_i, .rst_i, .tag_i(tags[TagBits-1:0]), .tag_o(reading)
  );
  attnforge_pipe #(.Width(TagBits), .Depth(3)) u_to_summed (
    .clk_i, .rst_i, .tag_i(reading), .tag_o(summed)
  );

  attnforge_ram #(
    .Width(SumBits + SquareBits), .Depth(Tokens), .Style(attnforge_pkg::TokenStyle)
  ) u_moments (
    .clk_i,
    .write_i        (summed.valid),
    .write_address_i(summed.token),
    .write_data_i   ({sum_q, squares_q}),
    .read_address_i (reading.token),
    .read_data_o    ({old_sum, old_squares})
  );

  always_ff @(posedge clk_i) begin
    {column_sum_q, column_squares_q} <= {column_sum, column_squares};
    {late_sum_q, late_squares_q}     <= {column_sum_q, column_squares_q};
    sum_q     <= centres ? late_sum_q + (restart_i ? '0 : old_sum) : '0;
    squares_q <= late_squares_q + (restart_i ? '0 : old_squares);
  end

  // The mean, in WideBits + 2 cycles. Raising every value by 2^31 makes the division unsigned.

  localparam int Latency = WideBits + 2;

  logic [SumBits-1:0] dividend_q;
  logic [WideBits-1:0] raised_mean, offset_q;
  attnforge_factor_t factor;

  always_ff @(posedge clk_i) begin
    dividend_q <= sum_q + {1'b0, width, (WideBits - 1)'(width) >> 1};
    offset_q   <= {1'b1, (WideBits - 1)'(0)} - raised_mean;
  end

  attnforge_divide #(.QuotientBits(WideBits), .DivisorBits(WidthBits)) u_mean (
    .clk_i, .dividend_i(dividend_q), .divisor_i(width), .quotient_o(raised_mean)
  );

  attnforge_inverse_deviation #(.Latency(Latency)) u_deviation (
    .clk_i,
    .width_i  (width),
    .epsilon_i(epsilon),
    .sum_i    (sum_q),
    .squares_i(squares_q),
    .factor_o (factor)
  );

  attnforge_pipe #(.Width(TagBits), .Depth(Latency)) u_to_finished (
    .clk_i, .rst_i, .tag_i(attnforge_pkg::only_if(finish_i, summed)), .tag_o(finished)
  );

  attnforge_norm_t stored;

  attnforge_ram #(
    .Width(attnforge_pkg::NormBits), .Depth(Tokens), .Style(attnforge_pkg::TokenStyle)
  ) u_rows (
    .clk_i,
    .write_i        (finished.valid),
    .write_address_i(finished.token),
    .write_data_i   ({offset_q, factor}),
    .read_address_i (token_i),
    .read_data_o    (stored)
  );

  always_ff @(posedge clk_i) begin
    norm_o <= stored;
    done_o <= (finished.valid && finished.last) || (summed.valid && summed.last && !finish_i);
  end

  assign unused = ^{tags, command_i, finished};

endmodule
