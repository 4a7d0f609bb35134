`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// Turns squares from memory into the array's shadow weights. It holds two squares, so that one
// arrives while the other is loaded.
//
// K and V go a column a cycle. Byte j of line i is kept in bank (i + j) mod Rows, so a row and a
// column can both be read in one cycle: that is how V is transposed. Lines that a square lacks, its
// masked keys, read as zero. With several LoadLanes, a product's weights come in whole beats
// instead, and go that many columns a cycle.
//
// Cols columns are loaded after reset and after each swapped_i, the first of them 4 cycles later at
// the earliest. loaded_o pulses up to LoaderLead cycles before the last, once nothing can delay it.
module demo_weight_loader (
  input  logic                           clk_i,
  input  logic                           rst_i,
  // A square: its exponents, unless an earlier one of its stack brought them, then its mantissas
  input  logic                           beat_valid_i,
  output logic                           beat_ready_o,
  input  demo_beat_lines_t          beat_i,
  input  logic                           first_i,
  input  logic                           last_i,
  input  demo_target_t              target_i,
  // To and from the array. Column c takes lane c mod LoadLanes
  input  logic                           swapped_i,
  output logic                           loaded_o,
  output logic [demo_pkg::Cols-1:0] load_o,
  output demo_columns_t             weights_o,
  output demo_scales_t              scales_o
);

  localparam int Rows     = demo_pkg::Rows;
  localparam int Cols     = demo_pkg::Cols;
  localparam int Lanes    = demo_pkg::LoadLanes;
  localparam int Lead     = demo_pkg::LoaderLead;
  localparam int RowBits  = $clog2(Rows);
  localparam int ColBits  = $clog2(Cols);
  localparam int LineBits = 8 * Rows;
  localparam int BeatBits = demo_pkg::Stack * LineBits;

  // The columns of a pass that are still to go at loaded_o. They all lie in its last square.
  localparam int LastColumns = Rows < Cols ? Rows : Cols;
  localparam int SlowLead    = LastColumns < Lead ? LastColumns : Lead;
  localparam int FastLead    = LastColumns < Lead * Lanes ? LastColumns : Lead * Lanes;

  logic [1:0] full_q, transposed_q, fast_q;
  logic [RowBits:0] lines_q[2];
  logic [LineBits-1:0] exponents_q[2];

  // Filling

  logic accept, in_beats, is_header, fill_half_q, write_q;
  logic [RowBits:0] fill_line_q, write_address_q;
  logic [LineBits-1:0] line, rotated_q;
  logic [BeatBits-1:0] stack, stack_q;

  assign beat_ready_o = !full_q[fill_half_q];
  assign accept       = beat_valid_i && beat_ready_o;
  assign line         = beat_i[LineBits-1:0];
  assign in_beats     = Lanes > 1 && demo_pkg::in_beats(target_i);
  assign is_header    = first_i
                     && !(demo_pkg::Stack > 1 && target_i == demo_pkg::ToStackRest);
  assign stack        = is_header || demo_pkg::Stack == 1 ? beat_i : stack_q;

  always_ff @(posedge clk_i) begin
    if (rst_i || (accept && last_i)) fill_line_q <= '0;
    else if (accept && !is_header) fill_line_q <= fill_line_q + 1'b1;
    if (accept) lines_q[fill_half_q] <= is_header ? '0 : fill_line_q + 1'b1;
    if (accept && first_i) begin
      exponents_q[fill_half_q]  <= stack[LineBits-1:0];
      transposed_q[fill_half_q] <= target_i == demo_pkg::ToArrayTransposed;
      fast_q[fill_half_q]       <= in_beats;
      if (in_beats) stack_q <= BeatBits'({{LineBits{1'b0}}, stack} >> LineBits);
    end
    write_q         <= accept && !is_header;
    write_address_q <= {fill_half_q, fill_line_q[RowBits-1:0]};
    rotated_q       <= LineBits'({line, line} >> {RowBits'(-fill_line_q), 3'b000});
  end

  // Loading

  logic issue, fast, shadow_free_q, load_half_q;
  logic [RowBits-1:0] index_q, next_index;
  logic [ColBits-1:0] column_q, next_column;

  assign issue       = shadow_free_q && full_q[load_half_q];
  assign fast        = Lanes > 1 && fast_q[load_half_q];
  assign next_index  = index_q + (fast ? RowBits'(Lanes) : RowBits'(1));
  assign next_column = column_q + (fast ? ColBits'(Lanes) : ColBits'(1));
  assign loaded_o    = issue
                    && column_q == (fast ? ColBits'(Cols - FastLead) : ColBits'(Cols - SlowLead));

  always_ff @(posedge clk_i) begin
    if (rst_i) begin
      full_q        <= '0;
      fill_half_q   <= 1'b0;
      load_half_q   <= 1'b0;
      index_q       <= '0;
      column_q      <= '0;
      shadow_free_q <= 1'b1;
    end else begin
      if (accept && last_i) begin
        full_q[fill_half_q] <= 1'b1;
        fill_half_q         <= !fill_half_q;
      end
      if (issue) {index_q, column_q} <= {next_index, next_column};
      if (issue && &(index_q | (fast ? RowBits'(Lanes - 1) : '0))) begin
        full_q[load_half_q] <= 1'b0;
        load_half_q         <= !load_half_q;
      end
      if (issue && &(column_q | (fast ? ColBits'(Lanes - 1) : '0))) shadow_free_q <= 1'b0;
      if (swapped_i) shadow_free_q <= 1'b1;
    end
  end

  // Banks that share a copy of read_half
  localparam int BankGroup = Rows < 8 ? Rows : 8;

  logic late_valid, late_fast;
  logic [Rows/BankGroup-1:0] read_half;
  logic [RowBits:0] read_lines_q;
  logic [RowBits-1:0] late_index;
  logic [ColBits-1:0] late_column;
  logic [LineBits-1:0] banks, column;
  demo_columns_t fast_columns;

  for (genvar g = 0; g < Rows / BankGroup; g++) begin : g_copy
    demo_kept_delay u_half (.clk_i, .data_i(load_half_q), .data_o(read_half[g]));
  end

  for (genvar b = 0; b < Rows; b++) begin : g_bank
    (* ram_style = "distributed", no_rw_check *) logic [7:0] bytes[2*Rows];
    logic [RowBits-1:0] line_q;
    logic [7:0] byte_q;

    always_ff @(posedge clk_i) begin
      if (write_q) bytes[write_address_q] <= rotated_q[b*8+:8];
      line_q <= transposed_q[load_half_q] ? RowBits'(b) - index_q : index_q;
      byte_q <= {1'b0, line_q} < read_lines_q ? bytes[{read_half[b/BankGroup], line_q}] : '0;
    end
    assign banks[b*8+:8] = byte_q;
  end

  if (Lanes > 1) begin : g_beats
    localparam int LaneBits = $clog2(Lanes);

    demo_beat_lines_t beat;

    demo_ram #(.Width(BeatBits), .Depth(2 * Rows), .Style("distributed")) u_beats (
      .clk_i,
      .write_i        (accept && !is_header),
      .write_address_i({fill_half_q, fill_line_q[RowBits-1:0]}),
      .write_data_i   (beat_i),
      .read_address_i ({load_half_q, index_q >> LaneBits}),
      .read_data_o    (beat)
    );

    if (demo_pkg::Fp4) begin : g_fp4
      for (genvar i = 0; i < Lanes * Rows; i++) begin : g_code
        assign fast_columns[i*8+:8] = demo_pkg::widen_fp4(beat[i*4+:4]);
      end
    end else begin : g_int8
      assign fast_columns = beat;
    end
  end else begin : g_no_beats
    assign fast_columns = '0;
  end

  // The exponents are chosen in two steps: a few neighbours, and then those that are due. V's
  // belong to its keys, and the softmax has folded them into the probabilities.
  localparam int Near     = Lanes > 4 ? Lanes : 4;
  localparam int NearBits = $clog2(Near);
  localparam logic [RowBits-1:0] NearMask = RowBits'(Near - 1);

  logic [8*Near-1:0] near_q;
  logic [NearBits-1:0] place_q;
  logic [8*Lanes-1:0] due_q;

  always_ff @(posedge clk_i) begin
    near_q  <= transposed_q[load_half_q] ? '0
             : (8 * Near)'(exponents_q[load_half_q] >> {index_q & ~NearMask, 3'b000});
    place_q <= index_q[NearBits-1:0];
    due_q   <= (8 * Lanes)'(near_q >> {place_q, 3'b000});
  end

  assign column = LineBits'({banks, banks} >> {late_index, 3'b000});

  demo_pipe #(.Width(2 + RowBits + ColBits), .Depth(2)) u_beside_banks (
    .clk_i,
    .rst_i,
    .tag_i({issue, fast, index_q, column_q}),
    .tag_o({late_valid, late_fast, late_index, late_column})
  );

  logic all_lanes;

  assign all_lanes = Lanes > 1 && late_fast;

  always_ff @(posedge clk_i) begin
    read_lines_q <= lines_q[load_half_q];
    weights_o    <= all_lanes ? fast_columns : {Lanes{column}};
    load_o       <= !late_valid ? '0 : (all_lanes ? Cols'({Lanes{1'b1}}) : Cols'(1)) << late_column;
    scales_o     <= {late_valid, all_lanes, due_q};
  end

endmodule
