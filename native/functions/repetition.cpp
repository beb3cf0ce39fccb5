// Functions that repeat, shift and pad the elements of an array.
#include "functions/functions.h"
#include "functions/table.h"
#include "ops/indexing.h"

namespace ndb::functions {
namespace {

// An axis `count` times as long: repeated whole if `outside`, and else position by position.
Value stretched(const Value& x, int axis, int64_t count, bool outside) {
  const int added = outside ? axis : axis + 1;
  Dims shape = x.shape;
  shape.insert(added, 1);
  const Value repeated = copy(broadcast_to(reshape(x, shape), shape.with(added, count)));
  return reshape(repeated, x.shape.with(axis, x.shape[axis] * count));
}

Value tile(const Value& x, const Dims& counts) {
  require(std::ranges::all_of(counts, [](int64_t count) { return count >= 0; }),
          "repetitions cannot be negative, got ", counts);
  Value tiled = with_rank(x, counts.size());
  const int first = tiled.rank() - counts.size();
  for (int at = counts.size() - 1; at >= 0; --at) {
    if (counts[at] != 1) tiled = stretched(tiled, first + at, counts[at], true);
  }
  return counts == Dims::filled(counts.size(), 1) ? copy(tiled) : tiled;
}

Value repeat(const Value& x, const Argument& repeats, MaybeAxis given_axis) {
  if (!given_axis) return repeat(ravel(x), repeats, 0);
  const int axis = normalize_axis(*given_axis, x.rank());
  const int64_t size = repeats.shape().product();
  if (size > 0 && !is_integer(repeats.dtype))
    fail(NDB_INVALID_TYPE, "the counts must be integers, got ", repeats.dtype);
  constexpr const char* kUse = "an index or a length";
  if (size == 1) {
    const Scalar count = read(repeats, kUse);
    require(count.as<double>() >= 0, "a count cannot be negative");
    require(count.fits(DType::int64), "the result is too large");
    return stretched(x, axis, count.as<int64_t>(), false);
  }
  const Value given = as_array(repeats);
  require(size == 0 || !truth(min(given, {}) < 0), "a count cannot be negative");
  require(given.shape == Dims{x.shape[axis]}, "needs one count or ", x.shape[axis], ", got shape ",
          given.shape);
  require(read(sum(given, {}, DType::float64), kUse).as<double>() < 0x1p63,
          "the result is too large");
  // Each position of the result comes from as many as have ended by then.
  const Value ends = op<"cumulative_sum">({as(given, DType::int64)}, {{"axis", 0}});
  const int64_t total = size == 0 ? 0 : read(at(ends, 0, -1), kUse).as<int64_t>();
  const Value endings = filled({total + 1}, 0, DType::int64, given.device);
  op<"scatter">({endings, 1, ends}, {{"axis", 0}, {"merge", static_cast<int>(Merge::add)}},
                &endings);
  return take(x, op<"cumulative_sum">({along(endings, 0, 0, total)}, {{"axis", 0}}), axis);
}

Value roll(const Value& x, const Dims& shifts, const Axes& axis) {
  if (!axis) return reshape(roll(ravel(x), shifts, Dims{0}), x.shape);
  const Dims& axes = *axis;
  require(shifts.size() == axes.size() || shifts.size() == 1 || axes.size() == 1,
          "needs one shift, or one for each axis; got ", shifts, " and ", axes);
  const int count = shifts.size() == 1 ? axes.size() : shifts.size();
  Value rolled = count == 0 ? copy(x) : x;
  for (int at = 0; at < count; ++at) {
    const int each = normalize_axis(axes[at % axes.size()], x.rank());
    const int64_t length = std::max<int64_t>(x.shape[each], 1);
    const int64_t cut = (length - shifts[at % shifts.size()] % length) % length;
    rolled =
        op<"concat">({along(rolled, each, cut), along(rolled, each, 0, cut)}, {{"axis", each}});
  }
  return rolled;
}

enum class Mode : uint8_t { constant, edge, reflect, symmetric, wrap };

// Where the places from `first` to `last` of a padded axis come from.
Value source_positions(int64_t length, const Dims& widths, Mode mode, int64_t first, int64_t last) {
  const Value positions = iota(last - first, Device::cpu) - (widths[0] - first);
  if (mode == Mode::edge || length == 1) return op<"clip">({positions, 0, length - 1});
  if (mode == Mode::wrap) return positions % length;
  const int64_t period = mode == Mode::reflect ? 2 * length - 2 : 2 * length;
  const Value mirrored = (mode == Mode::symmetric ? -1 : 0) - positions;
  return op<"minimum">({positions % period, mirrored % period});
}

void check_pairs(std::string_view name, const Dims& shape, int rank) {
  const bool fits =
      shape.size() <= 2 && broadcasts_to(shape, {rank, 2}) && (shape.empty() || shape.back() > 0);
  require(fits, name, " must be a number, a pair or ", rank, " pairs, got shape ", shape);
}

// A pair for each axis.
std::vector<Dims> widths_of(const Lists& given, int rank) {
  std::vector<Dims> widths = given.lists;
  if (given.depth == 1) {
    Dims pair;
    for (const Dims& width : given.lists) pair.push_back(width[0]);
    widths = {pair};
  }
  require(!widths.empty(), "pad_width is empty");
  const auto unlike_first = [&](const Dims& pair) { return pair.size() != widths[0].size(); };
  require(std::ranges::none_of(widths, unlike_first), "pad_width mixes pairs with single numbers");
  for (Dims& pair : widths) {
    check_pairs("pad_width", {std::ssize(widths), pair.size()}, rank);
    pair = {pair[0], pair.back()};
    require(pair[0] >= 0 && pair[1] >= 0, "a width cannot be negative, got ", pair);
    check_shape(pair.first(1));
    check_shape(pair.from(1));
  }
  widths.resize(rank, Dims(widths[0]));
  return widths;
}

Value padded_with(const Value& x, const std::vector<Dims>& widths, const Argument& values) {
  Dims shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] += widths[axis][0] + widths[axis][1];
  const bool is_one_value = values.shape().empty();
  Value padded = canvas(shape, is_one_value ? values : Argument(false), x);
  if (!is_one_value) {
    check_pairs("constant_values", values.shape(), x.rank());
    const Value pairs = broadcast_to(as(as_array(values), x.dtype), {x.rank(), 2});
    if (!padded.traced()) padded = copy(padded);
    for (int axis = 0; axis < x.rank(); ++axis) {
      const Value pair = at(pairs, 0, axis);
      padded = put(padded, Slices(shape).take(axis, 0, widths[axis][0]), at(pair, 0, 0));
      padded = put(padded, Slices(shape).take(axis, shape[axis] - widths[axis][1]), at(pair, 0, 1));
    }
  }
  Slices inside(shape);
  for (int axis = 0; axis < x.rank(); ++axis)
    inside.take(axis, widths[axis][0], widths[axis][0] + x.shape[axis]);
  return put(padded, inside, x);
}

// One pass over a large array: the inside is copied, and then each axis in turn gets its borders,
// across all that is there by then.
Value padded_in_place(const Value& x, const std::vector<Dims>& widths, Mode mode,
                      const Argument& value) {
  Dims shape = x.shape;
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] += widths[axis][0] + widths[axis][1];
  Value padded = new_array({x.dtype, shape});
  const auto inside_from = [&](int first) {
    Slices inside(shape);
    for (int axis = first; axis < x.rank(); ++axis)
      inside.take(axis, widths[axis][0], widths[axis][0] + x.shape[axis]);
    return slice(padded, inside);
  };
  assign(inside_from(0), x);
  for (int axis = 0; axis < x.rank(); ++axis) {
    const int64_t end = widths[axis][0] + x.shape[axis];
    for (const auto& [first, last] : {std::pair(int64_t{0}, widths[axis][0]), {end, shape[axis]}}) {
      const Value border = along(inside_from(axis + 1), axis, first, last);
      if (mode == Mode::constant) {
        assign(border, value);
      } else if (first < last) {
        const Value sources = source_positions(x.shape[axis], widths[axis], mode, first, last);
        assign(border, take(inside_from(axis), sources, axis));
      }
    }
  }
  return padded;
}

