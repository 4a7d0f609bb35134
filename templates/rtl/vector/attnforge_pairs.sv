`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// Pairs each value of a row with the one that is Distance away, and gives each lane both members of
// its pair. Where the lanes are too few for a pair to share a beat, the lower one waits for the
// upper. Latency: Distance / Lanes, rounded down.
module attnforge_pairs #(
  parameter int Width    = 32,
  parameter int Distance = 1
) (
  input  logic                                  clk_i,
  input  attnforge_beat_index_t                 beat_i,
  input  logic [attnforge_pkg::Lanes*Width-1:0] values_i,
  output logic [attnforge_pkg::Lanes*Width-1:0] lower_o,
  output logic [attnforge_pkg::Lanes*Width-1:0] upper_o,
  // This whole beat is of upper members; never so where pairs share a beat
  output logic                                  upper_beat_o
);

  localparam int Lanes = attnforge_pkg::Lanes;
  localparam int Wait  = Distance / Lanes;

  logic unused;

  assign unused = ^{clk_i, beat_i};

  if (Wait == 0) begin : g_in_a_beat
    for (genvar i = 0; i < Lanes; i++) begin : g_lane
      assign lower_o[i*Width+:Width] = values_i[(i&~Distance)*Width+:Width];
      assign upper_o[i*Width+:Width] = values_i[(i|Distance)*Width+:Width];
    end
    assign upper_beat_o = 1'b0;
  end else begin : g_across_beats
    logic [Lanes*Width-1:0] own, earlier;

    attnforge_delay #(.Width(1 + Lanes * Width), .Depth(Wait)) u_own (
      .clk_i, .data_i({beat_i[$clog2(Wait)], values_i}), .data_o({upper_beat_o, own})
    );
    attnforge_delay #(.Width(Lanes * Width), .Depth(Wait)) u_earlier (
      .clk_i, .data_i(own), .data_o(earlier)
    );
    assign lower_o = upper_beat_o ? earlier : own;
    assign upper_o = upper_beat_o ? own : values_i;
  end

endmodule
