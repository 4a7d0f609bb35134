`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// One lane's table stage. It passes a value on, or applies the activation function as ReLU less a
// table of the magnitude. For the softmax it gives 2^(the value's fraction) instead.
// Latency: 6 to power_o, 8 to value_o.
module demo_activation (
  input  logic             clk_i,
  input  logic             activate_i,
  input  logic             exponentiate_i,
  input  demo_wide_t  value_i,
  output demo_power_t power_o,
  output demo_wide_t  value_o
);

  localparam int WideBits     = demo_pkg::WideBits;
  localparam int FractionBits = demo_pkg::FractionBits;
  localparam int StepBits     = demo_pkg::TableStepBits;
  localparam int Entries      = demo_tables_pkg::LaneEntries;
  localparam int ExpEntries   = demo_tables_pkg::ExpEntries;
  localparam int PositionBits = $clog2(Entries) + StepBits;
  localparam int RangeBits    = demo_pkg::ActivationRangeBits + FractionBits;

  // The activation's entries come first, if it has any.
  localparam int ExpStart  = Entries - ExpEntries;
  localparam int ExpShift  = $clog2(ExpEntries) + StepBits - FractionBits;
  localparam int GapPlaces = $clog2(ExpStart) + StepBits;
  localparam int GapBits   = demo_pkg::TableFractionBits;
  localparam int ScaleBits = WideBits + GapBits;

  logic negative, in_range_q, in_range;
  logic [WideBits-1:0] magnitude_q, relu_q, relu, gap_q;
  logic [PositionBits-1:0] position_q;
  logic [ScaleBits-1:0] scaled_gap;

  assign negative   = value_i[WideBits-1];
  assign scaled_gap = (ScaleBits'(power_o) << FractionBits) + (ScaleBits'(1) << (GapBits - 1));

  always_ff @(posedge clk_i) begin
    magnitude_q <= negative && activate_i ? -value_i : value_i;
    relu_q      <= negative && activate_i ? '0 : value_i;
    in_range_q  <= ExpStart > 0 && activate_i && magnitude_q[WideBits-1:RangeBits] == '0;
    if (exponentiate_i || ExpStart == 0) begin
      position_q <= PositionBits'(ExpStart << StepBits)
                  | (PositionBits'(magnitude_q[FractionBits-1:0]) << ExpShift);
    end else begin
      position_q <= PositionBits'({magnitude_q[RangeBits-1:0], GapPlaces'(0)} >> RangeBits);
    end
    gap_q   <= in_range ? WideBits'(scaled_gap >> GapBits) : '0;
    value_o <= relu - gap_q;
  end

  demo_interpolate #(.Entries(Entries), .Table(demo_tables_pkg::LaneTable)) u_table (
    .clk_i,
    .index_i(position_q[PositionBits-1:StepBits]),
    .step_i (position_q[StepBits-1:0]),
    .value_o(power_o)
  );

  demo_delay #(.Depth(4)) u_in_range (.clk_i, .data_i(in_range_q), .data_o(in_range));
  demo_delay #(.Width(WideBits), .Depth(6)) u_relu (.clk_i, .data_i(relu_q), .data_o(relu));

endmodule
