// Delays data by Depth cycles, in flip-flops that synthesis may neither merge with their equals nor
// fold into a shift-register LUT; 0 is a wire. It is for copies of a register that has many loads,
// and for the registers along a long wire.
module demo_kept_delay #(
  parameter int Width = 1,
  parameter int Depth = 1
) (
  input  logic             clk_i,
  input  logic [Width-1:0] data_i,
  output logic [Width-1:0] data_o
);

  logic [Width-1:0] tap[Depth+1];
  logic unused_clk;

  assign tap[0]     = data_i;
  assign data_o     = tap[Depth];
  assign unused_clk = clk_i;

  for (genvar i = 0; i < Depth; i++) begin : g_stage
    // Vivado reads the attributes of the signal, and Yosys that of the process.
    (* keep = "true", shreg_extract = "no" *) logic [Width-1:0] data_q;
    (* keep *) always_ff @(posedge clk_i) data_q <= tap[i];
    assign tap[i+1] = data_q;
  end

endmodule
