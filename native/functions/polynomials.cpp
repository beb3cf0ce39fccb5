// Polynomials, as their coefficients from the highest power down.
#include <cfloat>

#include "functions/decompositions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

Value polyval(const Value& p, const Value& x) {
  require(p.rank() > 0, "the coefficients need an axis");
  // A fused formula has room for this many operands, besides the total and `x`.
  constexpr int64_t kStepsAtOnce = 10;
  const int64_t count = p.shape[0];
  if (count == 0) return filled(x.shape, 0, x.dtype, x.device);
  Value total = filled({}, 0, promote(p.dtype, x.dtype), x.device);
  const Value points = as(x, total.dtype);
  const Value coefficients = as(p, total.dtype);
  for (int64_t first = 0; first < count; first += kStepsAtOnce) {
    total = fused(total, {points, coefficients}, [&](Value sum) {
      for (int64_t step = first; step < std::min(first + kStepsAtOnce, count); ++step) {
        const Value product = sum * points;
        sum = product + at(coefficients, 0, step);
      }
      return sum;
    });
  }
  return total;
}

Value vander(const Value& x, std::optional<int64_t> columns, bool increasing) {
  require(x.rank() == 1, "needs a vector, got shape ", x.shape);
  const int64_t count = columns.value_or(x.count());
  require(count >= 0, "the number of columns cannot be negative, got ", count);
  const Value column = with_trailing_axes(as(x, promote(x.dtype, DType::int64)), 1);
  const Value factors = where(iota(count, x.device) > 0, column, 1);
  const Value powers = op<"cumulative_prod">({factors}, {{"axis", 1}});
  return increasing ? powers : flip(powers, Dims{1});
}

// The least-squares problem of a fit. Each power is scaled to a norm of 1, which conditions it.
class Fit {
 public:
  Fit(const Value& x, const Value& y, int64_t degree, std::optional<double> rcond,
      const Value* weights) {
    require(degree >= 0, "the degree cannot be negative, got ", degree);
    if (x.rank() != 1 || x.count() == 0 || y.rank() < 1 || y.rank() > 2 ||
        y.shape[0] != x.count()) {
      fail(NDB_INVALID_TYPE, "needs a vector that is not empty, and a value or a row of `y` for ",
           "each element; got shapes ", x.shape, " and ", y.shape);
    }
    if (weights != nullptr && weights->shape != x.shape)
      fail(NDB_INVALID_TYPE, "the weights have shape ", weights->shape, ", but `x` ", x.shape);
    powers_ = vander(as_inexact(x), degree + 1, false);
    Value targets = as_inexact(y);
    if (weights != nullptr) {
      powers_ = powers_ * with_trailing_axes(*weights, 1);
      targets = targets * with_trailing_axes(*weights, y.rank() - 1);
    }
    const Value norms = sqrt(real_part(sum_of_products(powers_, conjugated(powers_), {0}, false)));
    scales_ = where(equal(norms, 0), 1, norms);
    powers_ = powers_ / scales_;
    const double epsilon = real_dtype(x.dtype) == DType::float32 ? FLT_EPSILON : DBL_EPSILON;
    results = lstsq(powers_, targets, rcond.value_or(static_cast<double>(x.count()) * epsilon));
    results[0] = results[0] / with_trailing_axes(scales_, y.rank() - 1);
  }

  // Of the coefficients. If `is_scaled`, the residuals say how large the noise is.
  Value covariance(bool is_scaled) const {
    const Value inverse = op<"inv">({matmul(transposed(powers_), powers_)});
    const Dims columns = results[0].shape.from(1);
    Value unscaled = with_trailing_axes(inverse / outer(scales_, scales_), columns.size());
    if (!is_scaled) return unscaled;
    const int64_t freedom = powers_.shape[0] - powers_.shape[1];
    constexpr const char* kRule =
        "scaling the covariance needs more distinct points than coefficients";
    require(freedom > 0, kRule);
    return unscaled * checked(results[1] / freedom, equal(results[2], powers_.shape[1]), kRule);
  }

  Values results;  // as `lstsq` gives them

 private:
  Value powers_, scales_;
};

Values polyfit_full(const Value& x, const Value& y, int64_t degree, std::optional<double> rcond,
                    const Value* weights) {
  return Fit(x, y, degree, rcond, weights).results;
}

Value polyfit(const Value& x, const Value& y, int64_t degree, std::optional<double> rcond,
              const Value* weights) {
  return polyfit_full(x, y, degree, rcond, weights)[0];
}

Values polyfit_cov(const Value& x, const Value& y, int64_t degree, std::optional<double> rcond,
                   const Value* weights, bool is_scaled) {
  const Fit fit(x, y, degree, rcond, weights);
  return {fit.results[0], fit.covariance(is_scaled)};
}

}  // namespace

void add_polynomials(Table& table) {
  table.add<polyval>("polyval(p, x, /)",
                     "The polynomial with the coefficients `p`, highest power first, at each `x`.");
  table.add<polyfit>(
      "polyfit(x, y, deg, rcond=None, w=None)",
      "The coefficients, highest power first, of the polynomial of degree `deg` that fits `y` or "
      "each of its columns best.\n\n"
      "`w` multiplies the residuals before they are squared. Singular values below `rcond` times "
      "the largest count as zero.");
  table.add<polyfit_full>("internal.polyfit_full(x, y, deg, rcond, w) -> tuple",
                          "`polyfit`, and the residuals, the rank and the singular values.");
  table.add<polyfit_cov>("internal.polyfit_cov(x, y, deg, rcond, w, scaled) -> tuple",
                         "`polyfit`, and the covariance of the coefficients.");
  table.add<vander>("vander(x, /, N=None, increasing=False)",
                    "The first `N` powers of a vector, as columns from the highest down.");
}

}  // namespace ndb::functions
