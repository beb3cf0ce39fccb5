// Sorting and searching. NaN sorts after every number.
#include "core/caller.h"
#include "functions/functions.h"
#include "functions/table.h"
#include "ops/host.h"
#include "ops/reads.h"

namespace ndb::functions {

Value sort(const Value& x, MaybeAxis axis, bool descending, bool stable) {
  if (!axis) return sort(ravel(x), 0, descending, stable);
  return op<"sort">({x}, {{"axis", *axis}, {"descending", descending}});
}

Value argsort(const Value& x, MaybeAxis axis, bool descending, bool stable) {
  if (!axis) return argsort(ravel(x), 0, descending, stable);
  return op<"argsort">({x}, {{"axis", *axis}, {"descending", descending}});
}

Value search(const Value& sorted, const Argument& values, bool right) {
  return op<"searchsorted">({sorted, values}, {{"right", right}});
}

namespace {

Values top_k(const Value& x, int64_t k, int64_t axis, bool largest) {
  return results_of<"top_k">({x}, {{"axis", axis}, {"descending", largest}, {"count", k}});
}

// Shorter lines are sorted as fast. It decides which of the right answers a call gives.
constexpr int64_t kShortestPartitioned = 512;
constexpr int64_t kManyElements = 4096;

// The one rank to split each line at, or none if the lines are to be sorted.
std::optional<int64_t> splitting_rank(const Value& x, const Integers& kth, int64_t axis) {
  const int64_t length = x.shape[normalize_axis(axis, x.rank())];
  for (const int64_t rank : kth.values) {
    require(x.count() == 0 || (-length <= rank && rank < length), "kth is ", rank,
            ", but the axis has length ", length);
  }
  if (kth.values.size() != 1 || length < kShortestPartitioned || x.count() == 0 ||
      is_complex(x.dtype))
    return std::nullopt;
  return (kth.values[0] + length) % length;
}

Value argpartition(const Value& x, const Integers& kth, MaybeAxis axis) {
  if (!axis) return argpartition(ravel(x), kth, 0);
  const std::optional<int64_t> rank = splitting_rank(x, kth, *axis);
  return rank ? op<"argpartition">({x}, {{"axis", *axis}, {"kth", *rank}}) : argsort(x, axis);
}

Value partition(const Value& x, const Integers& kth, MaybeAxis axis) {
  if (!axis) return partition(ravel(x), kth, 0);
  const std::optional<int64_t> rank = splitting_rank(x, kth, *axis);
  if (!rank) return sort(x, axis);
  if (!is_on_host(x)) return take_along_axis(x, argpartition(x, kth, axis), axis);
  Reads::note(x);
  if (x.count() >= kManyElements) CallerScope::before_long_work();
  Value out = new_array(x.type());
  host::partition(x, *axis, *rank, out);
  return out;
}

// Each sort is stable, and so keeps the order of the earlier keys among its ties.
Value lexsort(const Values& keys, int64_t axis) {
  require(!keys.empty(), "needs at least one key");
  Value order = argsort(keys[0], axis);
  for (const Value& key : std::span(keys).subspan(1)) {
    require(key.shape == order.shape, "the keys have shapes ", order.shape, " and ", key.shape);
    order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis);
  }
  return order;
}

template <OpName kName>
Value running_extreme(const Value& x, MaybeAxis axis) {
  require(axis || x.rank() <= 1, "needs an axis for an array of shape ", x.shape);
  return as(op<kName>({with_rank(x, 1)}, {{"axis", axis.value_or(0)}}), x.dtype);
}

template <OpName kName>
Value position(const Value& x, MaybeAxis axis, bool keepdims) {
  if (axis) return op<kName>({x}, {{"axis", *axis}, {"keepdims", keepdims}});
  return with_rank(op<kName>({x.rank() == 1 ? x : ravel(x)}, {{"axis", 0}}),
                   keepdims ? x.rank() : 0);
}

Value searchsorted(const Value& x1, const Argument& x2, std::string_view side,
                   const Value* sorter) {
  const bool right = choice("side", side, {"left", "right"}) == 1;
  const Value sorted = sorter == nullptr ? x1 : take(x1, *sorter, {});
  // A plain integer may lie outside a narrow dtype's range.
  const bool widens = x2.is_number() && x2.plain && x2.number.is_integer() &&
                      (sorted.dtype != DType::uint64 || x2.number.as<double>() < 0);
  return widens ? search(sorted, as_array(x2), right) : search(sorted, x2, right);
}

}  // namespace

void add_sorting(Table& table) {
  table.add<sort>("sort(x, /, axis=-1, *, descending=False, stable=True)",
                  "The values in order along an axis, or flattened. The sort is always stable.");
  table.add<argsort>("argsort(x, /, axis=-1, *, descending=False, stable=True)",
                     "The positions that would sort `x`. Equal values keep their order.");
  table.add<partition>(
      "partition(x, /, kth, axis=-1)",
      "The values along an axis, with those of the ranks `kth` where a sort would put them. None "
      "before such a place is larger, and none after it smaller.");
  table.add<argpartition>("argpartition(x, /, kth, axis=-1)",
                          "The positions that `partition` takes its values from.");
  table.add<lexsort>("lexsort(keys, /, axis=-1)",
                     "The positions that would sort by the last key, with ties sorted by the one "
                     "before it, and so on.");
  table.add<running_extreme<"cumulative_max">>(
      "cumulative_max(x, /, axis=None)",
      "The largest element so far along an axis. It is NaN from the first NaN on.");
  table.add<running_extreme<"cumulative_min">>(
      "cumulative_min(x, /, axis=None)",
      "The smallest element so far along an axis. It is NaN from the first NaN on.");
  table.add<top_k>(
      "top_k(x, /, k, *, axis=-1, largest=True) -> TopK values indices",
      "The `k` largest or smallest values along an axis, best first. Ties go to the lower index.");
  table.add<position<"argmax">>(
      "argmax(x, /, axis=None, *, keepdims=False)",
      "The position of the first largest element, or first NaN; by default in the flat array.");
  table.add<position<"argmin">>("argmin(x, /, axis=None, *, keepdims=False)",
                                "As `argmax`, for the smallest.");
  table.add<searchsorted>("searchsorted(x1, x2, /, side='left', *, sorter=None)",
                          "Where each of `x2` would go in the sorted vector `x1`: before equal "
                          "values, or after them if `side` is \"right\".");
}

}  // namespace ndb::functions
