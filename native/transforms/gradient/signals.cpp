// The rules for correlation, sliding windows, running extremes, and the draws that have a scale.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

Value correlated(V x, V taps, int64_t start, V like) {
  return op<"correlate">({x, taps}, {{"start", start}, {"count", like.shape.back()}});
}

Value of_signal(const Site& at) {
  V taps = at.operand(1);
  const int64_t start = 1 - taps.shape.back() - at.step.attributes.number("start");
  return correlated(at.g, flip(taps, Dims{-1}), start, at.x());
}

Value of_taps(const Site& at) {
  return correlated(at.x(), at.g, at.step.attributes.number("start"), at.operand(1));
}

Value of_windows(const Site& at) {
  V x = at.x();
  const int axis = normalize_axis(at.axis(), x.rank());
  const Value sources =
      positions_on(at.y.shape[axis], 0, 2, x.device) + iota(at.y.shape.back(), x.device);
  return ungathered(moveaxis(at.g, {-1}, {axis + 1}), x.shape, {sources}, axis);
}

// Each result was taken from the latest element that equals it.
Value of_running_extreme(const Site& at) {
  V x = at.x();
  const int axis = normalize_axis(at.axis(), x.rank());
  const Value records =
      where(equal(x, at.y) | isnan(x), positions_on(x.shape[axis], axis, x.rank(), x.device), 0);
  const Values operands{x, op<"cumulative_max">({records}, {{"axis", axis}})};
  return rules_named("take_along")({at.step, 0, at.g, at.y, &operands}).values;
}

// The draw at a scale of 1, which is the last operand.
Value of_scale(const Site& at) {
  const Value state = to_device(at.x(), at.y.device);
  std::vector<Argument> operands{state, 1.0};
  if (at.position == 2) operands.insert(operands.begin() + 1, at.operand(1));
  return at.g * run(*at.step.rules->op, operands, {{"shape", at.y.shape}, {"dtype", at.y.dtype}});
}

Value of_shape(V /*g*/) {
  fail(NDB_NOT_IMPLEMENTED, "`random_gamma` has no gradient rule for its shape");
}

}  // namespace

void add_signal_rules(RuleTable& t) {
  using enum Kind;
  t.define("correlate", summing, {of_signal, of_taps});
  t.define("sliding_windows", routing, {of_windows});
  t.define("cumulative_max", comparing, {of_running_extreme});
  t.define("cumulative_min", comparing, {of_running_extreme});
  t.define("random_exponential", {kFlat, of_scale});
  t.define("random_gamma", {kFlat, of_shape, of_scale});
}

}  // namespace ndb::gradient
