`ifndef demo_types_declared
`include "demo_types.sv"
`endif

// One engine's own copy of all that it is sent, on the controller's die. Each of these registers
// drives only its partner in the engine, as the wires between two dies require. Latency: 1.
(* keep_hierarchy = "yes" *)
module demo_order_link (
  input  logic               clk_i,
  input  logic               rst_i,
  input  logic [63:0]        weights_base_i,
  input  logic [63:0]        work_base_i,
  input  demo_read_t    read_i,
  input  demo_pass_t    pass_i,
  input  demo_job_t     job_i,
  input  demo_beat_t    beat_i,
  input  demo_norm_t    norm_i,
  input  demo_block_t   broadcast_i,
  input  demo_address_t work_lines_i,
  output logic               rst_o,
  output logic [63:0]        weights_base_o,
  output logic [63:0]        work_base_o,
  output demo_read_t    read_o,
  output demo_pass_t    pass_o,
  output demo_job_t     job_o,
  output demo_beat_t    beat_o,
  output demo_norm_t    norm_o,
  output demo_block_t   broadcast_o,
  output demo_address_t work_lines_o
);

  always_ff @(posedge clk_i) begin
    rst_o          <= rst_i;
    weights_base_o <= weights_base_i;
    work_base_o    <= work_base_i;
    read_o         <= read_i;
    pass_o         <= pass_i;
    job_o          <= job_i;
    beat_o         <= beat_i;
    norm_o         <= norm_i;
    broadcast_o    <= broadcast_i;
    work_lines_o   <= work_lines_i;
  end

endmodule
