// Discrete Fourier transforms along one axis.
#include "ops/fourier.h"
#include "ops/rules.h"

namespace ndb {
namespace {

int checked_axis(const Attributes& attributes, const Dims& shape) {
  scaling_of(attributes);
  const int axis = normalize_axis(attributes.number("axis"), shape.size());
  require(shape[axis] > 0, "axis ", axis, " is empty, so there is nothing to transform");
  return axis;
}

void require_complex(DType dtype) {
  if (!is_complex(dtype)) fail(NDB_INVALID_TYPE, "needs a complex array, got ", dtype);
}

// A forward transform also takes floats.
Type fft_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Operand& x = operands[0];
  checked_axis(attributes, x.shape);
  if (attributes.flag("inverse") || !is_float(x.dtype)) require_complex(x.dtype);
  return {complex_dtype(x.dtype), x.shape};
}

Type rfft_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Operand& x = operands[0];
  const int axis = checked_axis(attributes, x.shape);
  if (!is_float(x.dtype)) fail(NDB_INVALID_TYPE, "needs real numbers, got ", x.dtype);
  return {complex_dtype(x.dtype), x.shape.with(axis, x.shape[axis] / 2 + 1)};
}

// It ignores the imaginary parts of the frequencies 0 and length / 2.
Type irfft_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Operand& x = operands[0];
  const int axis = checked_axis(attributes, x.shape);
  require_complex(x.dtype);
  const int64_t length = attributes.number("length");
  require(length > 0 && length / 2 + 1 == x.shape[axis], x.shape[axis],
          " frequencies cannot give a length of ", length);
  return {real_dtype(x.dtype), x.shape.with(axis, length)};
}

// The usual 5 n log2(n). A large prime factor takes two transforms of twice the length.
double fourier_work(const CallTypes& call) {
  const int axis = axis_of(call);
  int64_t rest = std::max(call.shape(0)[axis], call.result[axis]);
  const auto stages = static_cast<double>(std::bit_width(static_cast<uint64_t>(rest - 1)));
  rest >>= std::countr_zero(static_cast<uint64_t>(rest));
  for (const int prime : {3, 5, 7}) {
    while (rest > 1 && rest % prime == 0) rest /= prime;
  }
  const double points = std::min(count_of(call.shape(0)), count_of(call.result));
  return (rest == 1 ? 5 : 20) * stages * points;
}

}  // namespace

std::vector<Op> fourier_ops() {
  const auto transform = [](const char* name, std::string_view attributes, Op::Rule& rule) {
    return Op(name, {1, 1}, attributes, rule, kNoIndices, fourier_work, follow_other_axes,
              {.takes_complex = true});
  };
  return {transform("fft", "axis scaling inverse", fft_rule),
          transform("rfft", "axis scaling", rfft_rule),
          transform("irfft", "axis scaling length", irfft_rule)};
}

}  // namespace ndb
