// Functions of each element that choose between cases.
#include "functions/functions.h"
#include "functions/table.h"
#include "ops/rules.h"

namespace ndb::functions {
namespace {

// The dtype that arithmetic on the two would have, which must be real.
DType real_common_dtype(const Argument& x1, const Argument& x2) {
  const DType dtype = common_dtype(std::array{x1.operand(), x2.operand()});
  if (is_complex(dtype)) refuse_complex(dtype);
  return dtype;
}

Value array_of(const Argument& x, DType dtype) {
  return x.plain ? cast(x, dtype) : as(as_array(x), dtype);
}

template <OpName kName>
Value extreme_number(const Argument& x1, const Argument& x2) {
  return fused(array_of(x1, real_common_dtype(x1, x2)), {x2}, [&](const Value& each) {
    const Value first = where(equal(each, each), each, x2);
    const Value extreme = op<kName>({first, x2});
    return where(equal(extreme, extreme), extreme, first);
  });
}

Value heaviside(const Argument& x1, const Argument& x2) {
  const DType dtype = as_float(real_common_dtype(x1, x2));
  return fused(array_of(x1, dtype), {x2}, [&](const Value& each) {
    const Value step = op<"maximum">({op<"sign">({each}), 0});
    return where(equal(each, 0), x2, step);
  });
}

// A step of Newton's method restores the digits that the logarithm loses.
Value cbrt(const Value& x) {
  if (is_complex(x.dtype)) refuse_complex(x.dtype);
  Value roots = fused(as(x, as_float(x.dtype)), {}, [](const Value& each) {
    const Value size = abs(each);
    const Value rough = op<"exp">({op<"log">({size}) * (1.0 / 3)});
    const Value root = rough + (size / (rough * rough) - rough) * (1.0 / 3);
    return op<"copysign">({where(equal(root, root), root, size), each});
  });
  if (!is_differentiated(roots)) return roots;
  const Value is_zero = equal(x, 0);
  const Value steep = x * as(where(is_zero, kInfinity, 0), x.dtype);
  return with_gradient_of(roots, where(is_zero, steep, roots));
}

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
  table.add<extreme_number<"maximum">>("fmax(x1, x2, /)",
                                       "The larger of the two. A number wins over NaN.");
  table.add<extreme_number<"minimum">>("fmin(x1, x2, /)",
                                       "The smaller of the two. A number wins over NaN.");
  table.add<heaviside>("heaviside(x1, x2, /)",
                       "0 where `x1` is negative, `x2` where it is 0, and 1 where it is positive.");
  table.add<cbrt>("cbrt(x, /)", "The real cube root.");
  table.add<first_that_holds>(
      "select(conditions, choices, otherwise=0)",
      "For each element, the choice of the first condition that holds, or else `otherwise`.");
}

}  // namespace ndb::functions
