// Summaries of data: quantiles, weighted means and covariance.
#include <cmath>

#include "core/caller.h"
#include "functions/complex.h"
#include "functions/table.h"
#include "ops/host.h"
#include "ops/reads.h"

namespace ndb::functions {
namespace {

// The result's axes, and then the reduced ones as one axis.
Value lines_of(const Value& x, const Axes& axis, bool keepdims) {
  if (is_complex(x.dtype)) refuse_complex(x.dtype);
  const Dims axes = axes_or_all(x, axis);
  Dims shape;
  for (int each = 0; each < x.rank(); ++each) {
    if (keepdims || !axes.contains(each)) shape.push_back(axes.contains(each) ? 1 : x.shape[each]);
  }
  shape.push_back(permuted(x.shape, axes).product());
  return reshape(moveaxis(x, axes, axis_range(-axes.size(), axes.size())), shape);
}

// The sorted lines. They may have only the values on both sides of the `wanted` positions, and a
// last one that is NaN if any is.
Value sorted_near(const Value& lines, const Argument& wanted) {
  constexpr int64_t kFewestSelected = 2048;
  constexpr int64_t kFewestForEachPosition = 64;
  if (!is_on_host(lines) || wanted.traced() || lines.count() < kFewestSelected ||
      lines.count() / kFewestForEachPosition < wanted.shape().product())
    return with_rule(sort(lines), "order_statistics");
  const auto last = static_cast<double>(lines.shape.back() - 1);
  const Value positions = copy(to_device(as_array(wanted), Device::cpu));
  std::vector<int64_t> places;
  for (const double position : std::span(positions.as<double>(), positions.count())) {
    for (const double place : {std::floor(position), std::ceil(position)})
      places.push_back(place > 0 ? static_cast<int64_t>(std::min(place, last)) : 0);
  }
  std::ranges::sort(places);
  Reads::note(lines);
  CallerScope::before_long_work();
  Value sorted = new_array(lines.type());
  host::sort_at(lines, places, sorted);
  return sorted;
}

Value nan_if_any(const Value& sorted, const Value& result) {
  if (!is_float(sorted.dtype) || sorted.shape.back() == 0) return result;
  return where(isnan(at(sorted, -1, -1)), kNaN, result);
}

Value median(const Value& x, const Axes& axis, bool keepdims) {
  const Value lines = lines_of(x, axis, keepdims);
  const int64_t count = lines.shape.back();
  const Value sorted = sorted_near(lines, static_cast<double>(count - 1) / 2);
  return nan_if_any(sorted, mean(along(sorted, -1, (count - 1) / 2, count / 2 + 1), Dims{-1}));
}

// Exact at both ends, and right beside an infinity.
Value between(const Value& low, const Value& high, const Value& share) {
  const Value span = high - low;
  const Value rest = 1 - share;
  const Value from_nearer_end = where(share < 0.5, low + span * share, high - span * rest);
  const Value weighted = low * rest + high * share;
  return where(equal(share, 0) | equal(low, high), low,
               where(op<"isinf">({span}), weighted, from_nearer_end));
}

// At these whole positions of the last axis, whose axes come first.
Value ranked_alike(const Value& lines, const Value& positions) {
  return take(moveaxis(lines, {-1}, {0}), cast(positions, DType::int64));
}

// The same, where the positions end in the lines' own axes.
Value ranked_apart(const Value& lines, const Value& positions) {
  const Value indices = with_trailing_axes(cast(positions, DType::int64), 1);
  return at(take_along_axis(with_rank(lines, indices.rank()), indices, -1), -1, 0);
}

// Where each line's last number will be once it is sorted, or 0 if it has none.
Value last_numbers(const Value& lines) {
  const auto is_number = [](const Value& each) { return equal(each, each); };
  return op<"maximum">({reduced<"sum">(lines, {}, {-1}, false, is_number) - 1, 0});
}

// An empty line gets a NaN, which is what it should give.
Value never_empty(const Value& lines) {
  if (lines.shape.back() > 0) return lines;
  return filled(lines.shape.with(lines.rank() - 1, 1), kNaN, as_floats(lines).dtype, lines.device);
}

Value nanmedian(const Value& x, const Axes& axis, bool keepdims) {
  if (!is_float(x.dtype)) return median(x, axis, keepdims);
  const Value lines = never_empty(lines_of(x, axis, keepdims));
  const Value middle = last_numbers(lines) * 0.5;
  const Value sorted = sorted_near(lines, middle);
  const Value low = ranked_apart(sorted, middle);
  const Value high = ranked_apart(sorted, middle + 0.5);
  return where(equal(low, high), low, (low + high) / 2);
}

enum class Method : uint8_t { linear, midpoint, lower, higher, nearest };

template <bool kSkipsNan>
Value quantile(const Value& x, const Value& q, const Axes& axis, std::string_view method_name,
               bool keepdims) {
  const auto method = static_cast<Method>(
      choice("method", method_name, {"linear", "midpoint", "lower", "higher", "nearest"}));
  const Value given = as(q, promote(q.dtype, DType::float64));
  const Value shares =
      checked(given, (given >= 0) & (given <= 1),
              "a quantile must lie between 0 and 1, and a percentile between 0 and 100");
  const bool blends = method <= Method::midpoint;
  Value lines = lines_of(x, axis, keepdims);
  if (blends) lines = as_floats(lines);
  if (kSkipsNan) lines = never_empty(lines);
  require(lines.shape.back() > 0, "there is no quantile of no values");
  const Value positions =
      kSkipsNan ? with_trailing_axes(to_device(shares, lines.device), lines.rank() - 1) *
                      last_numbers(lines)
                : shares * (lines.shape.back() - 1);
  const Value sorted = sorted_near(lines, positions);
  const auto ranked = kSkipsNan ? ranked_apart : ranked_alike;
  const auto finished = [&](const Value& result) {
    return kSkipsNan ? result : nan_if_any(sorted, result);
  };
  if (!blends) {
    const Op& rounding = method == Method::lower    ? entry<"floor">()
                         : method == Method::higher ? entry<"ceil">()
                                                    : entry<"round">();
    return finished(ranked(sorted, run(rounding, std::array{Argument(positions)})));
  }
  const Value fraction = method == Method::linear
                             ? positions % 1
                             : filled(shares.shape, 0.5, DType::float64, Device::cpu);
  const Value share = with_trailing_axes(to_device(as(fraction, sorted.dtype), sorted.device),
                                         shares.rank() + sorted.rank() - 1 - fraction.rank());
  const Value below = op<"floor">({positions});
  const Value above = op<"ceil">({positions});
  const Value low = ranked(sorted, below);
  Value result = between(low, ranked(sorted, above), share);
  if (is_differentiated(share)) {
    std::vector<Dims> ends(sorted.rank(), {0, 0});
    ends.back() = {1, 1};
    const Value gaps = differences(bordered(sorted, ends, kNaN), -1);
    const Value slope = slope_between(ranked(gaps, above), ranked(gaps, below + 1));
    result = with_gradient_of(result, low + slope * share);
  }
  return finished(result);
}

template <bool kSkipsNan>
Value percentile(const Value& x, const Value& q, const Axes& axis, std::string_view method,
                 bool keepdims) {
  return quantile<kSkipsNan>(x, as(q, promote(q.dtype, DType::float64)) / 100, axis, method,
                             keepdims);
}

Value ptp(const Value& x, const Axes& axis, bool keepdims) {
  return max(x, axis, keepdims) - min(x, axis, keepdims);
}

Value aligned(const Value& weights, const Value& x, const Dims& axes) {
  if (weights.shape == x.shape) return weights;
  require(weights.shape == permuted(x.shape, axes), "weights of shape ", weights.shape,
          " match neither the shape ", x.shape, " nor its axes ", axes);
  return moveaxis(with_trailing_axes(weights, x.rank() - weights.rank()),
                  axes_in_order(axes.size()), axes);
}

Value average(const Value& given, const Axes& axis, const Value* weights, bool keepdims) {
  const Value x = as_inexact(given);
  if (weights == nullptr) return mean(x, axis, {}, keepdims);
  const Dims axes = axes_or_all(x, axis);
  const Value factors = aligned(as(*weights, promote(x.dtype, weights->dtype)), x, axes);
  const Value total = sum(factors, axes, {}, keepdims);
  return sum_of_products(x, factors, axes, keepdims) /
         checked(total, not_equal(total, 0), "the weights add up to zero", NDB_DIVISION_BY_ZERO);
}

Value variables(const Value& x, bool rowvar) {
  require(x.rank() <= 2, "the observations must be a vector or a matrix, got shape ", x.shape);
  return as(rowvar ? x : transposed(x), promote(x.dtype, DType::float64));
}

Value cov(const Value& x, const Value* y, bool rowvar, bool bias, std::optional<double> ddof) {
  Value rows = with_rank(variables(x, rowvar), 2);
  if (y != nullptr) {
    const Value more = with_rank(variables(*y, rowvar), 2);
    require(rows.shape[1] == more.shape[1], "`x` has ", rows.shape[1],
            " observations, but `y` has ", more.shape[1]);
    rows = concat({rows, more}, 0);
  }
  const Value deviations = rows - mean(rows, Dims{1}, {}, true);
  const double freedom = static_cast<double>(rows.shape[1]) - ddof.value_or(bias ? 0 : 1);
  return squeeze(matmul(deviations, adjoint(deviations)) / (freedom > 0 ? freedom : kNaN), {});
}

Value corrcoef(const Value& x, const Value* y, bool rowvar) {
  const Value covariance = cov(x, y, rowvar, false, {});
  // NOLINTNEXTLINE(misc-redundant-expression): 1, or NaN for a variable that never varies
  if (covariance.rank() == 0) return covariance / covariance;
  const Value spread = sqrt(real_part(diagonal(covariance, 0, 0, 1)));
  const Value scaled = covariance / with_trailing_axes(spread, 1) / spread;
  if (is_complex(scaled.dtype)) return from_pairs(op<"clip">({to_pairs(scaled), -1, 1}));
  return op<"clip">({scaled, -1, 1});
}

}  // namespace

void add_statistics(Table& table) {
  table.add<median>("median(x, /, axis=None, *, keepdims=False)",
                    "The middle value, or the mean of the middle two. It is NaN if any value is.");
  table.add<quantile<false>>(
      "quantile(x, q, axis=None, *, method='linear', keepdims=False)",
      "The values below which the shares `q` of the data lie. The axes of `q` come first.\n\n"
      "`method` says what to give between two values: \"linear\", \"midpoint\", \"lower\", "
      "\"higher\" or \"nearest\". Float data keeps its dtype.");
  table.add<percentile<false>>("percentile(x, q, axis=None, *, method='linear', keepdims=False)",
                               "`quantile`, with `q` from 0 to 100.");
  table.add<nanmedian>("nanmedian(x, /, axis=None, *, keepdims=False)",
                       "The median of the elements that are not NaN.");
  table.add<quantile<true>>("nanquantile(x, q, axis=None, *, method='linear', keepdims=False)",
                            "`quantile` of the elements that are not NaN.");
  table.add<percentile<true>>("nanpercentile(x, q, axis=None, *, method='linear', keepdims=False)",
                              "`percentile` of the elements that are not NaN.");
  table.add<ptp>("ptp(x, /, axis=None, *, keepdims=False)",
                 "The largest element less the smallest.");
  table.add<average>(
      "average(x, /, axis=None, weights=None, *, keepdims=False)",
      "The weighted mean. `weights` has the shape of `x`, or of the axes that are averaged.");
  table.add<cov>(
      "cov(x, y=None, rowvar=True, bias=False, ddof=None)",
      "The float64 covariances of the rows of `x` and `y`, or of their columns if `rowvar` is "
      "false.\n\n"
      "The divisor is the number of observations less `ddof`, which is 1, or 0 with `bias`.");
  table.add<corrcoef>("corrcoef(x, y=None, rowvar=True)",
                      "Pearson's correlations of the variables that `cov` takes.");
}

}  // namespace ndb::functions
