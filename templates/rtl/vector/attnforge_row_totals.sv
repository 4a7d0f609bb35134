`ifndef attnforge_types_declared
`include "attnforge_types.sv"
`endif

// Sums each token's row over the columns of a command, and keeps that for later jobs to read.
// overflow_o follows a row's last beat by ReduceTime + 3. Read latency: 2, while no job gathers.
module attnforge_row_totals (
  input  logic             clk_i,
  input  logic             rst_i,
  // These hold still for a job
  input  logic             gather_i,
  input  logic             restart_i,
  input  attnforge_tag_t   tag_i,
  input  attnforge_slice_t row_i,
  output logic             overflow_o,
  input  attnforge_token_t token_i,
  output attnforge_wide_t  total_o
);

  localparam int WideBits = attnforge_pkg::WideBits;
  localparam int TagBits  = attnforge_pkg::TagBits;
  localparam int SumBits  = WideBits + $clog2(attnforge_pkg::Rows) + 1;

  attnforge_tag_t reading, summed;
  attnforge_wide_t total;
  logic [SumBits-1:0] column_sum, column_sum_q, sum_q;
  logic overflow, unused_tags;

  attnforge_row_reduce #(.InBits(WideBits), .OutBits(SumBits)) u_column (
    .clk_i, .beat_i(tag_i.beat), .values_i(row_i), .result_o(column_sum)
  );
  attnforge_pipe #(.Width(TagBits), .Depth(attnforge_pkg::ReduceTime - 1)) u_to_reading (
    .clk_i,
    .rst_i,
    .tag_i(attnforge_pkg::only_if(gather_i, attnforge_pkg::last_beat(tag_i))),
    .tag_o(reading)
  );
  attnforge_pipe #(.Width(TagBits), .Depth(4)) u_to_summed (
    .clk_i, .rst_i, .tag_i(reading), .tag_o(summed)
  );

  always_ff @(posedge clk_i) begin
    column_sum_q <= column_sum;
    sum_q        <= column_sum_q + (restart_i ? '0 : SumBits'($signed(total_o)));
  end

  attnforge_saturate #(.InBits(SumBits), .OutBits(WideBits)) u_saturate (
    .clk_i, .value_i(sum_q), .value_o(total), .overflow_o(overflow)
  );

  attnforge_ram #(
    .Width(WideBits), .Depth(1 << attnforge_pkg::TokenBits), .Style(attnforge_pkg::TokenStyle)
  ) u_totals (
    .clk_i,
    .write_i        (summed.valid),
    .write_address_i(summed.token),
    .write_data_i   (total),
    .read_address_i (gather_i ? reading.token : token_i),
    .read_data_o    (total_o)
  );

  assign overflow_o  = summed.valid && overflow;
  assign unused_tags = ^summed;

endmodule
