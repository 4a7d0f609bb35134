// AMD's DSP48E2, as (D + A) * B or A * B, plus what Opmode chooses. The product and the sum have a
// register each. The mode is constant, and nothing is reset.
module demo_dsp48e2 #(
  // "AD" multiplies by the pre-adder's register, and "A" by A
  parameter              Multiplicand   = "A",
  parameter int          InputRegisters = 1,
  // {W, Z, Y, X}, as in AMD's UG579
  parameter logic [8:0]  Opmode         = 9'b00_000_0101,
  parameter logic [47:0] Constant       = '0
) (
  input  logic        clk_i,
  input  logic        load_a_i,
  input  logic        load_d_i,
  input  logic        load_ad_i,
  input  logic [26:0] a_i,
  input  logic [26:0] d_i,
  input  logic [17:0] b_i,
  input  logic [47:0] c_i,
  input  logic [47:0] chain_i,
  output logic [47:0] sum_o,
  output logic [47:0] chain_o
);

  localparam bit PreAdds = 16'(Multiplicand) == "AD";

  DSP48E2 #(
    .AMULTSEL(Multiplicand), .RND(Constant),
    .AREG(InputRegisters), .ACASCREG(InputRegisters),
    .BREG(InputRegisters), .BCASCREG(InputRegisters),
    .CREG(1), .DREG(1), .ADREG(1), .MREG(1), .PREG(1),
    .INMODEREG(0), .OPMODEREG(0), .ALUMODEREG(0), .CARRYINREG(0), .CARRYINSELREG(0)
  ) u_dsp (
    .CLK(clk_i),
    .A({3'b000, a_i}), .D(d_i), .B(b_i), .C(c_i), .PCIN(chain_i), .P(sum_o), .PCOUT(chain_o),
    .CEA2(load_a_i), .CED(load_d_i), .CEAD(load_ad_i),
    .CEB2(1'b1), .CEC(1'b1), .CEM(1'b1), .CEP(1'b1),
    .INMODE({2'b00, PreAdds, 2'b00}), .OPMODE(Opmode), .ALUMODE(4'b0000), .CARRYINSEL(3'b000),
    // Not used
    .ACIN(30'd0), .BCIN(18'd0), .CARRYIN(1'b0), .CARRYCASCIN(1'b0), .MULTSIGNIN(1'b0),
    .CEA1(1'b0), .CEB1(1'b0), .CEALUMODE(1'b0), .CECARRYIN(1'b0), .CECTRL(1'b0), .CEINMODE(1'b0),
    .RSTA(1'b0), .RSTB(1'b0), .RSTC(1'b0), .RSTD(1'b0), .RSTM(1'b0), .RSTP(1'b0),
    .RSTALLCARRYIN(1'b0), .RSTALUMODE(1'b0), .RSTCTRL(1'b0), .RSTINMODE(1'b0)
  );

endmodule
