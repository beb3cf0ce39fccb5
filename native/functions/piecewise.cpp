// Functions of each element that choose between cases.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

Value first_that_holds(const Values& conditions, const Values& choices, const Argument& otherwise) {
  require(!conditions.empty() && conditions.size() == choices.size(),
          "needs one or more conditions, and a choice for each; got ", conditions.size(), " and ",
          choices.size());
  DType dtype = choices[0].dtype;
  for (const Value& each : choices) dtype = promote(dtype, each.dtype);
  Value result = where(true, otherwise, Argument(Scalar(false), dtype));
  for (size_t at = conditions.size(); at-- > 0;) {
    if (conditions[at].dtype != DType::boolean)
      fail(NDB_INVALID_TYPE, "the conditions must be bool, got ", conditions[at].dtype);
    result = where(conditions[at], choices[at], result);
  }
  return result;
}

}  // namespace

void add_piecewise(Table& table) {
  table.add_op("fmax", "The larger of the two. A number wins over NaN.");
  table.add_op("fmin", "The smaller of the two. A number wins over NaN.");
  table.add_op("heaviside",
               "0 where `x1` is negative, `x2` where it is 0, and 1 where it is positive.");
  table.add<first_that_holds>(
      "select(conditions, choices, otherwise=0)",
      "For each element, the choice of the first condition that holds, or else `otherwise`.");
}

}  // namespace ndb::functions
