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
  if (!op.elementwise || !attributes.has("dtype")) return false;
  const Dims& dtype = attributes.list("dtype");  // the op's rule refuses a malformed one
  return dtype.size() == 1 && (dtype[0] == NDB_COMPLEX64 || dtype[0] == NDB_COMPLEX128);
}

// As `run` and `run_all`, for an op that needs lowering or whose `out` is complex.
Value lowered(const Op& op, std::span<const Argument> operands, const Attributes& attributes,
              const Value* out = nullptr);
Values lowered_all(const Op& op, std::span<const Argument> operands, const Attributes& attributes);

// Of a complex array, in one pass.
Value complex_conjugate(const Value& x, const Value* out = nullptr);

// What a program on the host may run for `add`, `subtract` or `multiply` of two arrays of one
// complex dtype. It is not in the table. For any other op it is null.
const Op* on_whole_operands(const Op& op);

// The sum of the products of two complex arrays' elements in one pass, if their layouts allow it.
std::optional<Value> dot_on_host(const Argument& a, const Argument& b, bool conjugates_first);

}  // namespace ndb::build
