// The write half of an AXI4 master. It takes lines with their addresses, counted from a base that
// is aligned to a bus word; last_i marks a line that the next one does not follow in memory.
// A line at or past limit_i is dropped, and raises stray_o.
// Slack more lines fit after full_o rises. busy_o stays high until every write is acknowledged.
//
// Bursts stop at multiples of BurstWords, so none crosses 4 KB. One is sent only when all its data
// is at hand, so a slow producer never holds up the interconnect.
module demo_axi_writer #(
  parameter int LineBytes  = 32,
  parameter int BusBytes   = 64,
  parameter int BurstWords = 16,
  parameter int FifoLines  = 256,
  parameter int Slack      = 0,
  // Without it, W has logic at its pins. That suits a slave which begins with registers of its own
  parameter bit SkidBuffer = 1'b1
) (
  input  logic                   clk_i,
  input  logic                   rst_i,
  input  logic [63:0]            base_i,
  input  logic [31:0]            limit_i,
  input  logic                   push_i,
  input  logic [31:0]            address_i,
  input  logic [8*LineBytes-1:0] line_i,
  input  logic [LineBytes-1:0]   strobes_i,
  input  logic                   last_i,
  output logic                   full_o,
  output logic                   busy_o,
  output logic                   error_o,
  output logic                   stray_o,
  // AXI4
  output logic                   awvalid_o,
  input  logic                   awready_i,
  output logic [63:0]            awaddr_o,
  output logic [7:0]             awlen_o,
  output logic                   wvalid_o,
  input  logic                   wready_i,
  output logic [8*BusBytes-1:0]  wdata_o,
  output logic [BusBytes-1:0]    wstrb_o,
  output logic                   wlast_o,
  input  logic                   bvalid_i,
  input  logic [1:0]             bresp_i
);

  localparam int WordShift    = $clog2(BusBytes);
  localparam int AddressBits  = 64 - WordShift;
  localparam int BeatBits     = 9 * BusBytes + 1;
  localparam int BurstBits    = $clog2(BurstWords);
  localparam int CompleteBits = BurstBits + 2;
  localparam int QueuedBits   = $clog2(FifoLines) + 1;
  localparam int EntryBits    = 32 + 9 * LineBytes;

  // The last line inside the limit has to end its run, since those after it are dropped.
  logic pushed_q, inside_q, last_q, push;
  logic [31:0] final_line_q;
  logic [EntryBits-1:0] entry_q;

  always_ff @(posedge clk_i) begin
    final_line_q <= limit_i - 1'b1;
    pushed_q     <= !rst_i && push_i;
    inside_q     <= address_i < limit_i;
    last_q       <= last_i || address_i == final_line_q;
    entry_q      <= {address_i, strobes_i, line_i};
  end

  assign push    = pushed_q && inside_q;
  assign stray_o = pushed_q && !inside_q;

  logic [LineBytes-1:0] line_strobes;
  logic line_valid, line_ready, line_last, word_valid, word_last, words_full, bursts_full;
  logic [31:0] line_address;
  logic [8*LineBytes-1:0] line;
  logic [AddressBits-1:0] word_address;
  logic [8*BusBytes-1:0] word;
  logic [BusBytes-1:0] strobes;

  demo_fifo #(
    .Width(1 + EntryBits), .Depth(FifoLines), .Slack(Slack), .Style("block")
  ) u_lines (
    .clk_i,
    .rst_i,
    .push_i (push),
    .data_i ({last_q, entry_q}),
    .full_o,
    .valid_o(line_valid),
    .ready_i(line_ready),
    .data_o ({line_last, line_address, line_strobes, line})
  );

  demo_line_packer #(.LineBytes(LineBytes), .BusBytes(BusBytes)) u_packer (
    .clk_i,
    .rst_i,
    .base_i,
    .valid_i  (line_valid),
    .ready_o  (line_ready),
    .address_i(line_address),
    .line_i   (line),
    .strobes_i(line_strobes),
    .last_i   (line_last),
    .room_i   (!words_full && !bursts_full),
    .valid_o  (word_valid),
    .address_o(word_address),
    .word_o   (word),
    .strobes_o(strobes),
    .last_o   (word_last)
  );

  logic closes, closing, beat_valid, beat_ready, taking, sent, answered_q, unused_exclusive;
  logic [BurstBits-1:0] beats_q, length;
  logic [AddressBits-1:0] burst_start, burst_address;
  logic [BeatBits-1:0] beat;
  logic [QueuedBits-1:0] queued_q;
  logic [CompleteBits-1:0] complete_q;
  logic any_complete_q, taken_q;
  logic [15:0] unanswered_q;

  assign closes      = word_last || &word_address[BurstBits-1:0];
  assign closing     = word_valid && closes;
  assign burst_start = {
    word_address[AddressBits-1:BurstBits], word_address[BurstBits-1:0] - beats_q
  };

  demo_fifo #(.Width(AddressBits + BurstBits), .Depth(16), .Slack(1)) u_bursts (
    .clk_i,
    .rst_i,
    .push_i (closing),
    .data_i ({burst_start, beats_q}),
    .full_o (bursts_full),
    .valid_o(awvalid_o),
    .ready_i(awready_i),
    .data_o ({burst_address, length})
  );

  assign awaddr_o = {burst_address, WordShift'(0)};
  assign awlen_o  = 8'(length);

  demo_fifo #(.Width(BeatBits), .Depth(2 * BurstWords), .Slack(1)) u_words (
    .clk_i,
    .rst_i,
    .push_i (word_valid),
    .data_i ({closes, strobes, word}),
    .full_o (words_full),
    .valid_o(beat_valid),
    .ready_i(beat_ready),
    .data_o (beat)
  );

  assign beat_ready = taking && any_complete_q;
  assign sent       = beat_valid && beat_ready && beat[BeatBits-1];

  if (SkidBuffer) begin : g_skid_buffer
    demo_skid_buffer #(.Width(BeatBits)) u_data (
      .clk_i,
      .rst_i,
      .valid_i(beat_valid && any_complete_q),
      .ready_o(taking),
      .data_i (beat),
      .valid_o(wvalid_o),
      .ready_i(wready_i),
      .data_o ({wlast_o, wstrb_o, wdata_o})
    );
  end else begin : g_direct
    assign wvalid_o                    = beat_valid && any_complete_q;
    assign taking                      = wready_i;
    assign {wlast_o, wstrb_o, wdata_o} = beat;
  end

  assign busy_o           = push_i || pushed_q || queued_q != '0 || word_valid
                         || unanswered_q != '0;
  assign unused_exclusive = bresp_i[0];

  always_ff @(posedge clk_i) begin
    taken_q        <= !rst_i && line_valid && line_ready;
    answered_q     <= bvalid_i;
    error_o        <= bvalid_i && bresp_i[1];
    any_complete_q <= !rst_i
                   && (closing || |complete_q[CompleteBits-1:1] || (complete_q[0] && !sent));
    if (rst_i) begin
      beats_q      <= '0;
      queued_q     <= '0;
      complete_q   <= '0;
      unanswered_q <= '0;
    end else begin
      if (word_valid) beats_q <= closes ? '0 : beats_q + 1'b1;
      queued_q     <= queued_q + QueuedBits'(push) - QueuedBits'(taken_q);
      complete_q   <= complete_q + CompleteBits'(closing) - CompleteBits'(sent);
      unanswered_q <= unanswered_q + 16'(closing) - 16'(answered_q);
    end
  end

endmodule
