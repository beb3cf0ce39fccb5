// Kernels are real. An op that does not take complex operands is rewritten on their parts before it
// is run or recorded, so graphs and tapes hold real ops, and views between the two kinds.
#pragma once

#include "ops/builder.h"

namespace ndb::build {

inline bool needs_lowering(const Op& op, std::span<const Argument> operands,
                           const Attributes& attributes) {
  if (op.takes_complex) return false;
  for (const Argument& operand : operands) {
    if (is_complex(operand.dtype)) return true;
  }
  return op.elementwise && attributes.has("dtype") && is_complex(attributes.dtype());
}

// As `run` and `run_all`, for an op that needs lowering or whose `out` is complex.
Value lowered(const Op& op, std::span<const Argument> operands, const Attributes& attributes,
              const Value* out = nullptr);
Values lowered_all(const Op& op, std::span<const Argument> operands, const Attributes& attributes);

// Of a complex array, in one pass.
Value complex_conjugate(const Value& x, const Value* out = nullptr);

}  // namespace ndb::build
