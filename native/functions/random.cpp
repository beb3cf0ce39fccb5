// Random numbers. Each function takes one draw at `state`; the caller keeps the counter.
#include "functions/functions.h"
#include "functions/table.h"
#include "ops/rules.h"

namespace ndb::functions {
namespace {

using Size = std::optional<Dims>;

// A signed integer stands for its bits, since Java has no other kind.
Value generator_state(const Number& key, const Number& draw) {
  const auto word = [](const Number& given) {
    const Scalar number = read(given, "part of a generator's state");
    return number.fits(DType::uint64) ? number.as<uint64_t>()
                                      : static_cast<uint64_t>(number.as<int64_t>());
  };
  Value state = new_array({DType::uint64, {2}}, Device::cpu);
  state.as<uint64_t>()[0] = word(key);
  state.as<uint64_t>()[1] = word(draw);
  return state;
}

Value on(const Value& x, MaybeDevice device) { return device ? to_device(x, *device) : x; }

// `endpoint` needs a dtype.
template <OpName kName>
Value draw(std::initializer_list<Argument> operands, const Size& size, MaybeDType dtype = {},
           std::optional<bool> endpoint = {}) {
  const std::array<Attribute, 3> all{{{"shape", size.value_or(Dims{})},
                                      {"dtype", dtype.value_or(DType::float64)},
                                      {"endpoint", endpoint.value_or(false)}}};
  const std::span given = std::span(all).first(endpoint ? 3 : dtype ? 2 : 1).subspan(size ? 0 : 1);
  return op<kName>(operands, Attributes(given));
}

// A recorded op must name it, since its parameters may have been widened by then.
DType float_dtype(MaybeDType given, std::span<const Operand> parameters) {
  const DType common = common_dtype(parameters);
  return given.value_or(is_float(common) ? common : DType::float64);
}

template <OpName kName>
Value floats(const Value& state, const Argument& first, const Argument& second, const Size& size,
             MaybeDType dtype = {}, MaybeDevice device = {}) {
  return draw<kName>({on(state, device), first, second}, size,
                     float_dtype(dtype, std::array{first.operand(), second.operand()}));
}

template <OpName kName>
Value counts(const Value& state, const Argument& parameter, const Size& size, MaybeDevice device) {
  return draw<kName>({on(state, device), parameter}, size);
}

template <OpName kName>
Value floats_of_one(const Value& state, const Argument& parameter, const Size& size,
                    MaybeDType dtype, MaybeDevice device) {
  return draw<kName>({on(state, device), parameter}, size,
                     float_dtype(dtype, std::array{parameter.operand()}));
}

Value standard_exponential(const Value& state, const Size& size, MaybeDType dtype,
                           MaybeDevice device) {
  return floats_of_one<"random_exponential">(state, 1.0, size, dtype, device);
}

Value standard_gamma(const Value& state, const Argument& shape, const Size& size, MaybeDType dtype,
                     MaybeDevice device) {
  return floats<"random_gamma">(state, shape, 1.0, size, dtype, device);
}

Value chisquare(const Value& state, const Argument& df, const Size& size, MaybeDType dtype,
                MaybeDevice device) {
  const Value shape = checked(df * 0.5, df > 0, "df must be above 0");
  return floats<"random_gamma">(state, shape, 2.0, size, dtype, device);
}

Value lognormal(const Value& state, const Argument& mean, const Argument& sigma, const Size& size,
                MaybeDType dtype, MaybeDevice device) {
  return op<"exp">({floats<"random_normal">(state, mean, sigma, size, dtype, device)});
}

Value binomial(const Value& state, const Argument& n, const Argument& p, const Size& size,
               MaybeDevice device) {
  return draw<"random_binomial">({on(state, device), n, p}, size);
}

// A matrix whose product with its own transpose is `cov`. Rounding may leave the eigenvalues of a
// singular one just below 0.
Value root_of(const Value& cov, bool checks, double tolerance) {
  const Values found = results_of<"eigh">({cov});
  const Value& variances = found[0];
  Value root = found[1] * sqrt(op<"maximum">({variances, 0}));
  if (!checks || cov.count() == 0) return root;
  const Value slack = max(abs(variances), {}) * tolerance;
  return checked(root,
                 all(variances + slack >= 0, {}) & all(abs(cov - transposed(cov)) <= slack, {}),
                 "cov must be symmetric and positive semi-definite");
}

Value multivariate_normal(const Value& state, const Value& mean, const Value& cov, const Size& size,
                          std::string_view check_valid, double tol, std::string_view method) {
  const bool checks = choice("check_valid", check_valid, {"ignore", "warn", "raise"}) > 0;
  const bool is_definite = choice("method", method, {"cholesky", "eigh", "svd"}) == 0;
  require(mean.rank() == 1 && cov.shape == mean.shape + mean.shape,
          "needs a vector and a square matrix of its length, got shapes ", mean.shape, " and ",
          cov.shape);
  const DType common = promote(mean.dtype, cov.dtype);
  if (is_complex(common)) refuse_complex(common);
  const DType dtype = is_float(common) ? common : DType::float64;
  const Value wide = as(cov, DType::float64);
  const double tolerance = cov.dtype == DType::float32 ? std::max(tol, 1e-5) : tol;
  const Value root = is_definite ? op<"cholesky">({wide}) : root_of(wide, checks, tolerance);
  const Value standard = floats<"random_normal">(
      state, 0.0, 1.0, size.value_or(Dims{}) + mean.shape, dtype, cov.device);
  return matmul(standard, transposed(as(root, dtype))) + mean;
}

Value integers(const Value& state, const Argument& low, const std::optional<Argument>& high,
               const Size& size, MaybeDType dtype = {}, bool endpoint = false,
               MaybeDevice device = {}) {
  return draw<"random_integers">({on(state, device), high ? low : 0, high.value_or(low)}, size,
                                 dtype.value_or(DType::int64), endpoint);
}

// How many items there are to draw from: so many, or those along an axis.
int64_t item_count(const Argument& items, int64_t axis) {
  if (!items.shape().empty()) return items.shape()[normalize_axis(axis, items.shape().size())];
  if (!is_integer(items.dtype))
    fail(NDB_INVALID_TYPE, "needs an integer or an array with an axis, got ", items.dtype);
  return read(items, "an index or a length").as<int64_t>();
}

Value random_order(const Value& state, int64_t count) {
  return op<"random_permutation">({state}, {{"count", count}});
}

Value permutation(const Value& state, const Argument& x, int64_t axis, MaybeDevice device) {
  const int64_t count = item_count(x, axis);
  if (x.shape().empty()) return random_order(on(state, device), count);
  const Value items = on(as_array(x), device);
  return take(items, random_order(to_device(state, items.device), count), axis);
}

// The bound. In a program bad weights give NaN, which a draw then refuses.
Value if_usable(const Value& weights, int64_t needed, const Argument& bound) {
  const Value valid =
      all(weights >= 0, {}) & isfinite(sum(weights, {})) & (sum(weights > 0, {}) >= needed);
  require(valid.traced() || truth(valid),
          "p must have a finite sum, no negative value, and at least ", needed, " above 0");
  return where(valid, bound, kNaN);
}

Value weighted_positions(const Value& state, const Value& weights, int64_t count, bool replace) {
  const auto uniform = [&](const Value& high, int64_t size) {
    return floats<"random_uniform">(state, 0.0, high, Dims{size});
  };
  if (replace) {
    const Value ends = op<"cumulative_sum">({weights}, {{"axis", 0}});
    return search(ends, uniform(if_usable(weights, 1, at(ends, 0, -1)), count), true);
  }
  // Each item waits for an exponential time, at its weight as the rate. The first come first.
  const Value shares = uniform(if_usable(weights, count, 1.0), weights.count());
  const Value waits = op<"negative">({op<"log1p">({op<"negative">({shares})})});
  return op<"argsort">({op<"log">({waits}) - op<"log">({weights})},
                       {{"axis", -1}, {"descending", false}, {"count", count}});
}

Value positions(const Value& state, int64_t items, int64_t count, bool replace, const Value* p) {
  if (count == 0) return integers(state, 1, {}, Dims{0});
  if (p != nullptr) return weighted_positions(state, build::as(*p, DType::float64), count, replace);
  if (replace) return integers(state, items, {}, Dims{count});
  return copy(along(random_order(state, items), 0, 0, count));
}

Value sample(const Value& state, const Argument& a, const Size& size, bool replace, const Value* p,
             int64_t axis) {
  const int64_t items = item_count(a, axis);
  const Dims shape = size.value_or(Dims{});
  const auto possible = [&](bool condition) {
    require(condition, "cannot take a sample of shape ", shape, " from ", items, " items",
            replace ? "" : " without replacement");
  };
  possible(std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }));
  check_shape(shape);
  const int64_t count = shape.product();
  possible(items >= (replace ? std::min<int64_t>(count, 1) : count));
  if (p != nullptr && is_complex(p->dtype)) refuse_complex(p->dtype);
  if (p != nullptr)
    require(p->shape == Dims{items}, "p must have shape ", Dims{items}, ", got ", p->shape);
  Value chosen = positions(state, items, count, replace, p);
  if (shape.size() != 1) chosen = reshape(chosen, shape);
  return a.shape().empty() ? chosen : take(as_array(a), chosen, axis);
}

}  // namespace

