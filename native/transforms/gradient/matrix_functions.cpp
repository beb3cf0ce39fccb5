// The rule for the matrix exponential.
#include "functions/complex.h"
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

// The derivative at A in the direction G is the corner of the exponential of [[A, G], [0, A]]. That
// is linear in G, whose size is taken out so that it does not decide how often to square.
Value exponential_slope(V g, V /*y*/, V x) {
  const int64_t n = x.shape.back();
  if (n == 0) return g;
  const Value largest = max(abs(stopped(g)), Dims{-2, -1}, true);
  const Value size = where(largest > 0, largest, 1);
  const Value a = adjoint(x);
  const Value upper = concat({a, g / size}, -1);
  const Value block = concat({upper, concat({zeros(x.shape, x), a}, -1)}, -2);
  return along(along(op<"expm">({block}), -2, 0, n), -1, n) * size;
}

}  // namespace

void add_matrix_function_rules(RuleTable& t) {
  t.define("expm", Kind::summing, {exponential_slope});
}

}  // namespace ndb::gradient
