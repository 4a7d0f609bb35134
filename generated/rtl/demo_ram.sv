// A RAM with one write port and one read port. Read data follows its address by Latency cycles, at
// least 2. The second register is the block RAM's own output stage, and Vivado spreads any more
// along a chain of UltraRAMs. A read of the word being written is undefined.
module demo_ram #(
  parameter int Width   = 8,
  parameter int Depth   = 512,
  // Only the synthesis attribute below reads it: "block", "ultra" or "distributed".
  /* verilator lint_off UNUSEDPARAM */
  parameter     Style   = "block",
  /* verilator lint_on UNUSEDPARAM */
  parameter int Latency = 2
) (
  input  logic                     clk_i,
  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  logic [Width-1:0]         write_data_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output logic [Width-1:0]         read_data_o
);

  (* ram_style = Style, no_rw_check *) logic [Width-1:0] words[Depth];
  logic [Width-1:0] read_q, tap[Latency];

  always_ff @(posedge clk_i) begin
    if (write_i) words[write_address_i] <= write_data_i;
    read_q <= words[read_address_i];
  end

  assign tap[0]      = read_q;
  assign read_data_o = tap[Latency-1];

  for (genvar i = 1; i < Latency; i++) begin : g_stage
    logic [Width-1:0] data_q;
    always_ff @(posedge clk_i) data_q <= tap[i-1];
    assign tap[i] = data_q;
  end

endmodule
