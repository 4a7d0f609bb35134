// Narrows a signed value to the nearest one that fits OutBits, after rounding off its low
// RoundBits, ties upwards. Latency is 1 or 2.
//
// With 2, the ends of the range come from one register's reset and the next one's set, so no bit
// needs a LUT. Rounding needs 2.
module demo_saturate #(
  parameter int InBits    = 34,
  parameter int OutBits   = 32,
  parameter int RoundBits = 0,
  parameter int Latency   = RoundBits > 0 ? 2 : 1
) (
  input  logic               clk_i,
  input  logic [InBits-1:0]  value_i,
  output logic [OutBits-1:0] value_o,
  output logic               overflow_o
);

  localparam int Top = RoundBits + OutBits - 1;

  logic negative, fits;

  assign negative = value_i[InBits-1];
  assign fits     = value_i[InBits-1:Top] == {(InBits - Top){negative}};

  if (Latency == 1) begin : g_choose
    always_ff @(posedge clk_i) begin
      value_o    <= fits ? value_i[Top:RoundBits] : {negative, {(OutBits - 1){!negative}}};
      overflow_o <= !fits;
    end
  end else begin : g_reset_then_set
    logic half, near_q, negative_q, in_range;
    logic [OutBits:0] rounded, rounded_q;

    // Rounding can carry a value into the range or out of it, so it keeps one bit more.
    assign half     = 1'({value_i, 1'b0} >> RoundBits);
    assign rounded  = {negative, value_i[Top:RoundBits]} + (OutBits + 1)'(half);
    assign in_range = near_q && rounded_q[OutBits] == rounded_q[OutBits-1];

    always_ff @(posedge clk_i) begin
      near_q     <= (value_i ^ {InBits{negative}}) >> (Top + 1) == '0;
      negative_q <= negative;
      rounded_q  <= rounded;
      if (negative && !fits) rounded_q[OutBits-2:0] <= '0;

      overflow_o <= !in_range;
      value_o    <= {in_range ? rounded_q[OutBits-1] : negative_q, rounded_q[OutBits-2:0]};
      if (!negative_q && !in_range) value_o[OutBits-2:0] <= '1;
    end
  end

endmodule
