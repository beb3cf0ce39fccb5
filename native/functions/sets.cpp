// The distinct values of an array, and membership.
#include "functions/functions.h"
#include "functions/table.h"
#include "ops/indexing.h"

namespace ndb::functions {
namespace {

// The positions where an element of a sorted vector, or a row of a matrix, differs from the last.
struct Runs {
  Runs(const Value& sorted, bool equal_nan) {
    const Value earlier = along(sorted, 0, 0, -1);
    Value differs = not_equal(along(sorted, 0, 1), earlier);
    if (sorted.rank() > 1) {
      differs = any(differs, Dims{1});
    } else if (equal_nan && is_inexact(sorted.dtype)) {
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

// A table with an entry for each integer in an array's range takes the place of sorting, if it is
// short. With fewer elements than this, finding that out costs more than it saves.
constexpr int64_t kFewestTabled = 4096;

struct Range {
  int64_t least;
  int64_t length;

  static std::optional<Range> of(const Value& x, int64_t longest) {
    if (!is_on_host(x) || is_inexact(x.dtype) || x.dtype == DType::uint64 || x.count() == 0)
      return std::nullopt;
    const auto least = read(min(x, {}), "").as<int64_t>();
    const __int128 length = __int128{read(max(x, {}), "").as<int64_t>()} - least + 1;
    if (length > longest) return std::nullopt;
    // Starting at zero spares a pass.
    if (least > 0 && least < length) return Range{0, static_cast<int64_t>(length) + least};
    return Range{least, static_cast<int64_t>(length)};
  }

  Value entries_of(const Value& x) const {
    return least == 0 ? as(x, DType::int64) : x - Argument(Scalar(least), DType::int64);
  }
};

class Tally {
 public:
  static std::optional<Tally> of(const Value& x) {
    const auto range = x.count() >= kFewestTabled ? Range::of(x, x.count()) : std::nullopt;
    return range ? std::optional(Tally(x, *range)) : std::nullopt;
  }

  Value values() const { return as(present_ + least_, dtype_); }
  Value counts() const { return take(counts_, present_); }
  Value inverse() const {
    return take(op<"cumulative_sum">({counts_ > 0}, {{"axis", 0}}) - 1, entries_);
  }
  Value first_positions() const {
    const Value table = filled(counts_.shape, INT64_MAX, DType::int64, Device::cpu);
    op<"scatter">({table, iota(entries_.count(), Device::cpu), ravel(entries_)},
                  {{"axis", 0}, {"merge", static_cast<int>(Merge::minimum)}}, &table);
    return take(table, present_);
  }

 private:
  Tally(const Value& x, const Range& range)
      : dtype_(x.dtype),
        least_(range.least),
        entries_(range.entries_of(x)),
        counts_(totals(entries_, 1, range.length)),
        present_(flatnonzero(counts_)) {}

  DType dtype_;
  int64_t least_;
  Value entries_;
  Value counts_;
  Value present_;
};

Value unique(const Value& x, bool equal_nan) {
  if (const auto tally = Tally::of(x)) return tally->values();
  const Value sorted = sort(x, {});
  return take(sorted, Runs(sorted, equal_nan).starts);
}

Value unique_values(const Value& x) { return unique(x, false); }

Values unique_counts(const Value& x) {
  if (const auto tally = Tally::of(x)) return {tally->values(), tally->counts()};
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
  if (const auto tally = flat ? Tally::of(x) : std::nullopt)
    return {tally->values(), tally->first_positions(), tally->inverse(), tally->counts()};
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
  if (const auto tally = Tally::of(x)) return {tally->values(), tally->inverse()};
  const Values found = unique_all(x, {}, false);
  return {found[0], found[2]};
}

// The table's last entry stands for all that is outside the range.
Value look_up(const Value& x, const Value& candidates, const Range& range, bool invert) {
  const Value table = filled({range.length + 1}, invert, DType::boolean, Device::cpu);
  op<"scatter">({table, !invert, range.entries_of(candidates)}, {{"axis", 0}}, &table);
  return take(table, fused(x, {}, [&](const Value& each) {
                const Value entries = cast(range.entries_of(each), DType::uint64);
                return op<"minimum">({entries, range.length});
              }));
}

Value isin(const Value& x, const Value& candidates, bool invert) {
  if (is_on_host(x) && x.count() >= kFewestTabled && !is_inexact(x.dtype) &&
      x.dtype != DType::uint64) {
    if (const auto range = Range::of(candidates, 8 * (x.count() + candidates.count())))
      return look_up(x, candidates, *range, invert);
  }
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
