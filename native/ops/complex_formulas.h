// Elementwise functions of complex numbers, as real ops on their parts.
#pragma once

#include "ops/builder.h"

namespace ndb::build {

// Both have one float dtype, and they broadcast together. A condition is a `re` of bool.
struct Parts {
  Value re, im;
};

struct ComplexFormula {
  static constexpr int kMostOperands = 3;
  enum class Gives : uint8_t { complex, real, boolean };

  std::string_view name;  // usually that of an op
  Value (*apply)(const Parts* operands);
  Gives gives = Gives::complex;
  bool treats_parts_alike = false;  // so the real op can take both at once

  DType result_dtype(DType operands) const {
    return gives == Gives::complex ? operands
           : gives == Gives::real  ? real_dtype(operands)
                                   : DType::boolean;
  }
};

std::span<const ComplexFormula> complex_formulas();
// Null if there is none.
const ComplexFormula* formula_named(std::string_view name);

// Applies a formula to operands that it reads as `dtype`, which is complex. `op` gives the result
// its layout. The result is written to `out` only if this returns that array.
Value run_formula(const ComplexFormula& formula, const Op& op, std::span<const Argument> operands,
                  DType dtype, const Value* out);

// Refuses a result that cannot be written to `out`.
void check_writable(const Type& result, const Value& out);

}  // namespace ndb::build
