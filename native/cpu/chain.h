// What the ways of running a chain share.
#pragma once

#include "core/small_vector.h"
#include "cpu/kernels.h"
#include "ops/backend.h"

namespace ndb::cpu {

// Elements in a block when nothing is buffered, so that only sharing the work limits it.
constexpr int64_t kOpenBlock = 8192;

// An output this large would not stay in cache, so it is written past it and never read first.
constexpr int64_t kStreamedBytes = int64_t{24} << 20;

// The most elements in a small chain, and the room for its values, which should stay in L1.
constexpr int64_t kSmallCount = 4096;
constexpr int64_t kSmallBytes = 16384;
constexpr size_t kMostSmallValues = 128;

inline DType dtype_of(const Chain& chain, int value) {
  const int inputs = static_cast<int>(chain.inputs.size());
  return value < inputs ? chain.inputs[value].dtype : chain.links[value - inputs].dtype;
}

// `first` and `last` are the dtypes of those operands.
inline MapKernel kernel_for(const Kernels& table, const Op& op, DType first, DType last,
                            DType result) {
  if (op.formula == Op::kNoFormula) return table.casts[index_of(last)][index_of(result)];
  const FormulaKernels& formula = table.formulas[op.formula];
  if (op.typing == Typing::comparison && first != last)
    return last == DType::uint64 ? formula.signed_with_unsigned : formula.unsigned_with_signed;
  return formula.by_dtype[index_of(last)];
}

inline MapKernel kernel_for(const Kernels& table, const Chain& chain, const Link& link) {
  return kernel_for(table, *link.op, dtype_of(chain, link.operands[0]),
                    dtype_of(chain, link.operands[link.op->fewest_operands - 1]), link.dtype);
}

inline bool only_copies(const Chain& chain) {
  return chain.links.size() == 1 && chain.links[0].op->formula == Op::kNoFormula &&
         chain.inputs[0].dtype == chain.output.dtype;
}

// Roughly in additions.
inline int64_t work_per_element(const Chain& chain) {
  int64_t work = 0;
  for (const Link& link : chain.links) work += link.op->additions;
  return work;
}

template <class T>
using PerValue = SmallVector<T, 64>;

// Each link takes a buffer that no later link reads.
struct LinkBuffers {
  explicit LinkBuffers(const Chain& chain);

  PerValue<int> of_link;
  int64_t count = 0;
};

// Runs a chain that needs no plan. For any other it does nothing, and gives false.
bool run_directly(const Chain& chain);

// Null unless the chain can be a single block.
std::unique_ptr<PreparedKernel> prepare_small_chain(const Chain& chain);

}  // namespace ndb::cpu
