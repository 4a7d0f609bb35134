`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// Turns a job's results into addressed lines for the writer, one cycle later.
//
// A wide row is 4 lines, so rows come at least 4 cycles apart. A scalar is one value of a line. A
// block is one line of its square; the exponents go out after the square's last block, in a cycle
// that the controller leaves free. Only those of this job are written, so a square can be filled a
// token at a time.
module demo_store (
  input  logic                clk_i,
  input  logic                rst_i,
  // Where the job's first token goes
  input  demo_address_t  address_i,
  input  demo_lane_t     first_slot_i,
  input  logic                scalars_i,
  input  demo_tag_t      row_tag_i,
  input  demo_row_t      row_i,
  input  demo_tag_t      block_tag_i,
  input  demo_line_t     mantissas_i,
  input  demo_exponent_t exponent_i,
  output logic                valid_o,
  output demo_address_t  address_o,
  output demo_line_t     line_o,
  output demo_bytes_t    strobes_o,
  // The next line does not follow this one in memory
  output logic                last_o
);

  localparam int Rows        = demo_pkg::Rows;
  localparam int AddressBits = demo_pkg::AddressBits;
  localparam int ValueBytes  = demo_pkg::WideLines;
  localparam int LineBits    = 8 * Rows;

  logic [3*LineBits-1:0] rest_q;
  logic [1:0] rest_lines_q;
  logic last_row_q, exponents_due_q, scalars, unused_tags;
  demo_lane_t slot_q, slot;
  demo_address_t square_q, square, scalar_byte;
  demo_line_t exponents_q;
  demo_bytes_t filled_q;

  assign scalars     = demo_pkg::HasLogSums && scalars_i;
  assign scalar_byte = AddressBits'(row_tag_i.token) << $clog2(ValueBytes);
  assign square      = block_tag_i.first ? address_i : square_q;
  assign slot        = block_tag_i.first ? first_slot_i : slot_q;
  assign unused_tags = ^{row_tag_i, block_tag_i};

  always_ff @(posedge clk_i) begin
    address_o <= address_o + AddressBits'(valid_o);
    strobes_o <= '1;
    if (row_tag_i.valid) begin
      // A scalar is the same in every lane, so it is already in its place in the line.
      if (scalars) begin
        address_o <= address_i + (scalar_byte >> $clog2(Rows));
        strobes_o <= Rows'({ValueBytes{1'b1}}) << scalar_byte[$clog2(Rows)-1:0];
      end else if (row_tag_i.first) begin
        address_o <= address_i;
      end
      {rest_q, line_o} <= row_i;
      last_row_q       <= row_tag_i.last;
      last_o           <= scalars;
    end else if (block_tag_i.valid) begin
      address_o <= square + AddressBits'(slot) + 1'b1;
      square_q  <= square;
      line_o    <= mantissas_i;
      last_o    <= block_tag_i.ends_square || &slot;
    end else if (exponents_due_q) begin
      address_o <= square_q;
      square_q  <= square_q + AddressBits'(Rows + 1);
      line_o    <= exponents_q;
      strobes_o <= filled_q;
      last_o    <= 1'b1;
    end else begin
      {rest_q, line_o} <= {LineBits'(0), rest_q};
      last_o           <= last_row_q && rest_lines_q == 2'd1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i || exponents_due_q) begin
      exponents_q <= '0;
      filled_q    <= '0;
      slot_q      <= '0;
    end else if (block_tag_i.valid) begin
      for (int i = 0; i < Rows; i++) begin
        if (32'(slot) == i) {filled_q[i], exponents_q[i*8+:8]} <= {1'b1, exponent_i};
      end
      slot_q <= slot + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      valid_o         <= 1'b0;
      rest_lines_q    <= '0;
      exponents_due_q <= 1'b0;
    end else begin
      valid_o         <= row_tag_i.valid || block_tag_i.valid || exponents_due_q || |rest_lines_q;
      rest_lines_q    <= row_tag_i.valid && !scalars ? 2'd3 : rest_lines_q - 2'(rest_lines_q != '0);
      exponents_due_q <= block_tag_i.valid && block_tag_i.ends_square;
    end
  end

endmodule
