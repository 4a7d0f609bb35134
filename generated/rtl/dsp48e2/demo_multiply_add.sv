// The twin of the portable multiply-add, which has the contract, as one DSP48E2 and nothing else.
module demo_multiply_add #(
  parameter int ABits          = 18,
  parameter int BBits          = 18,
  parameter int SumBits        = ABits + BBits,
  parameter int InputRegisters = 0,
  parameter bit Cascaded       = 1'b0
) (
  input  logic               clk_i,
  input  logic [ABits-1:0]   a_i,
  input  logic [BBits-1:0]   b_i,
  input  logic [SumBits-1:0] c_i,
  input  logic [47:0]        chain_i,
  output logic [SumBits-1:0] sum_o,
  output logic [47:0]        chain_o
);

  localparam logic [8:0] AddC            = 9'b00_011_0101;
  localparam logic [8:0] AddShiftedChain = 9'b00_101_0101;

  logic [26:0] a;
  logic [17:0] b;
  logic [47:0] c, sum;

  assign a = 27'($signed(a_i));
  assign b = 18'($signed(b_i));
  assign c = 48'($signed(c_i));

  demo_dsp48e2 #(
    .InputRegisters(InputRegisters), .Opmode(Cascaded ? AddShiftedChain : AddC)
  ) u_dsp (
    .clk_i,
    .load_a_i (1'b1),
    .load_d_i (1'b0),
    .load_ad_i(1'b0),
    .a_i      (a),
    .d_i      (27'd0),
    .b_i      (b),
    .c_i      (c),
    .chain_i,
    .sum_o    (sum),
    .chain_o
  );

  assign sum_o = sum[SumBits-1:0];

endmodule
