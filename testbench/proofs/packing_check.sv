// Every activation against every pair of weights, through a packed PE and the unpacking after it.
// Packed sums are linear, so a chain is exact if each product is and the largest sums fit.
module packing_check;

  logic clk = 1'b0, swap = 1'b0;
  logic [1:0] load = '0;
  logic [7:0] activation, weight;
  logic [47:0] sum;
  logic signed [18:0] low_dot, high_dot;
  int compared = 0;

  attnforge_pe #(.Lanes(2), .SumBits(38), .BeginsChain(1'b1)) u_pe (
    .clk_i(clk), .activation_i(activation), .swap_i(swap), .weight_i(weight), .load_i(load),
    .sum_i('0), .sum_o(sum)
  );
  attnforge_unpack_sums #(.Chains(1), .DotBits(19)) u_unpack (
    .clk_i(clk), .chains_i(sum[37:0]), .dots_o({high_dot, low_dot})
  );

  localparam int Most = 127, Latency = 3;

  initial begin
    for (int low = -Most; low <= Most; low++) begin
      for (int high = -Most; high <= Most; high++) begin
        for (int now = -Most - 2; now < Most + Latency; now++) begin
          load       = {now == -Most - 1, now == -Most - 2};
          weight     = 8'(load[1] ? high : low);
          swap       = now == -Most;
          activation = 8'(now);
          #1 clk = 1'b1;
          #1 clk = 1'b0;
          if (now - Latency + 1 >= -Most) begin
            if (int'(low_dot) != (now - Latency + 1) * low || int'(high_dot) != (now - Latency + 1) * high) begin
              $fatal(1, "%0d times %0d and %0d", now - Latency + 1, low, high);
            end
            compared++;
          end
        end
      end
    end
    $display("compared %0d", compared);
    $finish;
  end

endmodule
