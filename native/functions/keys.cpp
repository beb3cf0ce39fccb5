// Indexing and assignment by NumPy's rules, with integer arrays and masks as well as slices.
#include "core/small_vector.h"
#include "functions/functions.h"
#include "functions/table.h"
#include "ops/rules.h"

namespace ndb::functions {
namespace {

using Kind = Index::Kind;

// A slice of every axis, and its shape once integers drop axes and None adds them.
struct Selection {
  Slices slices;
  Dims shape;

  Value of(const Value& x) const {
    const auto& [start, step, count] = slices;
    if (x.traced()) return shape == count ? slice(x, slices) : reshape(slice(x, slices), shape);
    // Only axes of length 1 come and go, so the others keep their strides.
    const Placement placement = slice_placement(start, step, count, x);
    Dims strides;
    for (int source = 0; const int64_t length : shape) {
      while (length != 1 && count[source] == 1) ++source;
      strides.push_back(length == 1 ? 1 : placement.strides[source++]);
    }
    return {x, shape, strides, placement.offset};
  }
};

bool is_mask(const Index& index) {
  return index.kind == Kind::array && index.array->dtype == DType::boolean;
}

bool has(const Key& key, Kind kind) { return std::ranges::count(key, kind, &Index::kind) > 0; }

// How many axes of the array it indexes.
int width_of(const Index& index) {
  if (is_mask(index)) return index.array->rank();
  return index.kind == Kind::new_axis || index.kind == Kind::ellipsis ? 0 : 1;
}

// How many the ellipsis stands for, or that follow the last index.
int spare_axes(const Key& key, int rank) {
  if (std::ranges::count(key, Kind::ellipsis, &Index::kind) > 1)
    fail(NDB_INDEX_OUT_OF_RANGE, "an index can have only one ellipsis");
  int used = 0;
  for (const Index& index : key) used += width_of(index);
  if (used > rank)
    fail(NDB_INDEX_OUT_OF_RANGE, used, " indices are too many for an array with ", rank, " axes");
  return rank - used;
}

// For a key without arrays.
Selection select(const Key& key, const Dims& shape) {
  const int spare = spare_axes(key, shape.size());
  Selection selection{Slices(shape), {}};
  int axis = 0;
  for (const Index& index : key) {
    if (index.kind == Kind::position) {
      selection.slices.start[axis] = position_in(shape, axis, index.start);
      selection.slices.count[axis++] = 1;
    } else if (index.kind == Kind::slice) {
      selection.slices.take(axis, index.start, index.stop, index.step);
      selection.shape.push_back(selection.slices.count[axis++]);
    } else if (index.kind == Kind::new_axis) {
      selection.shape.push_back(1);
    } else {
      for (const int end = axis + spare; axis < end;) selection.shape.push_back(shape[axis++]);
    }
  }
  while (axis < shape.size()) selection.shape.push_back(shape[axis++]);
  return selection;
}

// As in NumPy and the standard, an empty axis of a mask suits any length.
void check_mask(const Value& mask, const Dims& lengths) {
  const auto suits = [](int64_t own, int64_t length) { return own == length || own == 0; };
  if (std::ranges::equal(mask.shape, lengths, suits)) return;
  fail(NDB_INDEX_OUT_OF_RANGE, "a mask of shape ", mask.shape, " does not match the lengths ",
       lengths, " that it indexes");
}

// A key with arrays: a view, and then a gather from consecutive axes of it.
class Gather {
 public:
  Gather(const Key& key, const Dims& shape) : selection_(select(basic_part(key, shape), shape)) {
    for (const Value& index : indices_) {
      try {
        chosen_ = broadcast_shapes(chosen_, index.shape);
      } catch (const Error&) {
        fail(NDB_INDEX_OUT_OF_RANGE, "indices of shapes ", chosen_, " and ", index.shape,
             " do not broadcast together");
      }
    }
    order_ = axes_in_order(selection_.shape.size());
    if (!separated_) return;
    // Arrays that something else separates put their result first.
    std::stable_partition(order_.begin(), order_.end(),
                          [&](int64_t axis) { return axes_.contains(axis); });
    axes_[0] = 0;
  }

  Value read(const Value& x) const { return with_indices(entry<"gather">(), {view_of(x)}); }

  Value write(const Value& x, const Argument& given) const {
    const int rank = order_.size() - axes_.size() + chosen_.size();
    Value values = for_assignment(given, x.dtype, rank);
    if (values.rank() > 0) values = to_device(values, x.device);
    const Value view = view_of(x);
    const Value changed = with_indices(entry<"scatter">(), {view, values}, &view);
    if (!changed.traced()) return x;
    const Value restored = moveaxis(changed, axes_in_order(order_.size()), order_);
    return put(x, selection_.slices, reshape(restored, selection_.slices.count));
  }

