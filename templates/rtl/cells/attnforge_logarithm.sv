`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// log2 of a positive value with PointBits fraction bits, as a wide value. One DSP.
// Latency: $clog2(Width) + 5.
module attnforge_logarithm #(
  parameter int Width     = 32,
  parameter int PointBits = 14
) (
  input  logic             clk_i,
  input  logic [Width-1:0] value_i,
  output attnforge_wide_t  value_o
);

  localparam int WideBits     = attnforge_pkg::WideBits;
  localparam int FractionBits = attnforge_pkg::FractionBits;
  localparam int TableBits    = attnforge_pkg::TableFractionBits;
  localparam int StepBits     = attnforge_pkg::TableStepBits;
  localparam int Entries      = attnforge_tables_pkg::LogEntries;
  localparam int IndexBits    = $clog2(Entries);
  localparam int TopBits      = $clog2(Width);
  localparam int ScaleBits    = WideBits + TableBits;

  logic [TopBits-1:0] top, late_top;
  logic [IndexBits+StepBits-1:0] position;
  logic [ScaleBits-1:0] scaled;
  attnforge_power_t fraction;

  attnforge_normalise #(.Width(Width), .FractionBits(IndexBits + StepBits)) u_normalise (
    .clk_i, .value_i, .top_o(top), .fraction_o(position)
  );
  attnforge_interpolate #(.Entries(Entries), .Table(attnforge_tables_pkg::LogTable)) u_table (
    .clk_i,
    .index_i(position[StepBits+:IndexBits]),
    .step_i (position[StepBits-1:0]),
    .value_o(fraction)
  );
  attnforge_delay #(.Width(TopBits), .Depth(4)) u_top (.clk_i, .data_i(top), .data_o(late_top));

  assign scaled = (ScaleBits'(fraction) << FractionBits) + (ScaleBits'(1) << (TableBits - 1));

  always_ff @(posedge clk_i) begin
    value_o <= ((WideBits'(late_top) - WideBits'(PointBits)) << FractionBits)
             + WideBits'(scaled >> TableBits);
  end

endmodule
