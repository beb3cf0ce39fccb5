// Random draws. Each is a pure function of a generator's state, its first operand, and of its
// parameters, which broadcast to `shape` or, without that, to each other.
#include <limits>

#include "ops/draws.h"
#include "ops/rules.h"

namespace ndb {
namespace {

void check_state(const Operand& state) {
  require(state.dtype == DType::uint64 && state.shape == Dims{2},
          "a generator's state is two uint64 values, not ", Type{state.dtype, state.shape});
}

Dims drawn_shape(const Attributes& attributes, std::span<const Operand> operands) {
  check_state(operands[0]);
  Dims shape;
  for (const Operand& parameter : operands.subspan(1))
    shape = broadcast_shapes(shape, parameter.shape);
  if (!attributes.has("shape")) return shape;
  const Dims& wanted = attributes.list("shape");
  check_shape(wanted);
  require(broadcasts_to(shape, wanted), "parameters of shape ", shape,
          " do not broadcast to the size ", wanted);
  return wanted;
}

Type float_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const DType common = common_dtype(operands.subspan(1));
  DType dtype = is_float(common) ? common : DType::float64;
  if (attributes.has("dtype")) dtype = attributes.dtype();
  if (!is_float(dtype)) fail(NDB_INVALID_TYPE, "the dtype must be a float, not ", dtype);
  return {read_all_as(operands.subspan(1), dtype), drawn_shape(attributes, operands)};
}

// For a draw that is made in float64, and then rounded.
Type wide_rule(const Op& op, const Attributes& attributes, std::span<Operand> operands) {
  const Type type = float_rule(op, attributes, operands);
  read_all_as(operands.subspan(1), DType::float64);
  return type;
}

template <DType Result>
Type counting_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  read_all_as(operands.subspan(1), DType::float64);
  return {Result, drawn_shape(attributes, operands)};
}

// The bounds are widened, not converted, so that the kernel sees those that do not fit.
Type integers_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const DType dtype = attributes.dtype();
  if (is_float(dtype)) fail(NDB_INVALID_TYPE, "the dtype must be an integer, not ", dtype);
  for (Operand& bound : operands.subspan(1)) {
    if (is_float(bound.dtype))
      fail(NDB_INVALID_TYPE, "the bounds must be integers, not ", bound.dtype);
    bound.read_as = bound.dtype == DType::uint64 ? DType::uint64 : DType::int64;
  }
  return {dtype, drawn_shape(attributes, operands)};
}

Type permutation_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  check_state(operands[0]);
  return {DType::int64, {attributes.number("count")}};
}

std::string uniform_needs(const Call& /*call*/) {
  return "low must not exceed high, and high - low must be finite";
}
std::string scale_needs(const Call& /*call*/) { return "the scale must not be negative or NaN"; }
std::string bernoulli_needs(const Call& /*call*/) { return "p must be from 0 to 1"; }
std::string poisson_needs(const Call& /*call*/) { return "lam must be from 0 to 2^62"; }
std::string gamma_needs(const Call& /*call*/) {
  return "the shape and the scale must not be negative or NaN";
}
std::string beta_needs(const Call& /*call*/) { return "a and b must be finite and above 0"; }
std::string student_needs(const Call& /*call*/) { return "df must be above 0"; }
std::string binomial_needs(const Call& /*call*/) {
  return "n must be a whole number from 0 to 2^53 - 1, and p from 0 to 1";
}
std::string integers_needs(const Call& call) {
  return join("low must be ", call.attributes.flag("endpoint") ? "at most" : "below",
              " high, and the range must lie within that of ", call.output.dtype);
}

}  // namespace

random::IntegerBounds integer_bounds(const Call& call) {
  random::IntegerBounds bounds{call.inputs[1].dtype == DType::int64,
                               call.inputs[2].dtype == DType::int64,
                               call.attributes.flag("endpoint"), 0, 0};
  with_element_type(call.output.dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      bounds.largest = std::numeric_limits<T>::max();
      bounds.smallest = std::is_signed_v<T> ? static_cast<int64_t>(~bounds.largest) : 0;
    }
  });
  return bounds;
}

std::vector<Op> random_ops() {
  const auto draw = [](const char* name, int parameters, std::string_view attributes,
                       Op::Rule& rule, decltype(Op::requirement) requirement) {
    return Op(name, {1 + parameters, 1 + parameters}, attributes, rule, kNoIndices, one_pass,
              mixes_samples,
              {.requirement = requirement, .refuses_values = parameters > 0, .takes_state = true});
  };
  return {
      draw("random_uniform", 2, "shape dtype", float_rule, uniform_needs),
      draw("random_normal", 2, "shape dtype", float_rule, scale_needs),
      draw("random_bernoulli", 1, "shape", counting_rule<DType::boolean>, bernoulli_needs),
      draw("random_poisson", 1, "shape", counting_rule<DType::int64>, poisson_needs),
      draw("random_integers", 2, "shape dtype endpoint", integers_rule, integers_needs),
      draw("random_permutation", 0, "count", permutation_rule, nullptr),
      draw("random_exponential", 1, "shape dtype", wide_rule, scale_needs),
      draw("random_gamma", 2, "shape dtype", wide_rule, gamma_needs),
      draw("random_beta", 2, "shape dtype", wide_rule, beta_needs),
      draw("random_student", 1, "shape dtype", wide_rule, student_needs),
      draw("random_binomial", 2, "shape", counting_rule<DType::int64>, binomial_needs),
  };
}

}  // namespace ndb