void add_random(Table& table) {
  table.add<generator_state>(
      "internal.generator_state(key, draw, /)",
      "The state that the random functions take: a key and a draw's number, as two uint64.");
  table.add<floats<"random_uniform">>(
      "random.uniform(state, /, low=0.0, high=1.0, size=None, dtype=None, device=None)",
      "From `low` up to but never `high`; float64 unless the parameters are float32.");
  table.add<floats<"random_normal">>(
      "random.normal(state, /, loc=0.0, scale=1.0, size=None, dtype=None, device=None)",
      "Of mean `loc` and deviation `scale`; float64 unless the parameters are float32.");
  table.add<counts<"random_bernoulli">>("random.bernoulli(state, /, p=0.5, size=None, device=None)",
                                        "True with probability `p`.");
  table.add<counts<"random_poisson">>("random.poisson(state, /, lam=1.0, size=None, device=None)",
                                      "int64 counts of mean `lam`, which is at most 2**62.");
  table.add<floats_of_one<"random_exponential">>(
      "random.exponential(state, /, scale=1.0, size=None, dtype=None, device=None)",
      "Exponential, of mean `scale`.");
  table.add<standard_exponential>(
      "random.standard_exponential(state, /, size=None, dtype=None, device=None)",
      "Exponential, of mean 1.");
  table.add<floats<"random_gamma">>(
      "random.gamma(state, /, shape, scale=1.0, size=None, dtype=None, device=None)",
      "Gamma, of mean `shape * scale` and variance `shape * scale**2`.");
  table.add<standard_gamma>(
      "random.standard_gamma(state, /, shape, size=None, dtype=None, device=None)",
      "Gamma, with a scale of 1.");
  table.add<chisquare>("random.chisquare(state, /, df, size=None, dtype=None, device=None)",
                       "Chi-squared, with `df` degrees of freedom.");
  table.add<floats<"random_beta">>(
      "random.beta(state, /, a, b, size=None, dtype=None, device=None)",
      "Beta, from 0 to 1, of mean `a / (a + b)`.");
  table.add<floats_of_one<"random_student">>(
      "random.standard_t(state, /, df, size=None, dtype=None, device=None)",
      "Student's t, with `df` degrees of freedom.");
  table.add<lognormal>(
      "random.lognormal(state, /, mean=0.0, sigma=1.0, size=None, dtype=None, device=None)",
      "The exponential of a normal draw of this mean and deviation.");
  table.add<binomial>("random.binomial(state, /, n, p, size=None, device=None)",
                      "int64 counts of the successes in `n` trials, each of probability `p`.");
  table.add<multivariate_normal>(
      "random.multivariate_normal(state, /, mean, cov, size=None, check_valid='warn', tol=1e-08, "
      "method='svd')",
      "Normal vectors of this mean and covariance, along a last axis after `size`.\n\n"
      "`cov` may be singular, unless `method` is \"cholesky\". It is refused if it is further than "
      "`tol` times its norm from symmetric and positive semi-definite, unless `check_valid` is "
      "\"ignore\".");
  table.add<integers>(
      "random.integers(state, /, low, high=None, size=None, dtype=None, endpoint=False, "
      "device=None)",
      "From `low` up to `high`, or from 0 up to `low`; int64 by default. `endpoint` includes the "
      "upper bound.");
  table.add<permutation>(
      "random.permutation(state, /, x, axis=0, device=None)",
      "`arange(x)` for an integer, or else a copy of `x`, in random order along an axis.");
  table.add<sample>(
      "random.choice(state, /, a, size=None, replace=True, p=None, axis=0)",
      "A sample of `arange(a)` for an integer, or else of an array along an axis.\n\n"
      "`p` has a weight for each item; they need not add up to 1. Without `replace`, no item is "
      "chosen twice.");
}

}  // namespace ndb::functions
