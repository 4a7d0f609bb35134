// The one loop that runs the vector lanes: a column, a token in each beat, in all the engines.
#ifndef ATTNFORGE_PROGRAMMABLE_VECTOR_LOOP_HPP
#define ATTNFORGE_PROGRAMMABLE_VECTOR_LOOP_HPP

#include "vector_lanes.hpp"
#include "writer.hpp"

namespace attnforge {
namespace programmable {

// Rounds a row, in place, to the 18 bits of a factor or of a norm's input. The norm later takes
// its mean from these same rounded values, so a constant row gives exactly zero.
template <class Cfg>
void round_row(const VectorOperation& op, WideBlock<Cfg>& row, Moments& moments,
               bool& saturated) {
#pragma HLS INLINE
  const bool for_norm = Cfg::has_norm && op.gather == isa::Gather::moments;
  const bool to_factors = Cfg::has_factors && op.gather == isa::Gather::factors;
  if (!for_norm && !to_factors) return;

  const int dropped = narrowing_shift<kFactorBits>(peak_of(row));
  const bool of_probabilities = op.function == VectorOperation::Function::probability;
  const int point = of_probabilities ? kNormalisedFractionBits : Cfg::fraction_bits;
  if (to_factors && dropped > point) saturated = true;

  WideBlock<Cfg> mantissas;
each_lane:
  for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
    mantissas.lane[i] = narrow<kFactorBits>(row.lane[i], dropped);
    row.lane[i] = for_norm ? shift_left<kWideBits>(mantissas.lane[i], dropped)
                           : pack_factor(mantissas.lane[i], max_of(0, point - dropped));
  }
  if (for_norm) add_moments<Cfg>(moments, mantissas, dropped);
}

template <class Cfg>
Wide add_lanes(Wide total, const WideBlock<Cfg>& row, bool& saturated) {
#pragma HLS INLINE
  constexpr int bits = kWideBits + growth_bits(Cfg::rows + 1);
  Int<bits> sum = total;
each_lane:
  for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
    sum += row.lane[i];
  }
  return saturate<kWideBits, bits>(sum, saturated);
}

// A quarter of the signed sums of each four lanes, which shares a large value out among its
// neighbours. Ties round down, so that none leaves the wide range.
template <class Cfg>
WideBlock<Cfg> hadamard(const WideBlock<Cfg>& row) {
#pragma HLS INLINE
  using Total = Int<kWideBits + 2>;
  WideBlock<Cfg> result;
each_lane:
  for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
    const int first = i & ~3;
    const Total a = row.lane[first], b = row.lane[first + 1];
    const Total c = row.lane[first + 2], d = row.lane[first + 3];
    const Total low = i % 2 == 0 ? Total(a + b) : Total(a - b);
    const Total high = i % 2 == 0 ? Total(c + d) : Total(c - d);
    const Total sum = i % 4 < 2 ? Total(low + high + 1) : Total(low - high + 1);
    result.lane[i] = Wide(sum >> 2);
  }
  return result;
}

// Makes a block of a row, or gathers the `peak_shift` that a later operation will share.
template <class Cfg>
Block<Cfg> narrow_row(const VectorOperation& op, const WideBlock<Cfg>& values,
                      Int<kShiftBits>& peak_shift) {
#pragma HLS INLINE
  using Narrowing = VectorOperation::Narrowing;
  const bool transforms = Cfg::has_hadamard && op.gather == isa::Gather::hadamard;
  const WideBlock<Cfg> row = transforms ? hadamard<Cfg>(values) : values;
  int shift = narrowing_shift(peak_of(row));
  if (Cfg::has_peaks) {
    const int gathered = peak_shift;
    if (op.gather == isa::Gather::peak) peak_shift = max_of(op.first_column ? 0 : gathered, shift);
    if (op.narrowing == Narrowing::shared) shift = gathered;
  }

  const bool folded = Cfg::has_mix && op.narrowing == Narrowing::folded;
  Block<Cfg> block;
  block.exponent = shift - Cfg::fraction_bits - (folded ? kFoldExcess : 0) +
                   (transforms ? kHadamardExponent : 0);
each_lane:
  for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
    block.mantissa[i] = narrow(row.lane[i], shift);
  }
  return block;
}

template <class Cfg>
Block<Cfg> weigh_keys(const VectorOperation& op, const WideBlock<Cfg>& scores,
                      const WideBlock<Cfg>& gains, const Visibility<Cfg>& visible,
                      SoftmaxRow<Cfg>& softmax, Rescale& rescale) {
#pragma HLS INLINE
  if (op.opening == VectorOperation::Opening::row) softmax = empty_softmax_row<Cfg>();
  if (op.opening == VectorOperation::Opening::sum) softmax.sum = 0;
  ValueExponents<Cfg> value_exponents;
each_lane:
  for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
    value_exponents.lane[i] = gains.lane[i];
  }
  return softmax_block(softmax, scores, value_exponents, visible, rescale);
}

