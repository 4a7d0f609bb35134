// A model of AMD's DSP48E2, for simulation without their library. It has only the modes that the
// design uses, and stops on any other. Do not give it to a synthesis tool.
module DSP48E2 #(
  parameter AMULTSEL = "A",
  parameter logic [47:0] RND = '0,
  parameter int AREG = 1, ACASCREG = 1, BREG = 1, BCASCREG = 1,
  parameter int CREG = 1, DREG = 1, ADREG = 1, MREG = 1, PREG = 1,
  parameter int INMODEREG = 1, OPMODEREG = 1, ALUMODEREG = 1, CARRYINREG = 1, CARRYINSELREG = 1
) (
  input  logic        CLK,
  input  logic [29:0] A, ACIN,
  input  logic [17:0] B, BCIN,
  input  logic [47:0] C, PCIN,
  input  logic [26:0] D,
  input  logic [4:0]  INMODE,
  input  logic [8:0]  OPMODE,
  input  logic [3:0]  ALUMODE,
  input  logic [2:0]  CARRYINSEL,
  input  logic        CARRYIN, CARRYCASCIN, MULTSIGNIN,
  input  logic        CEA1, CEA2, CEB1, CEB2, CEC, CED, CEAD, CEM, CEP,
  input  logic        CEALUMODE, CECARRYIN, CECTRL, CEINMODE,
  input  logic        RSTA, RSTB, RSTC, RSTD, RSTM, RSTP,
  input  logic        RSTALLCARRYIN, RSTALUMODE, RSTCTRL, RSTINMODE,
  output logic [47:0] P, PCOUT
);

  localparam bit PreAdds = 16'(AMULTSEL) == "AD";

  localparam bit HasKnownRegisters =
      AREG <= 1 && BREG <= 1 && ACASCREG == AREG && BCASCREG == BREG
      && CREG * DREG * ADREG * MREG * PREG == 1
      && INMODEREG + OPMODEREG + ALUMODEREG + CARRYINREG + CARRYINSELREG == 0;

  logic signed [26:0] a_q, d_q, ad_q, a, multiplicand;
  logic signed [17:0] b_q, b;
  logic signed [47:0] c_q, m_q;

  assign a            = AREG == 1 ? a_q : A[26:0];
  assign b            = BREG == 1 ? b_q : B;
  assign multiplicand = PreAdds ? ad_q : a;
  assign PCOUT        = P;

  always @(posedge CLK) begin
    if (!HasKnownRegisters || INMODE != {2'b00, PreAdds, 2'b00} || |{
      ALUMODE, CARRYINSEL, CARRYIN, RSTA, RSTB, RSTC, RSTD, RSTM, RSTP
    }) begin
      $fatal(1, "%m: this mode is not modelled");
    end
    if (CEA2) a_q <= A[26:0];
    if (CEB2) b_q <= B;
    if (CEC) c_q <= C;
    if (CED) d_q <= D;
    if (CEAD) ad_q <= d_q + a;
    if (CEM) m_q <= multiplicand * b;
    if (CEP) begin
      case (OPMODE)
        9'b10_000_0101: P <= m_q + RND;
        9'b00_001_0101: P <= m_q + PCIN;
        9'b00_011_0101: P <= m_q + c_q;
        9'b00_101_0101: P <= m_q + ($signed(PCIN) >>> 17);
        default:        $fatal(1, "%m: OPMODE %b is not modelled", OPMODE);
      endcase
    end
  end

endmodule
