// Integrals and derivatives of sampled functions.
#include "functions/complex.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

// A vector, shaped to broadcast along an axis of `like`.
Value lying_along(const Value& vector, int axis, const Value& like) {
  return with_trailing_axes(vector, like.rank() - 1 - axis);
}

Value trapezoid(const Value& y, const Value* x, const Argument& dx, int64_t given_axis) {
  const int axis = normalize_axis(given_axis, y.rank());
  const Value earlier = along(y, axis, 0, -1);
  const auto area = [&](const Argument& widths) {
    return reduced<"sum">(along(y, axis, 1), {earlier, widths}, {axis}, false,
                          [&](const Value& later) { return widths * (later + earlier) * 0.5; });
  };
  if (x == nullptr) return area(dx);
  if (x->rank() == 1) return area(lying_along(differences(*x, 0), axis, y));
  return area(differences(*x, normalize_axis(given_axis, x->rank())));
}

// Differences of samples along one axis.
class Derivative {
 public:
  // `spacing` is a number, or the samples' coordinates.
  Derivative(const Value& f, int axis, const Value& spacing) : f_(f), axis_(axis) {
    if (is_complex(spacing.dtype)) refuse_complex(spacing.dtype);
    require(spacing.rank() == 0 || spacing.shape == Dims{f.shape[axis]},
            "a spacing must be a number, or the ", f.shape[axis], " coordinates along axis ", axis,
            "; got shape ", spacing.shape);
    widths_ =
        spacing.rank() == 0 ? spacing : lying_along(differences(as_floats(spacing), 0), axis, f);
    widths_ = to_device(as(widths_, real_dtype(f.dtype)), f.device);
  }

  Value operator()(int64_t edge_order) const {
    const int64_t last = f_.shape[axis_] - 2;
    const Value first_end = edge_order == 1 ? slope(0) : end(0, 1);
    const Value inner = inside();
    return concat({first_end, inner, edge_order == 1 ? slope(last) : end(last, last - 1)}, axis_);
  }

 private:
  // Of `count` intervals from `first` on.
  Value widths(int64_t first, int64_t count = 1) const {
    return widths_.rank() == 0 ? widths_ : along(widths_, 0, first, first + count);
  }

  Value samples(int64_t first, int64_t count = 1) const {
    return along(f_, axis_, first, first + count);
  }

  Value quotient(const Value& later, const Value& earlier, const Value& width) const {
    return fused(later, {earlier, width},
                 [&](const Value& each) { return (each - earlier) / width; });
  }

  Value slope(int64_t first, int64_t count = 1) const {
    return quotient(samples(first + 1, count), samples(first, count), widths(first, count));
  }

  // The slope of the parabola through the last two intervals.
  Value end(int64_t outer, int64_t inner) const {
    const Value near = slope(outer);
    const Value share = widths(outer) / (widths(outer) + widths(inner));
    return near + (near - slope(inner)) * share;
  }

  Value central() const {
    const int64_t count = f_.shape[axis_] - 2;
    return quotient(samples(2, count), samples(0, count), widths(0) * 2);
  }

  // The slopes on both sides, each weighted by the other's width.
  Value weighted() const {
    const int64_t count = f_.shape[axis_] - 2;
    const Value slopes = slope(0, count + 1);
    const Value left = widths(0, count);
    const Value right = widths(1, count);
    const Value total = left + right;
    const Value from_right = along(slopes, axis_, 1) * left;
    return fused(along(slopes, axis_, 0, -1), {right, from_right, total},
                 [&](const Value& each) { return (each * right + from_right) / total; });
  }

  // With even coordinates a sample has no part in its own slope, even if it is NaN.
  Value inside() const {
    if (widths_.rank() == 0) return central();
    const Value is_even = all(equal(widths_, widths(0)), {});
    if (is_on_host(is_even) && !is_differentiated(widths_))
      return truth(is_even) ? central() : weighted();
    const Value general = weighted();
    const Value result = where(is_even, central(), general);
    return is_differentiated(widths_) ? with_gradient_of(result, general) : result;
  }

  const Value& f_;
  int axis_;
  Value widths_;
};

Values gradient(const Value& given, const Values& given_spacings, const Axes& axis,
                int64_t edge_order) {
  const Value f = as_inexact(given);
  const Dims axes = axes_or_all(f, axis);
  const Values spacings = given_spacings.empty() ? Values{as_array(1.0)} : given_spacings;
  const bool is_shared = spacings.size() == 1 && spacings[0].rank() == 0;
  if (!is_shared && std::ssize(spacings) != axes.size()) {
    fail(NDB_INVALID_TYPE, "needs one number, or a spacing for each of the axes ", axes, "; got ",
         spacings.size());
  }
  require(edge_order == 1 || edge_order == 2, "edge_order must be 1 or 2, got ", edge_order);
  Values slopes;
  for (int at = 0; at < axes.size(); ++at) {
    const int each = static_cast<int>(axes[at]);
    require(f.shape[each] > edge_order, "needs at least ", edge_order + 1, " samples along axis ",
            each, ", got ", f.shape[each]);
    slopes.push_back(Derivative(f, each, spacings[is_shared ? 0 : at])(edge_order));
  }
  return slopes;
}

}  // namespace

void add_calculus(Table& table) {
  table.add<trapezoid>("trapezoid(y, /, x=None, dx=1.0, axis=-1)",
                       "The integral by the trapezoidal rule, of samples at `x` or `dx` apart.");
  table.add<gradient>("gradient(f, /, spacings, *, axis=None, edge_order=1) -> tuple",
                      "The slopes of samples along each of these axes, by central differences.\n\n"
                      "`spacings` is empty for steps of 1, or has one number for all the axes, or "
                      "for each a number or the coordinates. At the "
                      "ends the differences are one-sided, of order `edge_order`.");
}

}  // namespace ndb::functions
