`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// Queues the lines that memory sends to the vector pipeline, and assembles them into its operands.
// A line is in its register 3 cycles after take_i. The controller counts queued_o, and takes only
// lines that are there.
module attnforge_operands (
  input  logic                clk_i,
  input  logic                rst_i,
  input  logic                line_valid_i,
  output logic                line_ready_o,
  input  attnforge_line_t     line_i,
  output logic                queued_o,
  input  attnforge_take_t     take_i,
  // A bias, beta, or a row being loaded
  output attnforge_row_t      addends_o,
  output attnforge_row_t      gains_o,
  // A square's exponents, and the one of the block being loaded
  output attnforge_line_t     exponents_o,
  output attnforge_exponent_t exponent_o,
  // Which keys each of the next few queries sees
  output attnforge_line_t     mask_o
);

  localparam int Rows     = attnforge_pkg::Rows;
  localparam int WideBits = attnforge_pkg::WideBits;
  localparam int LineBits = 8 * Rows;
  localparam int RowBits  = WideBits * Rows;

  attnforge_take_t take_q, late_take_q;
  attnforge_line_t line;
  attnforge_row_t spread;
  logic full, unused_valid;

  assign line_ready_o = !full;
  assign queued_o     = line_valid_i && line_ready_o;

  attnforge_fifo #(.Width(LineBits), .Depth(attnforge_pkg::OperandLines)) u_lines (
    .clk_i,
    .rst_i,
    .push_i (queued_o),
    .data_i (line_i),
    .full_o (full),
    .valid_o(unused_valid),
    .ready_i(late_take_q != attnforge_pkg::TakeNothing),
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
      attnforge_pkg::TakeAddends:   addends_o <= {line, addends_o[RowBits-1:LineBits]};
      attnforge_pkg::TakeGains:     gains_o <= {line, gains_o[RowBits-1:LineBits]};
      attnforge_pkg::TakeExponents: exponents_o <= line;
      attnforge_pkg::TakeMantissas: begin
        addends_o   <= spread;
        exponent_o  <= exponents_o[7:0];
        exponents_o <= exponents_o >> 8;
      end
      default: ;
    endcase
    if (!attnforge_pkg::HasMasks) mask_o <= '0;
    else if (late_take_q == attnforge_pkg::TakeMask) mask_o <= line;
  end

endmodule
