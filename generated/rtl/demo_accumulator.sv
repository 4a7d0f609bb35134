`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// Shifts the array's dot products by their blocks' exponents, and sums them over the passes, for
// every token of the tile. Every input comes with dots_i. Latency: 9.
//
// A sum is written back 7 cycles after it is read. It needs no bypass, since the dispatcher keeps
// a token's passes further apart than that.
module demo_accumulator (
  input  logic                clk_i,
  input  logic                rst_i,
  input  demo_sum_tag_t  tag_i,
  input  demo_dots_t     dots_i,
  input  demo_exponent_t exponent_i,
  input  demo_shift_t    rescale_i,
  // The exponents of the next pass's weights, from column 0 up
  input  demo_scales_t   scales_i,
  output demo_sum_tag_t  tag_o,
  output demo_results_t  results_o,
  output logic                overflow_o
);

  localparam int Cols         = demo_pkg::Cols;
  localparam int Lanes        = demo_pkg::LoadLanes;
  localparam int DotBits      = demo_pkg::DotBits;
  localparam int SumBits      = demo_pkg::AccumulatorBits;
  localparam int WideBits     = demo_pkg::WideBits;
  localparam int ExponentBits = demo_pkg::ExponentBits;
  localparam int TagBits      = demo_pkg::SumTagBits;

  demo_sum_tag_t adding, added;
  demo_exponent_t exponent_q;
  demo_shift_t rescale_q, late_rescale_q;
  logic [Cols*ExponentBits-1:0] shadow_q, active_q;
  logic [Cols*SumBits-1:0] previous, sums;
  logic [Cols-1:0] term_overflow, wide_overflow;
  logic [Lanes*ExponentBits-1:0] scales;

  assign scales = scales_i.exponents;

  demo_pipe #(.Width(TagBits), .Depth(6)) u_to_adding (.clk_i, .rst_i, .tag_i, .tag_o(adding));
  demo_pipe #(.Width(TagBits), .Depth(1)) u_to_added (
    .clk_i, .rst_i, .tag_i(adding), .tag_o(added)
  );
  demo_pipe #(.Width(TagBits), .Depth(2)) u_to_result (.clk_i, .rst_i, .tag_i(added), .tag_o);

  always_ff @(posedge clk_i) begin
    if (scales_i.valid && Lanes > 1 && scales_i.all_lanes) begin
      shadow_q <= {scales, shadow_q[Cols*ExponentBits-1:Lanes*ExponentBits]};
    end else if (scales_i.valid) begin
      shadow_q <= {scales[ExponentBits-1:0], shadow_q[Cols*ExponentBits-1:ExponentBits]};
    end
    if (tag_i.valid && tag_i.first) active_q <= shadow_q;
    exponent_q     <= exponent_i;
    rescale_q      <= rescale_i;
    late_rescale_q <= rescale_q;
    overflow_o     <= (adding.valid && |term_overflow)
                   || (tag_o.valid && tag_o.close && |wide_overflow);
  end

  demo_ram #(
    .Width(Cols * SumBits), .Depth(demo_pkg::SumSlots << demo_pkg::TokenBits)
  ) u_sums (
    .clk_i,
    .write_i        (added.valid),
    .write_address_i({added.slot, added.token}),
    .write_data_i   (sums),
    .read_address_i ({tag_i.slot, tag_i.token}),
    .read_data_o    (previous)
  );

  for (genvar c = 0; c < Cols; c++) begin : g_lane
    demo_accumulator_lane u_lane (
      .clk_i,
      .dot_i            (dots_i[c*DotBits+:DotBits]),
      .exponent_i       (exponent_q),
      .weight_exponent_i(active_q[c*ExponentBits+:ExponentBits]),
      .previous_i       (previous[c*SumBits+:SumBits]),
      .rescale_i        (late_rescale_q),
      .open_i           (adding.open),
      .term_overflow_o  (term_overflow[c]),
      .sum_o            (sums[c*SumBits+:SumBits]),
      .wide_o           (results_o[c*WideBits+:WideBits]),
      .wide_overflow_o  (wide_overflow[c])
    );
  end

endmodule