Value pad(const Value& x, const Lists& pad_width, std::string_view mode_name, const Fill& values) {
  const auto mode = static_cast<Mode>(
      choice("mode", mode_name, {"constant", "edge", "reflect", "symmetric", "wrap"}));
  const std::vector<Dims> widths = widths_of(pad_width, x.rank());
  if (is_on_host(x) && x.count() >= 65536 && values.is_number())
    return padded_in_place(x, widths, mode, values);
  if (mode == Mode::constant) return padded_with(x, widths, values);
  std::optional<Value> padded;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (widths[axis] == Dims{0, 0}) continue;
    require(x.shape[axis] > 0, "axis ", axis, " is empty, so mode '", mode_name,
            "' has nothing to repeat");
    const int64_t length = widths[axis][0] + x.shape[axis] + widths[axis][1];
    padded = take(padded.value_or(x),
                  source_positions(x.shape[axis], widths[axis], mode, 0, length), axis);
  }
  return padded ? *padded : copy(x);
}

Value border(const Value& x, const Lists& widths, const Fill& value) {
  return bordered(x, widths.lists, value);
}

}  // namespace

Value bordered(const Value& x, const std::vector<Dims>& widths, const Argument& value) {
  Value result = x;
  for (int axis = 0; axis < std::ssize(widths); ++axis) {
    require(axis < x.rank() && widths[axis].size() == 2, "widths come in pairs, one for each axis");
    const int64_t before = widths[axis][0];
    const int64_t after = widths[axis][1];
    if (before > 0 || after > 0) {
      const Value fill = filled({}, value, x.dtype, x.device);
      const auto side = [&](int64_t width) {
        return broadcast_to(fill, result.shape.with(axis, std::max<int64_t>(width, 0)));
      };
      Values parts{side(before), result, side(after)};
      std::erase_if(parts, [&](const Value& part) { return part.shape[axis] == 0; });
      result = concat(parts, axis);
    }
    if (before < 0 || after < 0)
      result = along(result, axis, -std::min<int64_t>(before, 0), after < 0 ? after : INT64_MAX);
  }
  return result;
}

void add_repetition(Table& table) {
  table.add<tile>("tile(x, repetitions, /)",
                  "The whole array, repeated so many times along each of its last axes.");
  table.add<repeat>(
      "repeat(x, /, repeats, axis=None)",
      "Each position along an axis, or of the flattened array, repeated by one count or its own.");
  table.add<roll>(
      "roll(x, /, shift, axis=None)",
      "Elements moved along axes, or along the flat array; what leaves one end enters the other.");
  table.add<pad>("pad(x, /, pad_width, mode='constant', *, constant_values=0)",
                 "`x` with a border, as NumPy's `pad` makes it. `mode` is \"constant\", \"edge\", "
                 "\"reflect\", \"symmetric\" or \"wrap\".\n\n"
                 "pad_width and `constant_values` are each one number, a pair (before, after), or "
                 "a pair for each axis.");
  table.add<border>("internal.bordered(x, widths, value=0)",
                    "Pads the first axes with a value, and crops where a width is negative.");
}

}  // namespace ndb::functions
