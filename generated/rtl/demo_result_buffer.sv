`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// Holds two finished panels between the accumulator and the vector pipeline, so that neither waits
// for the other. Rows come in Cols wide and go out a block wide. Read latency: 3.
//
// ready_o pulses with a panel's first complete row. The rest follow at one a cycle, which no reader
// can overtake.
module demo_result_buffer (
  input  logic               clk_i,
  input  demo_sum_tag_t tag_i,
  input  demo_results_t results_i,
  output logic               ready_o,
  // Which panel and which of its blocks; these hold still while tokens are read
  input  logic               half_i,
  input  demo_part_t    part_i,
  input  demo_token_t   token_i,
  output demo_row_t     row_o
);

  localparam int Passes   = demo_pkg::PanelPasses;
  localparam int Parts    = demo_pkg::PanelSquares;
  localparam int PassBits = demo_pkg::Cols * demo_pkg::WideBits;
  localparam int RowBits  = demo_pkg::Rows * demo_pkg::WideBits;

  logic [Passes-1:0] write;
  logic [Passes*PassBits-1:0] panel;
  logic unused;

  for (genvar p = 0; p < Passes; p++) begin : g_pass
    assign write[p] = tag_i.valid && tag_i.close && 32'(tag_i.slot) % Passes == p;

    demo_ram #(.Width(PassBits), .Depth(2 << demo_pkg::TokenBits)) u_rows (
      .clk_i,
      .write_i        (write[p]),
      .write_address_i({tag_i.half, tag_i.token}),
      .write_data_i   (results_i),
      .read_address_i ({half_i, token_i}),
      .read_data_o    (panel[p*PassBits+:PassBits])
    );
  end

  assign ready_o    = write[Passes-1] && tag_i.first;
  assign unused     = ^{tag_i.open, part_i};

  always_ff @(posedge clk_i) row_o <= panel[32'(part_i)%Parts*RowBits+:RowBits];

endmodule
