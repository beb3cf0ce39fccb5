// The distinct values of an array, and membership.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

// The positions where an element of a sorted vector, or a row of a matrix, differs from the last.
struct Runs {
  Runs(const Value& sorted, bool equal_nan) {
    const Value earlier = along(sorted, 0, 0, -1);
    Value differs = not_equal(along(sorted, 0, 1), earlier);
    if (sorted.rank() > 1) {
      differs = any(differs, Dims{1});
    } else if (equal_nan && is_float(sorted.dtype)) {
      differs = differs & equal(earlier, earlier);
    }
    const int64_t first = std::min<int64_t>(sorted.shape[0], 1);
    is_start = op<"concat">({filled({first}, true, DType::boolean, sorted.device), differs},
                            {{"axis", 0}});
    starts = flatnonzero(is_start);
  }

  Value lengths() const {
    const Value end = filled({1}, is_start.count(), DType::int64, starts.device);
    return differences(op<"concat">({starts, end}, {{"axis", 0}}), 0);
  }

  Value is_start;
  Value starts;
};

Value unique(const Value& x, bool equal_nan) {
  const Value sorted = sort(x, {});
  return take(sorted, Runs(sorted, equal_nan).starts);
}

Value unique_values(const Value& x) { return unique(x, false); }

Values unique_counts(const Value& x) {
  const Value sorted = sort(x, {});
  const Runs runs(sorted, false);
  return {take(sorted, runs.starts), runs.lengths()};
}

// Sorts are stable, so the last one decides first.
Values rows_and_order(const Value& rows) {
  Value order = iota(rows.shape[0], rows.device);
  for (int64_t column = rows.shape[1] - 1; rows.shape[0] > 1 && column >= 0; --column)
    order = take(order, argsort(take(at(rows, 1, column), order)));
  return {take(rows, order), order};
}

Values unique_all(const Value& x, MaybeAxis axis, bool equal_nan) {
  const bool flat = !axis || (x.rank() == 1 && normalize_axis(*axis, 1) == 0);
  Value items = flat ? ravel(x) : moveaxis(x, {*axis}, {0});
  if (!flat) items = reshape(items, {items.shape[0], items.shape.from(1).product()});
  const Values sorted = flat ? results_of<"top_k">({items}, {{"axis", 0}}) : rows_and_order(items);
  const Value& order = sorted[1];
  const Runs runs(sorted[0], equal_nan);
  const Value first = take(order, runs.starts);
  const Value groups = op<"cumulative_sum">({runs.is_start}, {{"axis", 0}}) - 1;
  const Value inverse = op<"scatter">({groups, groups, order}, {{"axis", 0}});
  return {flat ? take(items, first) : take(x, first, axis), first,
          flat ? reshape(inverse, x.shape) : inverse, runs.lengths()};
}

Values unique_inverse(const Value& x) {
  const Values found = unique_all(x, {}, false);
  return {found[0], found[2]};
}

Value isin(const Value& x, const Value& candidates, bool invert) {
  const Value sorted = sort(candidates, {});
  if (sorted.count() == 0) return filled(x.shape, invert, DType::boolean, x.device);
  // Promotion would round int64 against uint64. A value that wraps here fails the comparison.
  const Value sought = is_integer(x.dtype) && is_integer(sorted.dtype) ? as(x, sorted.dtype) : x;
  const Value nearest = take(sorted, search(along(sorted, 0, 0, -1), sought, false));
  return invert ? not_equal(nearest, x) : equal(nearest, x);
}

}  // namespace

void add_sets(Table& table) {
  table.add<unique>("unique(x, /, *, equal_nan=True)",
                    "The distinct values, sorted. NaNs count as one value if `equal_nan`.");
  table.add<unique_values>("unique_values(x, /)",
                           "The distinct values, sorted. Every NaN is distinct.");
  table.add<unique_counts>("unique_counts(x, /) -> UniqueCounts values counts",
                           "The distinct values, and how often each occurs.");
  table.add<unique_inverse>("unique_inverse(x, /) -> UniqueInverse values inverse_indices",
                            "The distinct values, and which of them each element is.");
  table.add<unique_all>(
      "unique_all(x, /, *, axis=None, equal_nan=False) -> UniqueAll values indices "
      "inverse_indices counts",
      "The distinct values, their first flat positions, which one each element is, and counts.\n\n"
      "With an axis, the same for the slices along it.");
  table.add<isin>("isin(x, candidates, /, *, invert=False)",
                  "Whether each element of `x` equals one of `candidates`.");
}

}  // namespace ndb::functions
