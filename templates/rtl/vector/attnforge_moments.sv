`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// The exact sum and sum of squares of one block of a row, for the norm. One DSP a lane.
// Latency: ReduceTime + 3, from the row's last beat.
//
// row_o is the rounded row itself, in the same cycle. It is what gets stored, so that the norm
// subtracts the mean from the very values that made it.
module attnforge_moments (
  input  logic                 clk_i,
  input  logic                 rst_i,
  input  attnforge_tag_t       tag_i,
  input  attnforge_mantissas_t mantissas_i,
  // The row's shift, a cycle before its mantissas
  input  logic [4:0]           next_shift_i,
  output attnforge_slice_t     row_o,
  output attnforge_moments_t   moments_o
);

  localparam int Lanes    = attnforge_pkg::Lanes;
  localparam int WideBits = attnforge_pkg::WideBits;
  localparam int Bits     = attnforge_pkg::FactorBits;
  localparam int Levels   = $clog2(attnforge_pkg::Rows);

  logic [Lanes*2*Bits-1:0] squares;
  logic [Bits+Levels-1:0] sum, late_sum;
  logic [2*Bits+Levels-1:0] square_sum;
  logic [attnforge_pkg::NormSumBits-1:0] sum_q;
  logic [attnforge_pkg::NormSquareBits-1:0] squares_q;
  logic [3:0] next_shift, late_shift;
  logic unused_shift;
  attnforge_beat_index_t late_beat;
  attnforge_tag_t tag;

  // A shift to 18 bits is at most 14.
  assign {unused_shift, next_shift} = next_shift_i;

  for (genvar i = 0; i < Lanes; i++) begin : g_lane
    logic signed [Bits-1:0] mantissa;
    logic [3:0] shift;
    logic [47:0] unused_chain;

    assign mantissa = mantissas_i[i*Bits+:Bits];

    attnforge_multiply_add #(.ABits(Bits), .BBits(Bits)) u_square (
      .clk_i,
      .a_i    (mantissa),
      .b_i    (mantissa),
      .c_i    ((2 * Bits)'(0)),
      .chain_i(48'd0),
      .sum_o  (squares[i*2*Bits+:2*Bits]),
      .chain_o(unused_chain)
    );
    attnforge_kept_delay #(.Width(4)) u_copy (.clk_i, .data_i(next_shift), .data_o(shift));

    assign row_o[i*WideBits+:WideBits] = WideBits'(mantissa) << shift;
  end

  attnforge_row_reduce #(.InBits(Bits), .OutBits(Bits + Levels)) u_sum (
    .clk_i, .beat_i(tag_i.beat), .values_i(mantissas_i), .result_o(sum)
  );
  attnforge_row_reduce #(.InBits(2 * Bits), .OutBits(2 * Bits + Levels)) u_squares (
    .clk_i, .beat_i(late_beat), .values_i(squares), .result_o(square_sum)
  );
  attnforge_delay #(.Width(attnforge_pkg::BeatBits + Bits + Levels), .Depth(2)) u_late (
    .clk_i, .data_i({tag_i.beat, sum}), .data_o({late_beat, late_sum})
  );
  attnforge_delay #(.Width(4), .Depth(attnforge_pkg::ReduceTime + 3)) u_late_shift (
    .clk_i, .data_i(next_shift), .data_o(late_shift)
  );
  attnforge_pipe #(.Width(attnforge_pkg::TagBits), .Depth(attnforge_pkg::ReduceTime + 3)) u_tag (
    .clk_i, .rst_i, .tag_i(attnforge_pkg::last_beat(tag_i)), .tag_o(tag)
  );

  always_ff @(posedge clk_i) begin
    sum_q     <= (attnforge_pkg::NormSumBits)'($signed(late_sum)) << late_shift;
    squares_q <= (attnforge_pkg::NormSquareBits)'(square_sum) << {late_shift, 1'b0};
  end

  assign moments_o = {tag, sum_q, squares_q};

endmodule
