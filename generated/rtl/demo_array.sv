// A Rows x Cols weight-stationary systolic array. Each cycle it takes Rows INT8 activations and
// gives their dot products with Cols columns of weights. It never stalls. No operand may be -128.
// Latency may be as little as LeastLatency, below; the rest is padding.
//
// Shadow weights are loaded a column at a time, with one bit of load_i set. swap_i, given with the
// first activations of a pass, puts them to use, so passes follow with no gap. Loading may begin in
// the cycle of a swap, and must end before the next one. With several LoadLanes, column c takes its
// weights from lane c mod LoadLanes, and one column of each lane may be loaded at once.
//
// A strip is the PEs of one column, or with Pack, of two. Sums go down it in chains that run side
// by side, and are added at the bottom. Every input of a PE is equally late: by its place in its
// chain, and by a cycle for each group of strips to its left.
module demo_array #(
  parameter int Rows      = 8,
  parameter int Cols      = 8,
  parameter bit Pack      = 1'b0,
  parameter int LoadLanes = 1,
  parameter int DotBits   = 15 + $clog2(Rows),
  parameter int Latency   = Pack ? Rows + Cols / 2 + 2 : Rows + Cols + 1
) (
  input  logic                        clk_i,
  input  logic [Rows*8-1:0]           activations_i,
  input  logic                        swap_i,
  input  logic [LoadLanes*Rows*8-1:0] weights_i,
  input  logic [Cols-1:0]             load_i,
  output logic [Cols*DotBits-1:0]     dots_o
);

  // 16 products of at most 127 x 127 fit 19 signed bits, and a cascade of 16 DSPs is easy to place.
  localparam int PackShift = 19;
  localparam int ChainRows = Rows % 16 == 0 ? 16 : Rows;
  localparam int Chains    = Rows / ChainRows;
  localparam int ChainBits = 15 + $clog2(ChainRows);
  localparam int Lanes     = Pack ? 2 : 1;
  localparam int SumBits   = (Lanes - 1) * PackShift + ChainBits;

  localparam int Strips      = Cols / Lanes;
  localparam int GroupStrips = 4;
  localparam int Groups      = (Strips + GroupStrips - 1) / GroupStrips;
  localparam int LaneStrips  = Strips / LoadLanes;

  localparam int LastSkew     = ChainRows - 1 + (Chains > 1 ? Chains - 2 : 0);
  localparam int LeastLatency = ChainRows + Chains + Groups;

  // Each load lane's columns lie together.
  function automatic int column_at(input int place);
    column_at = place % (Cols / LoadLanes) * LoadLanes + place / (Cols / LoadLanes);
  endfunction

  // What enters each group of each row
  logic [7:0] activation[Rows*Groups];
  logic       swap      [Rows*Groups];
  logic [7:0] weight    [Rows*Strips];

  for (genvar r = 0; r < Rows; r++) begin : g_row
    localparam int Chain = r / ChainRows;
    localparam int Skew  = r % ChainRows + (Chain > 0 ? Chain - 1 : 0);

    logic [8:0] operand[Groups+1];

    assign operand[0] = {swap_i, activations_i[r*8+:8]};

    for (genvar g = 0; g < Groups; g++) begin : g_group
      demo_delay #(.Width(9), .Depth(g == 0 ? Skew : 1)) u_skew (
        .clk_i, .data_i(operand[g]), .data_o(operand[g+1])
      );
      assign swap[r*Groups+g]       = operand[g+1][8];
      assign activation[r*Groups+g] = operand[g+1][7:0];
    end

    for (genvar l = 0; l < LoadLanes; l++) begin : g_load_lane
      localparam int FirstGroup = l * LaneStrips / GroupStrips;
      localparam int LaneGroups = ((l + 1) * LaneStrips - 1) / GroupStrips - FirstGroup + 1;

      logic [7:0] tap[LaneGroups+1];

      assign tap[0] = weights_i[(l*Rows+r)*8+:8];

      for (genvar g = 0; g < LaneGroups; g++) begin : g_tap
        demo_delay #(.Width(8), .Depth(g == 0 ? Skew + FirstGroup : 1)) u_skew (
          .clk_i, .data_i(tap[g]), .data_o(tap[g+1])
        );
      end
      for (genvar s = l * LaneStrips; s < (l + 1) * LaneStrips; s++) begin : g_weight
        assign weight[r*Strips+s] = tap[s/GroupStrips-FirstGroup+1];
      end
    end
  end

  for (genvar s = 0; s < Strips; s++) begin : g_strip
    localparam int Group = s / GroupStrips;

    logic [Lanes-1:0] loads, load[LastSkew+2];
    logic [Chains*SumBits-1:0] chains;
    logic [Lanes*DotBits-1:0] dots, late_dots;

    for (genvar i = 0; i < Lanes; i++) begin : g_column
      localparam int Column = column_at(s * Lanes + i);
      assign loads[i]                        = load_i[Column];
      assign dots_o[Column*DotBits+:DotBits] = late_dots[i*DotBits+:DotBits];
    end

    assign load[0] = loads;

    for (genvar i = 0; i <= LastSkew; i++) begin : g_load
      demo_delay #(.Width(Lanes), .Depth(i == 0 ? Group : 1)) u_skew (
        .clk_i, .data_i(load[i]), .data_o(load[i+1])
      );
    end

    for (genvar k = 0; k < Chains; k++) begin : g_chain
      logic [47:0] sum[ChainRows+1];

      assign sum[0]                     = '0;
      assign chains[k*SumBits+:SumBits] = SumBits'(sum[ChainRows]);

      for (genvar i = 0; i < ChainRows; i++) begin : g_pe
        localparam int Row = k * ChainRows + i;

        demo_pe #(
          .Lanes(Lanes), .PackShift(PackShift), .SumBits(SumBits),
          .BeginsChain(i == 0), .EndsChain(i == ChainRows - 1)
        ) u_pe (
          .clk_i,
          .activation_i(activation[Row*Groups+Group]),
          .swap_i      (swap[Row*Groups+Group]),
          .weight_i    (weight[Row*Strips+s]),
          .load_i      (load[i+(k>0?k:1)]),
          .sum_i       (sum[i]),
          .sum_o       (sum[i+1])
        );
      end
    end

    demo_unpack_sums #(
      .Lanes(Lanes), .Chains(Chains), .PackShift(PackShift), .SumBits(SumBits), .DotBits(DotBits)
    ) u_unpack (
      .clk_i, .chains_i(chains), .dots_o(dots)
    );
    demo_delay #(
      .Width(Lanes * DotBits), .Depth(Latency - LeastLatency + Groups - 1 - Group)
    ) u_deskew (
      .clk_i, .data_i(dots), .data_o(late_dots)
    );
  end

endmodule
