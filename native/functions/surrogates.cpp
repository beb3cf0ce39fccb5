// For formulas that have the right values but not the right slopes. A `where` that guards a special
// value is the usual cause: it cuts the gradient of the other branch.
#include "functions/complex.h"
#include "functions/table.h"

namespace ndb::functions {

Value with_rule(const Value& result, const char* rule) {
  return is_differentiated(result) ? result.recorder->ask(NDB_ASK_RULE, result, rule) : result;
}

Value stopped(const Value& x) {
  return is_differentiated(x) ? x.recorder->ask(NDB_ASK_CONSTANT, x, "") : x;
}

Value with_gradient_of(const Value& value, const Value& surrogate) {
  if (is_complex(value.dtype))
    return from_pairs(with_gradient_of(to_pairs(value), to_pairs(as(surrogate, value.dtype))));
  return with_rule(where(true, value, surrogate), "surrogate");
}

Value flat_where(const Value& condition, const Value& value) {
  return with_gradient_of(value, where(condition, 0, value));
}

Value slope_between(const Value& before, const Value& after) {
  const Value has_before = isfinite(before);
  const Value has_after = isfinite(after);
  const Value one = where(has_before, before, where(has_after, after, 0));
  return where(has_before & has_after, before * 0.5 + after * 0.5, one);
}

namespace {

Value stop_gradient(const Value& x) { return copy(stopped(x)); }

Value mask(const Argument& condition, const Argument& x1, const Argument& x2) {
  const Value chosen = where(condition, x1, x2);
  return is_complex(chosen.dtype) ? chosen : with_rule(chosen, "mask");
}

}  // namespace

void add_surrogates(Table& table) {
  table.add<stop_gradient>("internal.stop_gradient(x, /) -> same",
                           "A copy, which every gradient treats as a constant.");
  table.add<mask>(
      "internal.mask(condition, x1, x2, /)",
      "A `where` that is not there to hide NaN, so a gradient need not search for any.");
}

}  // namespace ndb::functions
