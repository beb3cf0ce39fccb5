#include "transforms/gradient/nans.h"

#include <cmath>

#include "functions/complex.h"

namespace ndb::gradient {
namespace {

// Whether it is known to be. A sum that overflows costs only needless work.
bool is_finite(V x) {
  if (is_complex(x.dtype) && !x.traced()) return is_finite(to_pairs(x));
  return !x.traced() && is_number(x.rank() == 0 ? x : sum(x, {}),
                                  [](double total) { return std::isfinite(total); });
}

Value finite_part(V x) { return is_finite(x) ? x : where(isfinite(x), x, 0); }

bool only_scales(const Step& step, int position) {
  if (!step.is("multiply") && (position != 0 || !step.is("divide"))) return false;
  return is_number(step.operand(1 - position),
                   [](double by) { return by != 0 && std::isfinite(by); });
}

}  // namespace

FiniteArguments::FiniteArguments(const Step& step, V gradient)
    // Those that are used must still show.
    : g(is_finite(step.result())
            ? gradient
            : where(isfinite(step.result()) | equal(gradient, 0), gradient, kNaN)),
      y(finite_part(step.result())) {
  for (const Node* operand : step.operands) operands.push_back(finite_part(operand->value));
}

Value cleared(Usage& usage, const Site& at, V share) {
  const Step& step = at.step;
  // The rules for two vectors only multiply.
  const Rules& rules =
      at.y.rank() == 0 && step.is("matmul") ? rules_named("multiply") : *step.rules;
  if (rules.is_linear() || rules.is_summing() || (at.position == 1 && step.is("normalize")))
    return share;
  Use use = Use::none;
  for (const Node* result : step.results) use = std::min(use, usage.of(result));
  const bool has_pole = at.position == rules.pole_position;
  const bool may_be_needless =
      use == Use::partial || rules.kind == Kind::unbounded || (has_pole && use == Use::outweighed);
  if (!may_be_needless || only_scales(step, at.position) || is_finite(share)) return share;
  if (rules.op->formula == Op::kNoFormula) {
    Value needless = isnan(share);
    for (V g : at.gradients) {
      if (!is_inexact(g.dtype)) continue;
      const Share needed = passed_back(step, at.position, cast(not_equal(g, 0), g.dtype));
      needless = needless & equal(needed.values, 0);
    }
    return where(needless, 0, share);
  }
  // True for 0 and the infinities. An infinite slope meets a slope of 0 at an extremum, as in
  // sqrt(x * x), and there 0 lies between the two one-sided slopes.
  Value needless = equal(at.g + at.g, at.g);
  if (const Value* factor = step.constant_factor(at.position))
    needless = needless | equal(*factor, 0);
  if (const std::optional<Value> at_pole = has_pole ? rules.pole(step) : std::nullopt)
    needless = needless & (use == Use::whole ? ~*at_pole : ~*at_pole | usage.unused(step));
  return where(isnan(share) & needless, 0, share);
}

}  // namespace ndb::gradient
