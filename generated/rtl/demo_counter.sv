// Counts the cycles in which count_i is high, since the last reset or clear_i. Latency: 1.
module demo_counter #(
  parameter int Width = 64
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             clear_i,
  input  logic             count_i,
  output logic [Width-1:0] total_o
);

  always_ff @(posedge clk_i) begin
    if (rst_i || clear_i) total_o <= '0;
    else if (count_i) total_o <= total_o + 1'b1;
  end

endmodule
