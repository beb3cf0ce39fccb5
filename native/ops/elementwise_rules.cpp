// Ops whose result at each position depends only on the operands at that position.
#include "ops/formulas.h"
#include "ops/rules.h"

namespace ndb {
namespace {

// For each operand of a special function.
constexpr int kSpecialAdditions = 16;

[[noreturn]] void refuse(DType dtype) {
  fail(NDB_INVALID_TYPE, "not defined for ", dtype, " operands");
}

DType working_dtype(Typing typing, DType common) {
  const DType counted = common == DType::boolean ? DType::int8 : common;
  switch (typing) {
    case Typing::numeric:
      if (common == DType::boolean) refuse(common);
      return common;
    case Typing::counting:
      return counted;
    case Typing::floating:
    case Typing::predicate:
      return as_float(common);
    case Typing::quotient:
      return is_float(common) ? common : DType::float64;
    case Typing::bitwise:
    case Typing::shift:
      if (is_float(common)) refuse(common);
      return typing == Typing::shift ? counted : common;
    case Typing::logical:
      return DType::boolean;
    default:
      return common;
  }
}

// Promotion would refuse `uint8 < -1`, and would round int64 against uint64 through float64.
void widen_integer_comparison(std::span<Operand> operands) {
  if (is_float(operands[0].dtype) || is_float(operands[1].dtype)) return;
  const auto unfit = [](const Operand& operand) {
    return is_float(operand.read_as) || (operand.plain && !operand.plain->fits(operand.read_as));
  };
  if (std::ranges::none_of(operands, unfit)) return;
  int huge = 0;
  for (Operand& operand : operands) {
    operand.read_as = operand.dtype == DType::uint64 ? DType::uint64 : DType::int64;
    if (operand.plain != nullptr && !operand.plain->fits(operand.read_as)) ++huge;
  }
  if (huge == 2) fail(NDB_OVERFLOW, "neither integer fits in 64 bits");
  if (huge == 1) read_all_as(operands, DType::float64);
}

Type formula_rule(const Op& op, const Attributes& /*attributes*/, std::span<Operand> operands) {
  const std::span<Operand> values = operands.subspan(op.typing == Typing::selection ? 1 : 0);
  if (op.typing == Typing::selection) operands[0].read_as = DType::boolean;
  Type result{read_all_as(values, working_dtype(op.typing, common_dtype(values))),
              operands[0].shape};
  if (op.typing == Typing::comparison) widen_integer_comparison(operands);
  if (op.typing == Typing::comparison || op.typing == Typing::predicate)
    result.dtype = DType::boolean;
  for (const Operand& operand : operands.subspan(1)) {
    if (!operand.shape.empty() && operand.shape != result.shape) {
      result.shape = broadcast_shapes(result.shape, operand.shape);
    }
  }
  return result;
}

Type cast_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  if (operands[0].plain != nullptr) operands[0].read_as = attributes.dtype();
  return {attributes.dtype(), operands[0].shape};
}

// A row-major copy.
Type copy_rule(const Op& /*op*/, const Attributes& /*attributes*/, std::span<Operand> operands) {
  return {operands[0].dtype, operands[0].shape};
}

}  // namespace

std::vector<Op> elementwise_ops() {
  std::vector<Op> ops;
  const auto add = [&](const char* name, int arity, std::string_view attributes, Op::Rule& rule,
                       OpTraits traits) {
    traits.elementwise = true;
    ops.emplace_back(name, std::pair(arity, arity), attributes, rule, kNoIndices, one_pass,
                     follow_broadcast, traits);
  };
  add("cast", 1, "dtype", cast_rule, {.layout = Layout::like_operands});
  for_each_formula(kFormulas, [&]<class F>(int position, F) {
    add(F::name, F::kArity, "", formula_rule,
        {.layout = Layout::like_operands,
         .formula = position,
         .typing = F::kTyping,
         .additions = position >= count_of(kElementaryFormulas) ? kSpecialAdditions * F::kArity
                      : is_costly(F::kTyping)                   ? 4
                                                                : 1,
         .keeps_floats = F::kOnFloats && !F::kGivesBool && F::kTyping != Typing::selection,
         .refuses_values = requires { F::refusal; }});
  });
  add("copy", 1, "", copy_rule, {});
  return ops;
}

}  // namespace ndb
