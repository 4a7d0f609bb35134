`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// Queues the lines that memory sends to the vector pipeline, and assembles them into its operands.
// A line is in its register 3 cycles after take_i. The controller counts queued_o, and takes only
// lines that are there.
module demo_operands (
  input  logic                clk_i,
  input  logic                rst_i,
  input  logic                line_valid_i,
  output logic                line_ready_o,
  input  demo_line_t     line_i,
  output logic                queued_o,
  input  demo_take_t     take_i,
  // A bias, beta, or a row being loaded
  output demo_row_t      addends_o,
  output demo_row_t      gains_o,
  // A square's exponents, and the one of the block being loaded
  output demo_line_t     exponents_o,
  output demo_exponent_t exponent_o,
  // Which keys each of the next few queries sees
  output demo_line_t     mask_o
);

  localparam int Rows     = demo_pkg::Rows;
  localparam int WideBits = demo_pkg::WideBits;
  localparam int LineBits = 8 * Rows;
  localparam int RowBits  = WideBits * Rows;

  demo_take_t take_q, late_take_q;
  demo_line_t line;
  demo_row_t spread;
  logic full, unused_valid;

  assign line_ready_o = !full;
  assign queued_o     = line_valid_i && line_ready_o;

  demo_fifo #(.Width(LineBits), .Depth(demo_pkg::OperandLines)) u_lines (
    .clk_i,
    .rst_i,
    .push_i (queued_o),
    .data_i (line_i),
    .full_o (full),
    .valid_o(unused_valid),
    .ready_i(late_take_q != demo_pkg::TakeNothing),
    .data_o (line)
  );

  // A block is loaded with its mantissas at the top, and the lanes shift them down.
  for (genvar i = 0; i < Rows; i++) begin : g_spread
    assign spread[i*WideBits+:WideBits] = {line[i*8+:8], (WideBits - 8)'(0)};
  end

  always_ff @(posedge clk_i) begin
    take_q      <= take_i;
    late_take_q <= take_q;
    case (late_take_q)
      demo_pkg::TakeAddends:   addends_o <= {line, addends_o[RowBits-1:LineBits]};
      demo_pkg::TakeGains:     gains_o <= {line, gains_o[RowBits-1:LineBits]};
      demo_pkg::TakeExponents: exponents_o <= line;
      demo_pkg::TakeMantissas: begin
        addends_o   <= spread;
        exponent_o  <= exponents_o[7:0];
        exponents_o <= exponents_o >> 8;
      end
      default: ;
    endcase
    if (!demo_pkg::HasMasks) mask_o <= '0;
    else if (late_take_q == demo_pkg::TakeMask) mask_o <= line;
  end

endmodule
