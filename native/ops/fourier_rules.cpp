// Discrete Fourier transforms along one axis.
#include "ops/rules.h"

namespace ndb {
namespace {

Type fourier_rule(const Op& /*op*/, const Attributes& /*attributes*/, std::span<Operand> operands) {
  return {operands[0].dtype, operands[0].shape};
}

}  // namespace

std::vector<Op> fourier_ops() {
  const auto transform = [](const char* name) {
    return Op(name, {1, 1}, "axis", fourier_rule, kNoIndices, one_pass, follow_other_axes,
              {.takes_complex = true});
  };
  return {transform("fft"), transform("rfft"), transform("irfft")};
}

}  // namespace ndb
