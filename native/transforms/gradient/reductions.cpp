// The rules for ops that combine the elements along some axes.
#include "transforms/gradient/rules.h"

namespace ndb::gradient {
namespace {

// With the reduced axes back, at length 1.
Value kept(V reduced, const Site& at) {
  Dims shape = at.x().shape;
  for (const int64_t axis : normalize_axes(at.list("axes"), shape.size())) shape[axis] = 1;
  return reshape(reduced, shape);
}

Value spread(V g, const Site& at) { return broadcast_to(kept(g, at), at.x().shape); }

int64_t terms(const Site& at) { return at.x().count() / at.y.count(); }

Value of_extreme(const Site& at) {
  const Value chosen = equal(at.x(), kept(at.y, at)) | isnan(at.x());
  const Value ties = cast(sum(chosen, at.list("axes"), {}, true), at.g.dtype);
  return where(chosen, kept(at.g, at) / ties, 0);
}

// Moved towards the end of an axis.
Value shifted(V x, int64_t axis, int64_t distance, int fill) {
  return padded(x, axis, distance, -distance, fill);
}

Value products_before(V rows) {
  return op<"cumulative_prod">({shifted(rows, 1, 1, 1)}, {{"axis", 1}});
}

// The product of the other elements. Dividing `y` would fail at a zero.
Value of_prod(const Site& at) {
  const Dims& axes = at.list("axes");
  const Dims last = axis_range(-axes.size(), axes.size());
  const Value moved = moveaxis(at.x(), axes, last);
  const Value rows = reshape(moved, {at.y.count(), -1});
  const Value before = products_before(rows);
  const Value others = before * flip(products_before(flip(rows, Dims{1})), Dims{1});
  return kept(at.g, at) * moveaxis(reshape(others, moved.shape), last, axes);
}

Value of_cumulative_sum(const Site& at) {
  const Dims& axis = at.list("axis");
  return flip(op<"cumulative_sum">({flip(at.g, axis)}, {{"axis", axis}}), axis);
}

// Solves s[i] = g[i] + x[i + 1] * s[i + 1] by doubling its reach, and so divides by nothing.
Value of_cumulative_prod(const Site& at) {
  const int axis = normalize_axis(at.axis(), at.y.rank());
  Value sums = at.g;
  Value factors = shifted(at.x(), axis, -1, 0);
  for (int64_t reach = 1; reach < at.y.shape[axis]; reach *= 2) {
    sums = sums + factors * shifted(sums, axis, -reach, 0);
    factors = factors * shifted(factors, axis, -reach, 0);
  }
  return shifted(at.y, axis, 1, 1) * sums;
}

Value freedom(const Site& at) {
  const Value left = terms(at) - at.operand(1);
  return where(left > 0, left, kNaN);
}

Value of_variance(const Site& at) {
  // An infinity comes from a root, which has its minimum there.
  const Value g = where(equal(at.y, 0) & op<"isinf">({at.g}), 0, at.g);
  const Value scale = kept(g * 2 / freedom(at), at);
  return (at.x() - kept(mean(at.x(), at.list("axes")), at)) * scale;
}

Value of_norm(const Site& at) {
  return at.x() / kept(where(equal(at.y, 0), 1, at.y), at) * kept(at.g, at);
}

Value line_sums(V x, const Site& at) { return sum(x, at.list("axis"), {}, true); }
Value of_softmax(const Site& at) { return at.y * (at.g - line_sums(at.g * at.y, at)); }
Value of_log_softmax(const Site& at) { return at.g - op<"exp">({at.y}) * line_sums(at.g, at); }

Value row_means(V x) { return mean(x, Dims{-1}, {}, true); }

// The rows with mean 0 and variance 1, and the factor that it took.
struct Standardized {
  Standardized(V x, V eps)
      : scale(op<"rsqrt">({op<"variance">({x, 0}, {{"axes", -1}, {"keepdims", 1}}) + eps})),
        rows((x - row_means(x)) * scale) {}
  Value scale, rows;
};

Value of_layer_norm(V given, V /*y*/, V x, V weight, V /*bias*/, V eps) {
  const auto [scale, rows] = Standardized(x, eps);
  const Value g = given * weight;
  const Value centered = g - row_means(g);
  return (centered - rows * row_means(g * rows)) * scale;
}

Value of_gain(V g, V /*y*/, V x, V /*weight*/, V /*bias*/, V eps) {
  return g * Standardized(x, eps).rows;
}

Value of_epsilon(V g, V /*y*/, V x, V weight, V /*bias*/, V eps) {
  const auto [scale, rows] = Standardized(x, eps);
  return g * weight * rows * (scale * scale * -0.5);
}

}  // namespace

void add_reduction_rules(RuleTable& t) {
  using enum Kind;
  t.define("sum", routing, {[](const Site& at) { return spread(at.g, at); }});
  t.define("mean", routing, {[](const Site& at) { return spread(at.g / terms(at), at); }});
  t.define("max", comparing, {of_extreme});
  t.define("min", comparing, {of_extreme});
  t.define("prod", {of_prod});
  t.define("norm", {of_norm});
  t.define("variance", {of_variance, [](const Site& at) { return at.g * at.y / freedom(at); }});
  t.define("cumulative_sum", routing, {of_cumulative_sum});
  t.define("cumulative_prod", summing, {of_cumulative_prod});
  t.define("softmax", {of_softmax});
  t.define("log_softmax", {of_log_softmax});
  t.define("layer_norm", {of_layer_norm, of_gain, [](V g) { return g; }, of_epsilon});
}

}  // namespace ndb::gradient
