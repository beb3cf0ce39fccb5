#include "cpu/lowering.h"

#include "ops/builder.h"

namespace ndb::cpu {
namespace {

using build::entry;

// Levels of `&`, `|` and `~` in a condition. More make so many choices that bools are faster.
constexpr int kDeepestCondition = 2;

class Lowerer {
 public:
  explicit Lowerer(const Nest& nest) : nest_{nest.shape, {}} {
    std::vector<int> numbers;
    for (Nest::Value value : nest.values) {
      for (size_t at = 0; at < value.read().size(); ++at)
        value.operands[at] = numbers[value.operands[at]];
      if (is_float(value.dtype) && value.op != nullptr && value.reduced == 0) lower(value);
      numbers.push_back(append(value));
    }
    for (Nest::Value& value : nest_.values) {
      if (value.next >= 0) value.next = numbers[value.next];
    }
  }

  Nest nest() && { return std::move(nest_); }

 private:
  int append(const Nest::Value& value) {
    nest_.values.push_back(value);
    return static_cast<int>(nest_.values.size()) - 1;
  }

  int number(double value, DType dtype) {
    return append({.op = nullptr,
                   .dtype = dtype,
                   .strides = Dims::filled(nest_.shape.size(), 0),
                   .number = value});
  }

  static Nest::Value like(const Nest::Value& value, const Op& op,
                          std::array<int, kMaxArity> operands) {
    return {&op, value.dtype, value.axes, 0, operands};
  }

  void lower(Nest::Value& value) {
    const auto [a, b, c, d] = value.operands;
    const auto become = [&](const Op& op, std::array<int, kMaxArity> operands) {
      value.op = &op;
      value.operands = operands;
    };
    if (is(value, "clip")) {
      become(entry<"minimum">(), {append(like(value, entry<"maximum">(), {a, b})), c});
    } else if (is(value, "reciprocal")) {
      become(entry<"divide">(), {number(1, value.dtype), a});
    } else if (is(value, "divide") && has_exact_inverse(nest_.values[b].number)) {
      become(entry<"multiply">(), {a, number(1 / nest_.values[b].number, value.dtype)});
    } else if (value.op == &cast_op() && compares(a, value.dtype, kDeepestCondition)) {
      become(entry<"where">(), choice(value, a, number(1, value.dtype), number(0, value.dtype)));
    } else if (is(value, "where") && !needs_nan(nest_, a, c) &&
               compares(a, value.dtype, kDeepestCondition)) {
      value.operands = choice(value, a, b, c);
    }
  }

  static bool has_exact_inverse(double divisor) {
    int exponent = 0;
    return std::abs(std::frexp(divisor, &exponent)) == 0.5 && std::abs(exponent) < 100;
  }

  // Whether it is logic on comparisons of this dtype.
  bool compares(int condition, DType dtype, int depth) const {
    const Nest::Value& test = nest_.values[condition];
    if (test.op == nullptr || test.dtype != DType::boolean) return false;
    if (test.op->typing == Typing::comparison || is(test, "isnan"))
      return nest_.values[test.operands[0]].dtype == dtype;
    return depth > 0 &&
           (is(test, "bitwise_and") || is(test, "bitwise_or") || is(test, "bitwise_invert")) &&
           std::ranges::all_of(test.read(),
                               [&](int each) { return compares(each, dtype, depth - 1); });
  }

  // The operands of a `where` on one comparison that gives the same, through other such choices.
  std::array<int, kMaxArity> choice(const Nest::Value& value, int condition, int x, int y) {
    const Nest::Value test = nest_.values[condition];
    const auto [a, b, c, d] = test.operands;
    if (is(test, "isnan")) return {append(like(test, entry<"not_equal">(), {a, a})), x, y};
    if (test.op->typing == Typing::comparison) return {condition, x, y};
    if (is(test, "bitwise_invert")) return choice(value, a, y, x);
    const int inner = append(like(value, entry<"where">(), choice(value, b, x, y)));
    return is(test, "bitwise_and") ? choice(value, a, inner, y) : choice(value, a, x, inner);
  }

  Nest nest_;
};

}  // namespace

Nest lowered(const Nest& nest) { return Lowerer(nest).nest(); }

bool needs_nan(const Nest& nest, int condition, int x) {
  const auto tests = [&](int value) {
    return is(nest.values[value], "isnan") && nest.values[value].operands[0] == x;
  };
  const Nest::Value& both = nest.values[condition];
  return tests(condition) || (is(both, "bitwise_and") && std::ranges::any_of(both.read(), tests));
}

}  // namespace ndb::cpu
