// The FIFO gives every word once and in order, within three cycles, and Slack pushes fit after
// full_o rises.
module fifo_proof #(
  parameter int Slack = 0
) (
  input logic       clk,
  input logic       rst,
  input logic       push,
  input logic [1:0] data_in,
  input logic       ready
);

  localparam int Depth = 4;

  logic full, valid, held, reset_q = 1'b0;
  logic [1:0] data_out, late_pushes_q, waited_q;
  logic [7:0] count, in_registers;
  logic [2*(Depth+2)-1:0] words;

  attnforge_fifo #(.Width(2), .Depth(Depth), .Slack(Slack)) dut (
    .clk_i(clk), .rst_i(rst), .push_i(push), .data_i(data_in), .full_o(full),
    .valid_o(valid), .ready_i(ready), .data_o(data_out)
  );
  ideal_queue #(.Width(2), .Depth(Depth + 2)) ideal (
    .clk, .rst, .push, .data(data_in), .pop(valid && ready), .count, .words
  );
  hold_rule #(.Width(2)) rule (.clk, .rst, .valid, .ready, .data(data_out), .kept(held));

  (* hierconn *) wire [1:0] \dut.g_slice[0].head_q , \dut.g_slice[0].tail_q , \dut.g_slice[0].fetched_q ;
  (* hierconn *) wire [1:0] \dut.g_slice[0].words[0] , \dut.g_slice[0].words[1] , \dut.g_slice[0].words[2] , \dut.g_slice[0].words[3] ;
  (* hierconn *) wire [2:0] \dut.g_slice[0].stored_q ;
  (* hierconn *) wire \dut.g_slice[0].any_q , \dut.g_slice[0].fetched_valid_q ;

  logic [2*Depth-1:0] ring, oldest_first;

  assign ring         = {\dut.g_slice[0].words[3] , \dut.g_slice[0].words[2] , \dut.g_slice[0].words[1] , \dut.g_slice[0].words[0] };
  assign oldest_first = {ring, ring} >> (2 * \dut.g_slice[0].head_q );
  assign in_registers = 8'(valid) + 8'(\dut.g_slice[0].fetched_valid_q );

  always_ff @(posedge clk) begin
    reset_q       <= 1'b1;
    late_pushes_q <= rst || !full ? '0 : late_pushes_q + 2'(push);
    waited_q      <= rst || valid || count == '0 ? '0 : waited_q + 1'b1;
  end

  always_comb begin
    assume (reset_q || rst);
    assume (!(push && full && late_pushes_q >= Slack));
    if (reset_q) begin
      assert (held);
      assert (!valid || (count != '0 && data_out == words[1:0]));
      assert (waited_q < 3);
      assert (\dut.g_slice[0].stored_q <= Depth);

      // For the induction
      assert (count == in_registers + \dut.g_slice[0].stored_q );
      assert (\dut.g_slice[0].tail_q == 2'(\dut.g_slice[0].head_q + \dut.g_slice[0].stored_q ));
      assert (\dut.g_slice[0].any_q == (\dut.g_slice[0].stored_q != '0));
      assert (late_pushes_q <= Slack);
      assert (\dut.g_slice[0].stored_q + Slack + !full <= Depth + (full ? late_pushes_q : 0));
      assert (!\dut.g_slice[0].fetched_valid_q || \dut.g_slice[0].fetched_q == words[2*valid+:2]);
      for (int i = 0; i < Depth; i++) begin
        assert (i >= \dut.g_slice[0].stored_q || oldest_first[2*i+:2] == words[2*(in_registers+i)+:2]);
      end
    end
  end

endmodule
