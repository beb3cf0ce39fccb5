// Functions that join and split arrays.
#include "core/small_vector.h"
#include "core/thread_pool.h"
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

template <class Change>
Values each(const Values& arrays, const Change& change) {
  Values changed;
  changed.reserve(arrays.size());
  for (const Value& array : arrays) changed.push_back(change(array));
  return changed;
}

Value hstack(const Values& arrays) {
  const bool of_vectors = arrays.empty() || arrays[0].rank() <= 1;
  return concat(each(arrays, [](const Value& x) { return with_rank(x, 1); }), of_vectors ? 0 : 1);
}

Value vstack(const Values& arrays) {
  return concat(each(arrays, [](const Value& x) { return with_rank(x, 2); }), 0);
}

Value column_stack(const Values& arrays) {
  const auto as_column = [](const Value& x) { return with_trailing_axes(x, 2 - x.rank()); };
  return concat(each(arrays, as_column), 1);
}

Value append(const Value& x, const Value& values, MaybeAxis axis) {
  return concat({x, values}, axis);
}

Values unstack(const Value& x, int64_t axis) {
  Values parts(x.shape[normalize_axis(axis, x.rank())]);
  for (int64_t position = 0; Value& part : parts) part = at(x, axis, position++);
  return parts;
}

Values array_split(const Value& x, const Integers& sections, int64_t axis) {
  const int64_t length = x.shape[normalize_axis(axis, x.rank())];
  const int64_t count = sections.is_single ? sections.values[0] : std::ssize(sections.values) + 1;
  constexpr int64_t kMostEmptyParts = 1 << 20;
  require(count >= 1 && count - kMostEmptyParts <= length, "an array cannot be split into ", count,
          " parts");
  const auto cut = [&](int64_t part) {
    if (sections.is_single) return share_start(length, count, part);
    return part == 0 ? 0 : part == count ? length : sections.values[part - 1];
  };
  Values parts;
  parts.reserve(count);
  for (int64_t part = 0; part < count; ++part)
    parts.push_back(along(x, axis, cut(part), cut(part + 1)));
  return parts;
}

Values split_evenly(const Value& x, const Integers& sections, int64_t axis) {
  const int64_t count = sections.is_single ? sections.values[0] : 1;
  require(count < 1 || x.shape[normalize_axis(axis, x.rank())] % count == 0, "axis ", axis,
          " does not divide into ", count, " equal parts");
  return array_split(x, sections, axis);
}

}  // namespace

Value concat(const Values& arrays, MaybeAxis axis) {
  require(!arrays.empty(), "needs at least one array");
  if (!axis) return concat(each(arrays, ravel), 0);
  SmallVector<Argument, kMaxArity> operands;
  for (const Value& array : arrays) operands.push_back(array);
  return run(entry<"concat">(), operands, {{"axis", *axis}});
}

Value stack(const Values& arrays, int64_t axis) {
  require(!arrays.empty(), "needs at least one array");
  Dims shape = arrays[0].shape;
  const int position = normalize_axis(axis, shape.size() + 1);
  shape.insert(position, 1);
  const auto as_slab = [&](const Value& x) {
    require(x.shape == arrays[0].shape, "needs arrays of one shape, got ", arrays[0].shape, " and ",
            x.shape);
    return reshape(x, shape);
  };
  return concat(each(arrays, as_slab), position);
}

void add_joining(Table& table) {
  table.add<concat>("concat(arrays, /, axis=0)",
                    "Joins arrays along an axis that they have, or flattened if `axis` is None.");
  table.add<stack>("stack(arrays, /, axis=0)", "Joins arrays of one shape along a new axis.");
  table.add<hstack>("hstack(arrays, /)",
                    "Joins vectors end to end, and other arrays along their second axis.");
  table.add<vstack>("vstack(arrays, /)", "Joins arrays along their first axis. A vector is a row.");
  table.add<column_stack>("column_stack(arrays, /)",
                          "Joins arrays along their second axis. A vector is a column.");
  table.add<append>("append(x, values, /, axis=None)",
                    "A new array of `x` and then `values`, along an axis or flattened.");
  table.add<unstack>("unstack(x, /, *, axis=0) -> tuple", "Views of the positions along an axis.");
  table.add<array_split>(
      "array_split(x, sections, /, axis=0) -> list",
      "Views between these positions of an axis, or so many views of nearly equal length.");
  table.add<split_evenly>("split(x, sections, /, axis=0) -> list",
                          "`array_split`, but a number of parts must divide the axis evenly.");
}

}  // namespace ndb::functions
