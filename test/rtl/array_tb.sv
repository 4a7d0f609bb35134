// The array alone against plain arithmetic: every corner of the operands in every row at once,
// which gives the largest sums, and then random ones. Weights load while the pass before runs.
module array_tb #(
  parameter int Rows = 32,
  parameter int Cols = 2,
  parameter bit Pack = 1'b1,
  parameter int LoadLanes = 1,
  parameter int Latency = Pack ? Rows + Cols / 2 + 2 : Rows + Cols + 1,
  parameter int Passes = 125
);
  localparam int DotBits = 15 + $clog2(Rows);
  localparam int Tokens  = Cols > 5 ? Cols / LoadLanes : 5;

  logic clk = 1'b0, swap = 1'b0;
  logic [Rows*8-1:0] activations, next[Cols], active[Cols];
  logic [LoadLanes*Rows*8-1:0] weights;
  logic [Cols-1:0] load = '0;
  logic [Cols*DotBits-1:0] dots, expected[Passes*Tokens];
  int dot, compared = 0;

  attnforge_array #(.Rows(Rows), .Cols(Cols), .Pack(Pack), .LoadLanes(LoadLanes), .Latency(Latency)) dut (
    .clk_i(clk), .activations_i(activations), .swap_i(swap), .weights_i(weights), .load_i(load), .dots_o(dots)
  );

  function automatic logic [Rows*8-1:0] operands(input int pass, input int corner);
    logic [39:0] corners = {8'd127, -8'd127, 8'd1, -8'd1, 8'd0};
    for (int r = 0; r < Rows; r++) begin
      operands[r*8+:8] = pass < 25 && Cols == 2 ? corners[corner%5*8+:8] : 8'($urandom % 255 - 127);
    end
  endfunction

  initial begin
    for (int now = -Tokens; now < Passes * Tokens + Latency; now++) begin
      swap = now >= 0 && now % Tokens == 0;
      if (swap) for (int c = 0; c < Cols; c++) active[c] = next[c];
      load = '0;
      for (int c = 0; c < Cols; c++) begin
        if ((now + Tokens) % Tokens == c / LoadLanes) begin
          next[c] = operands((now + Tokens) / Tokens, (now + Tokens) / Tokens / (c ? 5 : 1));
          weights[c%LoadLanes*Rows*8+:Rows*8] = next[c];
          load[c] = 1'b1;
        end
      end
      activations = operands(now / Tokens, now + Tokens);
      for (int c = 0; c < Cols && now >= 0 && now < Passes * Tokens; c++) begin
        dot = 0;
        for (int r = 0; r < Rows; r++) dot += $signed(activations[r*8+:8]) * $signed(active[c][r*8+:8]);
        expected[now] = {DotBits'(dot), expected[now][Cols*DotBits-1:DotBits]};
      end
      if (now >= Latency) begin
        if (dots !== expected[now-Latency]) $fatal(1, "token %0d: %h, not %h", now - Latency, dots, expected[now-Latency]);
        compared++;
      end
      #1 clk = 1'b1;
      #1 clk = 1'b0;
    end
    $display("compared %0d", compared);
  end
endmodule
