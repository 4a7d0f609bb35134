// A valid/ready stage with registers on every output, at full throughput. Latency: 1.
module demo_skid_buffer #(
  parameter int Width = 8
) (
  input  logic             clk_i,
  input  logic             rst_i,
  input  logic             valid_i,
  output logic             ready_o,
  input  logic [Width-1:0] data_i,
  output logic             valid_o,
  input  logic             ready_i,
  output logic [Width-1:0] data_o
);

  // A wide stage is several narrow ones in step, so that no enable has too many loads.
  localparam int SliceBits = 120;
  localparam int Slices    = (Width + SliceBits - 1) / SliceBits;

  for (genvar s = 0; s < Slices; s++) begin : g_slice
    localparam int Low  = s * SliceBits;
    localparam int Bits = s == Slices - 1 ? Width - Low : SliceBits;

    logic [Bits-1:0] spare_q, data_q;
    logic valid_q, ready_q, advance;

    assign advance           = !valid_q || ready_i;
    assign data_o[Low+:Bits] = data_q;

    always_ff @(posedge clk_i) begin
      if (ready_q) spare_q <= data_i[Low+:Bits];
      if (advance) data_q <= ready_q ? data_i[Low+:Bits] : spare_q;
    end

    always_ff @(posedge clk_i) begin
      if (rst_i) begin
        valid_q <= 1'b0;
        ready_q <= 1'b1;
      end else begin
        if (advance) valid_q <= valid_i || !ready_q;
        ready_q <= advance || (ready_q && !valid_i);
      end
    end

    // The last slice is the narrowest.
    if (s == Slices - 1) begin : g_flags
      assign valid_o = valid_q;
      assign ready_o = ready_q;
    end
  end

endmodule
