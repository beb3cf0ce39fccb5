// Counting values into bins.
#include <charconv>
#include <cmath>

#include "functions/functions.h"
#include "functions/table.h"
#include "ops/indexing.h"

namespace ndb::functions {

Value totals(const Value& bins, const Argument& amounts, int64_t length) {
  const Value zeros = filled({length}, 0, amounts.dtype, bins.device);
  return op<"scatter">({zeros, amounts, bins},
                       {{"axis", 0}, {"merge", static_cast<int>(Merge::add)}}, &zeros);
}

namespace {

void check_weights(const Value& x, const Value* weights) {
  if (is_complex(x.dtype)) refuse_complex(x.dtype);
  if (weights == nullptr) return;
  if (is_complex(weights->dtype)) refuse_complex(weights->dtype);
  require(weights->shape == x.shape, "the weights have shape ", weights->shape, ", but the values ",
          x.shape);
}

Value bincount(const Value& x, const Value* weights, int64_t minlength) {
  require(x.rank() == 1 && minlength >= 0, "needs a vector and a `minlength` of 0 or more, got ",
          x.shape, " and ", minlength);
  check_weights(x, weights);
  int64_t length = minlength;
  if (x.count() > 0) {
    if (is_inexact(x.dtype)) fail(NDB_INVALID_TYPE, "needs integers, got ", x.dtype);
    constexpr const char* kUse = "an index or a length";
    require(read(min(x, {}), kUse).as<double>() >= 0, "cannot count a negative value");
    const Scalar largest = read(max(x, {}), kUse);
    require(largest.as<double>() < 0x1p62, "the largest value is too large");
    length = std::max(length, largest.as<int64_t>() + 1);
  }
  const Value bins = as(x, DType::int64);
  if (weights == nullptr) return totals(bins, 1, length);
  return totals(bins, as(*weights, DType::float64), length);
}

double real_in(const Value& x) {
  return read(x, "the range of a histogram, unless `range` or the edges give that").as<double>();
}

std::string text_for(double number) {
  std::array<char, 32> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr};
}

Value even_edges(const Value& x, int64_t count, const Value* range) {
  double low = 0;
  double high = 1;
  if (range != nullptr) {
    require(range->shape == Dims{2}, "range must be two numbers, got shape ", range->shape);
    low = real_in(at(*range, 0, 0));
    high = real_in(at(*range, 0, 1));
  } else if (x.count() > 0) {
    low = real_in(min(x, {}));
    high = real_in(max(x, {}));
  }
  const auto span = [&] { return join("the range ", text_for(low), " to ", text_for(high)); };
  if (count < 1 || !std::isfinite(low) || !std::isfinite(high) || low > high)
    fail(NDB_INVALID_VALUE, "cannot divide ", span(), " into ", count, " bins");
  if (low == high) {
    low -= 0.5;
    high += 0.5;
  }
  Value edges = linspace({low}, {high}, count + 1, x.dtype, x.device, true);
  if (truth(any(along(edges, 0, 1) <= along(edges, 0, 0, -1), {})))
    fail(NDB_INVALID_VALUE, span(), " is too narrow for ", count, " bins");
  return edges;
}

Value given_edges(const Value& edges) {
  constexpr std::string_view kRule = "the edges must be a vector that never decreases";
  require(edges.rank() == 1 && edges.count() > 0, kRule);
  return checked(copy(edges), all(along(edges, 0, 0, -1) <= along(edges, 0, 1), {}), kRule);
}

Values histogram(const Value& given, const Argument& bins, const Value* range, bool density,
                 const Value* weights) {
  const bool is_count = bins.shape().empty();
  if (is_count && !is_integer(bins.dtype))
    fail(NDB_INVALID_TYPE, "bins must be an integer or the edges, got ", bins.dtype);
  check_weights(given, weights);
  const Value x = is_count ? as_floats(given) : given;
  const Value edges =
      is_count ? even_edges(x, std::min(read(bins, "a length").as<int64_t>(), INT64_MAX - 1), range)
               : to_device(given_edges(as_array(bins)), x.device);
  // The first and last of these bins take what lies outside.
  const int64_t count = edges.count();
  const Value top = at(edges, 0, -1);
  const Value found = search(edges, x, true);
  const auto closed = [&](const Value& each) { return where(equal(each, top), count - 1, found); };
  // Added one at a time, narrow weights would wrap or stop growing.
  const bool is_real = weights != nullptr && is_float(weights->dtype);
  const Value amounts =
      weights == nullptr ? as_array(1) : as(*weights, is_real ? DType::float64 : DType::int64);
  const Value counts = along(totals(fused(x, {top, found}, closed), amounts, count + 1), 0, 1, -1);
  if (density) return {counts / differences(as(edges, DType::float64), 0) / sum(counts, {}), edges};
  return {cast(counts, is_real ? weights->dtype : DType::int64), edges};
}

Value digitize(const Value& x, const Value& bins, bool right) {
  require(bins.rank() == 1, "the bins must be a vector, got shape ", bins.shape);
  const Value earlier = along(bins, 0, 0, -1);
  const Value later = along(bins, 0, 1);
  const Value falls = any(earlier > later, {});
  if (is_on_host(falls) && !truth(falls)) return search(bins, x, !right);
  const Value rising =
      checked(where(falls, flip(bins, {}), bins), ~(falls & any(earlier < later, {})),
              "the bins must never decrease, or never increase");
  const Value found = search(rising, x, !right);
  return where(falls, bins.count() - found, found);
}

}  // namespace

void add_counting(Table& table) {
  table.add<bincount>(
      "bincount(x, /, weights=None, minlength=0)",
      "How often each of 0, 1, 2... occurs in a vector, or the float64 sum of its weights.");
  table.add<digitize>(
      "digitize(x, /, bins, right=False)",
      "The number of each value's bin, between edges that rise or fall. Bin 0 lies before the "
      "first edge. A bin holds its lower edge, or with `right` its upper one.");
  table.add<histogram>(
      "histogram(x, /, bins=10, range=None, density=False, weights=None) -> Histogram counts edges",
      "The count in each bin, and the bins' edges.\n\n"
      "bins is the edges, or how many equal bins divide `range`, which by default spans the "
      "values. A bin holds its left edge, and the last holds both. With `density`, the area adds "
      "up to 1.");
}

}  // namespace ndb::functions
