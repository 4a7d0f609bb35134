// The staged shifter equals one shift, one addition and one comparison, for every input.
module round_shift_proof #(
  parameter int InBits    = 50,
  parameter int OutBits   = 32,
  parameter int ShiftBits = 6,
  parameter int Latency   = 4
) (
  input logic                 clk,
  input logic [InBits-1:0]    value,
  input logic [ShiftBits-1:0] shift
);

  logic [OutBits:0] got, wanted, late_wanted;
  logic signed [InBits+1:0] halves, rounded;
  logic [Latency-1:0] filled_q = '0;
  logic fits;

  attnforge_round_shift #(
    .InBits(InBits), .OutBits(OutBits), .ShiftBits(ShiftBits), .Latency(Latency)
  ) dut (
    .clk_i(clk), .value_i(value), .shift_i(shift), .value_o(got[OutBits-1:0]), .overflow_o(got[OutBits])
  );

  assign halves  = $signed({value, 1'b0}) >>> shift;
  assign rounded = (halves + 1) >>> 1;
  assign fits    = rounded == $signed(rounded[OutBits-1:0]);
  assign wanted  = fits ? {1'b0, rounded[OutBits-1:0]} : {1'b1, rounded < 0, {(OutBits - 1){rounded >= 0}}};

  attnforge_delay #(.Width(OutBits + 1), .Depth(Latency)) u_wait (
    .clk_i(clk), .data_i(wanted), .data_o(late_wanted)
  );

  always @(posedge clk) begin
    filled_q <= {filled_q, 1'b1};
    if (filled_q[Latency-1]) assert (got == late_wanted);
  end

endmodule