template <class Cfg>
Result<Cfg> result_of(const VectorOperation& op, const WideBlock<Cfg>& row,
                      const Block<Cfg>& block) {
#pragma HLS INLINE
  Result<Cfg> result = {row, block.exponent};
each_lane:
  for (int i = 0; i < Cfg::rows; ++i) {
#pragma HLS UNROLL
    if (op.output == VectorOperation::Output::blocks) result.values.lane[i] = block.mantissa[i];
  }
  return result;
}

template <class Cfg>
void run_vectors(const Operation& operation, Stream<WideBlock<Cfg>> (&supplies)[Cfg::engines],
                 Buffers<Cfg>& buffers, Stream<Result<Cfg>> (&results)[Cfg::engines],
                 bool& saturated) {
  using Multiplier = VectorOperation::Multiplier;
  const VectorOperation op = operation.vector;
  const bool reads_wide = op.adds_wide || op.multiplier == Multiplier::wide ||
                          op.multiplier == Multiplier::rotation;

  Operands<Cfg> operands[Cfg::engines];
#pragma HLS ARRAY_PARTITION variable=operands complete
column_operands:
  for (int e = 0; e < Cfg::engines; ++e) {
#pragma HLS UNROLL
    operands[e].gains = op.has_gains ? supplies[e].read() : zero_wide<Cfg>();
    operands[e].offsets = op.has_offsets ? supplies[e].read() : zero_wide<Cfg>();
    operands[e].of_token = zero_wide<Cfg>();
  }

each_token:
  for (int index = 0; index < operation.tokens; ++index) {
#pragma HLS PIPELINE II=1
#pragma HLS LOOP_TRIPCOUNT max=Cfg::token_tile
    // Each beat has its own token. Synthesis cannot see that, since the two columns may differ.
    ATTNFORGE_INDEPENDENT(buffers.wide, index);
    const int token = operation.first_token + index;
    const bool takes_operand = op.addend == VectorOperation::Addend::memory ||
                               (op.masked && index % isa::kMaskQueries == 0);
    Moments moments = op.first_column ? Moments{0, 0} : buffers.moments[token];

  each_engine:
    for (int e = 0; e < Cfg::engines; ++e) {
#pragma HLS UNROLL
      if (takes_operand) operands[e].of_token = supplies[e].read();
      const Visibility<Cfg> visible = visible_keys<Cfg>(op, operands[e].of_token, index);
      WideBlock<Cfg> sums = zero_wide<Cfg>();
      if (op.from_sums) {
        sums = finish_sums<Cfg>(buffers.sums[e][op.sum_column / Cfg::panel_squares][token],
                                op.sum_column, visible, saturated);
      }
      WideBlock<Cfg> stored = zero_wide<Cfg>();
      if (reads_wide) stored = buffers.wide[e][op.wide_source][token];
      SoftmaxRow<Cfg> softmax = buffers.softmax_rows[e][token];
      const Wide total = buffers.totals[e][token];

      const RowOperands of_row = row_operands(op, softmax, total, buffers.norm_rows[token]);
      WideBlock<Cfg> row = run_lanes(op, sums, stored, operands[e], of_row, visible, saturated);

      round_row<Cfg>(op, row, moments, saturated);
      if (Cfg::has_row_totals && op.gather == isa::Gather::sum) {
        const Wide earlier = op.first_column ? Wide(0) : total;
        buffers.totals[e][token] = add_lanes<Cfg>(earlier, row, saturated);
      }
      Block<Cfg> block;
      if (op.narrowing == VectorOperation::Narrowing::softmax) {
        block = weigh_keys(op, row, operands[e].gains, visible, softmax,
                           buffers.rescales[e][op.block_column][token]);
        buffers.softmax_rows[e][token] = softmax;
      } else {
        block = narrow_row<Cfg>(op, row, buffers.peak_shifts[e][token]);
      }

      if (op.to_wide) buffers.wide[e][op.wide_column][token] = row;
      if (op.to_blocks) buffers.blocks[e][op.block_column][token] = block;
      if (op.output != VectorOperation::Output::none) results[e].write(result_of(op, row, block));
    }
    if (Cfg::has_norm && op.gather == isa::Gather::moments) buffers.moments[token] = moments;
  }
}

}  // namespace programmable
}  // namespace attnforge

#endif
