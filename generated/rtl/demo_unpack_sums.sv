// Adds up the chains of one strip of PEs, and with Lanes = 2, splits the sums of its two columns.
// The first two chains arrive together, and each other one a cycle after the last.
// Latency: Chains - 1.
module demo_unpack_sums #(
  parameter int Lanes     = 2,
  parameter int Chains    = 2,
  parameter int PackShift = 19,
  parameter int SumBits   = 38,
  parameter int DotBits   = 20
) (
  input  logic                      clk_i,
  input  logic [Chains*SumBits-1:0] chains_i,
  output logic [Lanes*DotBits-1:0]  dots_o
);

  logic unused;

  assign unused = ^{clk_i, chains_i};

  for (genvar l = 0; l < Lanes; l++) begin : g_column
    localparam int Bits = SumBits - (Lanes - 1) * PackShift;

    // A low sum started from 2^(PackShift - 1), which inverted that bit.
    localparam logic [Bits-1:0] Start = Bits'(32'(l < Lanes - 1) << (PackShift - 1));

    logic [DotBits-1:0] total[Chains];

    assign dots_o[l*DotBits+:DotBits] = total[Chains-1];

    for (genvar k = 0; k < Chains; k++) begin : g_chain
      logic signed [Bits-1:0] part;

      assign part = chains_i[k*SumBits+l*PackShift+:Bits] ^ Start;

      if (k == 0) begin : g_first
        assign total[k] = DotBits'(part);
      end else begin : g_later
        logic [DotBits-1:0] total_q;
        always_ff @(posedge clk_i) total_q <= total[k-1] + DotBits'(part);
        assign total[k] = total_q;
      end
    end
  end

endmodule
