// Random numbers. Each function takes one draw at `state`; the caller keeps the counter.
#include "functions/functions.h"
#include "functions/table.h"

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

template <OpName kName>
Value floats(const Value& state, const Argument& first, const Argument& second, const Size& size,
             MaybeDType dtype = {}, MaybeDevice device = {}) {
  return draw<kName>({on(state, device), first, second}, size, dtype);
}

template <OpName kName>
Value counts(const Value& state, const Argument& parameter, const Size& size, MaybeDevice device) {
  return draw<kName>({on(state, device), parameter}, size);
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
