// A large demo_ram, cut into columns that are one UltraRAM wide. Each is then a chain of its
// own, and where a tool builds the chain's multiplexer from LUTs, no select has too many loads.
module demo_buffer #(
  parameter int Width   = 8,
  parameter int Depth   = 512,
  parameter     Style   = "block",
  parameter int Latency = 2
) (
  input  logic                     clk_i,
  input  logic                     write_i,
  input  logic [$clog2(Depth)-1:0] write_address_i,
  input  logic [Width-1:0]         write_data_i,
  input  logic [$clog2(Depth)-1:0] read_address_i,
  output logic [Width-1:0]         read_data_o
);

  localparam int ColumnBits = 72;

  for (genvar c = 0; c * ColumnBits < Width; c++) begin : g_column
    localparam int Low  = c * ColumnBits;
    localparam int Bits = Width - Low < ColumnBits ? Width - Low : ColumnBits;

    demo_ram #(.Width(Bits), .Depth(Depth), .Style(Style), .Latency(Latency)) u_ram (
      .clk_i,
      .write_i,
      .write_address_i,
      .write_data_i(write_data_i[Low+:Bits]),
      .read_address_i,
      .read_data_o (read_data_o[Low+:Bits])
    );
  end

endmodule