 private:
  // Collects the arrays, and puts whole axes in their places. Beside an array, an integer is one.
  Key basic_part(const Key& key, const Dims& shape) {
    constexpr Index kWhole{Kind::slice, 0, INT64_MAX, 1, nullptr};
    const int spare = spare_axes(key, shape.size());
    indices_.reserve(key.count);
    Key basic;
    int source_axis = 0;
    int view_axis = 0;
    for (const Index& index : key) {
      const int width = index.kind == Kind::ellipsis ? spare : width_of(index);
      if (index.kind == Kind::array || index.kind == Kind::position) {
        separated_ = separated_ || (!axes_.empty() && !follows_array_);
        add_indices(index, shape.from(source_axis).first(width));
        for (int axis = 0; axis < std::max(width, 1); ++axis) {
          axes_.push_back(view_axis + axis);
          basic.push_back(width == 0 ? Index{Kind::new_axis, 0, 0, 0, nullptr} : kWhole);
        }
      } else {
        basic.push_back(index);
      }
      follows_array_ = index.kind == Kind::array || index.kind == Kind::position;
      source_axis += width;
      view_axis += index.kind == Kind::ellipsis ? width : std::max(width, 1);
    }
    return basic;
  }

  void add_indices(const Index& index, const Dims& lengths) {
    if (!is_mask(index)) {
      indices_.push_back(index.kind == Kind::array ? as_indices(*index.array)
                                                   : as_array(index.start));
      return;
    }
    check_mask(*index.array, lengths);
    // A mask without axes indexes a new one.
    for (Value& found : nonzero(with_rank(*index.array, 1))) indices_.push_back(std::move(found));
  }

  Value view_of(const Value& x) const {
    return separated_ ? permute_dims(selection_.of(x), order_) : selection_.of(x);
  }

  Value with_indices(const Op& op, std::initializer_list<Argument> first,
                     const Value* out = nullptr) const {
    SmallVector<Argument, kMaxArity> operands;
    for (const Argument& operand : first) operands.push_back(operand);
    for (const Value& index : indices_) operands.push_back(index);
    return run(op, operands, {{"axis", axes_[0]}}, out);
  }

  Values indices_;
  Dims axes_;  // of the view, one for each of the indices
  bool follows_array_ = false;
  bool separated_ = false;
  Selection selection_;
  Dims chosen_;
  Dims order_;  // brings the indexed axes together
};

Value get_with_one_array(const Value& x, const Value& index) {
  if (index.dtype != DType::boolean) return take(x, index);
  const Dims lengths = x.shape.first(index.rank());
  check_mask(index, lengths);
  return take(reshape(x, Dims{lengths.product()} + x.shape.from(index.rank())), flatnonzero(index));
}

// One value under a mask needs no positions, so it is faster and can be compiled.
bool is_masked_fill(const Value& x, const Key& key, const Argument& value) {
  if (key.count != 1 || !is_mask(key.items[0])) return false;
  const Value& mask = *key.items[0].array;
  const bool is_one = value.shape().empty();
  return is_one && mask.rank() <= x.rank() && mask.shape == x.shape.first(mask.rank());
}

Value set(Out target, const Key& key, const Fill& value) {
  const Value& x = *target.array;
  if (is_masked_fill(x, key, value)) {
    const Value mask = to_device(*key.items[0].array, x.device);
    const Value chosen = with_trailing_axes(mask, x.rank() - mask.rank());
    return op<"where">({chosen, for_assignment(value, x.dtype, 0), x}, {}, &x);
  }
  if (has(key, Kind::array)) return Gather(key, x.shape).write(x, value);
  const Selection selection = select(key, x.shape);
  if (!x.traced() && !value.traced()) return assign(selection.of(x), value);
  const Value values = for_assignment(value, x.dtype, selection.shape.size());
  return put(x, selection.slices,
             reshape(broadcast_to(values, selection.shape), selection.slices.count));
}

Value set_all(Out target, const Fill& value) { return assign(*target.array, value); }

}  // namespace

Value get(const Value& x, const Key& key) {
  if (!has(key, Kind::array)) {
    const Selection selection = select(key, x.shape);
    // One element is a value of its own, as in NumPy, so `a[0], a[1] = a[1], a[0]` swaps.
    const bool is_element = selection.shape.empty() && !has(key, Kind::ellipsis);
    return is_element ? copy(selection.of(x)) : selection.of(x);
  }
  if (key.count == 1 && width_of(key.items[0]) <= x.rank() &&
      (!is_mask(key.items[0]) || x.traced() || x.is_row_major()))
    return get_with_one_array(x, *key.items[0].array);
  return Gather(key, x.shape).read(x);
}

void add_keys(Table& table) {
  table.add<get>("array.get_item(x, key, /)",
                 "`x[key]`. It is a view, unless the key holds an array or names one element.");
  table.add<set>("array.set_item(x, key, value, /)",
                 "`x[key] = value`, broadcast and converted. If the key repeats a position, the "
                 "last value wins.");
  table.add<set_all>("array.set(x, value, /)",
                     "Overwrites every element with `value`, broadcast and converted. Returns "
                     "this array.");
}

}  // namespace ndb::functions
