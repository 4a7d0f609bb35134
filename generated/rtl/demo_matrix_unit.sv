`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// An engine's matrix path: block buffer, systolic array and accumulator. In cycles after pass_i:
//
//   3  the token's block is on bank_o
//   4  the chosen engine's block comes back on broadcast_i
//   6  that one, or the engine's own, enters the array
module demo_matrix_unit (
  input  logic                           clk_i,
  input  logic                           rst_i,
  input  demo_pass_t                pass_i,
  output demo_block_t               bank_o,
  input  demo_block_t               broadcast_i,
  // From the vector pipeline
  input  logic                           write_i,
  input  demo_block_address_t       write_address_i,
  input  demo_block_t               write_block_i,
  // To and from the weight loader
  output logic                           swapped_o,
  input  logic [demo_pkg::Cols-1:0] load_i,
  input  demo_columns_t             weights_i,
  input  demo_scales_t              scales_i,
  // To the result buffer
  output demo_sum_tag_t             tag_o,
  output demo_results_t             results_o,
  output logic [demo_pkg::Cols-1:0] overflows_o
);

  localparam int BlockBits    = demo_pkg::BlockBits;
  localparam int TagBits      = demo_pkg::SumTagBits;
  localparam int ExponentBits = demo_pkg::ExponentBits;

  // The accumulator takes all else 4 cycles before the dot products.
  localparam int ToAccumulator = demo_pkg::ArrayLatency - 4;

  demo_sum_tag_t tag, reading, entering, leaving;
  demo_block_t stored, own, broadcast_q, block_q;
  demo_exponent_t exponent;
  demo_scales_t scales;
  demo_shift_t rescale;
  logic use_own, unused_bank;
  demo_dots_t dots;

  assign tag         = pass_i.tag;
  assign unused_bank = ^pass_i.bank;

  demo_ram #(
    .Width(BlockBits), .Depth(demo_pkg::BlockDepth), .Style(demo_pkg::BlockStyle)
  ) u_blocks (
    .clk_i,
    .write_i,
    .write_address_i,
    .write_data_i  (write_block_i),
    .read_address_i(pass_i.address),
    .read_data_o   (stored)
  );

  demo_delay #(.Width(BlockBits), .Depth(2)) u_own (.clk_i, .data_i(bank_o), .data_o(own));
  demo_delay #(.Depth(5)) u_use_own (.clk_i, .data_i(pass_i.own), .data_o(use_own));

  always_ff @(posedge clk_i) begin
    bank_o      <= stored;
    broadcast_q <= broadcast_i;
    block_q     <= use_own ? own : broadcast_q;
  end

  demo_pipe #(.Width(TagBits), .Depth(2)) u_to_reading (
    .clk_i, .rst_i, .tag_i(tag), .tag_o(reading)
  );
  demo_pipe #(.Width(TagBits), .Depth(4)) u_to_entering (
    .clk_i, .rst_i, .tag_i(reading), .tag_o(entering)
  );
  demo_pipe #(.Width(TagBits), .Depth(ToAccumulator)) u_to_leaving (
    .clk_i, .rst_i, .tag_i(entering), .tag_o(leaving)
  );

  // The loader hears of the swap early, by the time that its first column takes to get here.
  assign swapped_o = reading.valid && reading.first;

  demo_array #(
    .Rows     (demo_pkg::Rows),
    .Cols     (demo_pkg::Cols),
    .Pack     (demo_pkg::Pack),
    .LoadLanes(demo_pkg::LoadLanes),
    .Latency  (demo_pkg::ArrayLatency)
  ) u_array (
    .clk_i,
    .activations_i(block_q.mantissas),
    .swap_i       (entering.valid && entering.first),
    .weights_i,
    .load_i,
    .dots_o       (dots)
  );

  demo_delay #(
    .Width(ExponentBits + demo_pkg::FactorShiftBits + demo_pkg::ScalesBits),
    .Depth(ToAccumulator)
  ) u_exponents (
    .clk_i,
    .data_i({block_q.exponent, block_q.rescale, scales_i}),
    .data_o({exponent, rescale, scales})
  );

  demo_accumulator u_accumulator (
    .clk_i,
    .rst_i,
    .tag_i     (leaving),
    .dots_i    (dots),
    .exponent_i(exponent),
    .rescale_i (rescale),
    .scales_i  (scales),
    .tag_o,
    .results_o,
    .overflows_o
  );

endmodule
