// Gathers and scatters. A bad index leaves every existing array as it was.
#include "ops/indexing.h"

#include <atomic>
#include <numeric>

#include "core/host_memory.h"
#include "core/thread_pool.h"
#include "cpu/drivers.h"
#include "cpu/reduce.h"
#include "cpu/selection.h"
#include "ops/builder.h"
#include "ops/formulas/arithmetic.h"
#include "ops/formulas/ordering.h"
#include "ops/layout.h"

namespace ndb::cpu {
namespace {

// Calls `body` with a zero of the unsigned type that is as wide as the dtype.
template <class Body>
void with_word_type(DType dtype, const Body& body) {
  if (size_of(dtype) == 1) return body(uint8_t{});
  if (size_of(dtype) == 2) return body(uint16_t{});
  size_of(dtype) == 4 ? body(uint32_t{}) : body(uint64_t{});
}

struct Replace {
  template <class T>
  static T apply(T /*old*/, T value) {
    return value;
  }
};

// Maximum or Minimum. On plain floats their formulas compile to a branch on which is larger, and
// each wrong guess would abandon the loads of the places that come next.
template <class F>
struct Extreme {
  template <class T>
  static T apply(T a, T b) {
    if constexpr (std::is_floating_point_v<T>) {
      if (!std::isunordered(a, b)) [[likely]] {
        // The two orders differ only for zeros of both signs.
        using namespace lanes;
        return bit_cast<T>(std::is_same_v<F, Maximum> ? bits(at_least(a, b)) & bits(at_least(b, a))
                                                      : bits(at_most(a, b)) | bits(at_most(b, a)));
      }
    }
    return F::apply(a, b);
  }
};

// Merges `count` evenly spaced values into as many places.
template <class F, class T>
[[gnu::always_inline]] inline void merge_line(T* __restrict to, int64_t to_step,
                                              const T* __restrict from, int64_t from_step,
                                              int64_t count) {
  // A fixed length lets the compiler use vectors. A shorter line would not repay a call to memcpy.
  constexpr int kGroup = 32 / sizeof(T);
  int64_t at = 0;
  if (to_step == 1 && count >= kGroup) {
    if (std::is_same_v<F, Replace> && from_step == 1) {
      std::memcpy(to, from, count * sizeof(T));
      return;
    }
    const auto merge_groups = [&](int64_t step) __attribute__((always_inline)) {
      for (; at + kGroup <= count; at += kGroup) {
        std::array<T, kGroup> group;
        for (int lane = 0; lane < kGroup; ++lane)
          group[lane] = F::apply(to[at + lane], from[(at + lane) * step]);
        std::memcpy(to + at, group.data(), sizeof group);
      }
    };
    if (from_step == 0) merge_groups(0);
    if (from_step == 1) merge_groups(1);
  }
  for (; at < count; ++at) to[at * to_step] = F::apply(to[at * to_step], from[at * from_step]);
}

template <class T>
void gather_rows(const Selection& selection, const Selection::Rows& rows, std::byte* out) {
  const auto [plane, planes, plane_step, first_choice, count, base, offsets] = rows;
  const T* from = reinterpret_cast<const T*>(base);
  const int64_t inner = selection.inner();
  T* to = reinterpret_cast<T*>(out) + (plane * selection.choices() + first_choice) * inner;
  if (planes > 1) {
    for (int64_t at = 0; at < count; ++at)
      merge_line<Replace>(to + at, count, from + offsets[at], plane_step, planes);
  } else if (inner == 1) {
#pragma GCC unroll 4
    for (int64_t at = 0; at < count; ++at) to[at] = from[offsets[at]];
  } else {
    const auto [lines, length, step] = selection.row_layout();
    for (int64_t line = 0; line < lines; ++line, to += length) {
      const T* start = from + selection.line_offset(line);
      for (int64_t at = 0; at < count; ++at)
        merge_line<Replace>(to + at * inner, 1, start + offsets[at], step, length);
    }
  }
}

// A scatter's values, with a step for each of a selection's planes, choices and inner elements.
struct Values {
  const std::byte* data;
  int64_t plane_step = 0;
  int64_t choice_step = 0;
  int64_t step = 0;
};

template <class F, class T>
void scatter_rows(const Selection& selection, const Selection::Rows& rows, const Values& values) {
  const auto [plane, planes, plane_step, first_choice, count, base, offsets] = rows;
  const int64_t choice_step = values.choice_step;
  const T* from = reinterpret_cast<const T*>(values.data) + plane * values.plane_step +
                  first_choice * choice_step;
  T* to = reinterpret_cast<T*>(base);
  if (planes == 1 && selection.inner() == 1) {
#pragma GCC unroll 4
    for (int64_t at = 0; at < count; ++at) {
      T& place = to[offsets[at]];
      place = F::apply(place, from[at * choice_step]);
    }
    return;
  }
  // A line runs across the planes if there are several, and otherwise along a row.
  const auto [lines, length, step] =
      planes > 1 ? Selection::RowLayout{1, planes, plane_step} : selection.row_layout();
  const int64_t value_step = planes > 1 ? values.plane_step : values.step;
  for (int64_t line = 0; line < lines; ++line, from += length * value_step) {
    T* start = to + selection.line_offset(line);
    for (int64_t at = 0; at < count; ++at)
      merge_line<F>(start + offsets[at], step, from + at * choice_step, value_step, length);
  }
}

using RowScatter = void (*)(const Selection&, const Selection::Rows&, const Values&);

template <class F>
RowScatter row_scatter(DType dtype) {
  return with_element_type(dtype, []<class T>(T) -> RowScatter { return scatter_rows<F, T>; });
}

RowScatter row_scatter(Merge merge, DType dtype) {
  switch (merge) {
    case Merge::add:
      return row_scatter<lanes::Add>(dtype);
    case Merge::multiply:
      return row_scatter<lanes::Multiply>(dtype);
    case Merge::maximum:
      return row_scatter<Extreme<lanes::Maximum>>(dtype);
    case Merge::minimum:
      return row_scatter<Extreme<lanes::Minimum>>(dtype);
    case Merge::replace:
      break;
  }
  RowScatter chosen = nullptr;
  with_word_type(dtype, [&]<class T>(T) { chosen = scatter_rows<Replace, T>; });
  return chosen;
}

// Whether many values are merged into few places, and their order is of no account.
bool suits_tables(const Call& call, const Selection& selection) {
  const Merge merge = merge_of(call.attributes);
  const bool any_order = merge == Merge::maximum || merge == Merge::minimum ||
                         (merge == Merge::add && !is_float(call.output.dtype));
  return any_order && selection.planes() == 1 && selection.inner() > 0 &&
         selection.choices() >= 2 * kTaskWork &&
         call.output.count() * 2 * thread_count() <= selection.choices();
}

// Each thread merges its share into a table of its own, and then the tables are merged.
void scatter_through_tables(const Call& call, RowScatter scatter, const Values& values,
                            int64_t choices) {
  const View& out = call.output;
  const Merge merge = merge_of(call.attributes);
  const int axis = normalize_axis(call.attributes.number("axis"), out.rank());
  const int64_t parts = std::min<int64_t>(thread_count(), choices / kTaskWork);
  const int64_t room = round_up(out.count(), 2 * kAlignment);  // they share no cache line
  const Array tables = new_array({out.dtype, {parts, room}});
  const Dims strides = row_major_strides(out.shape);
  parallel_for(parts, [&](int64_t part) {
    const View table = tables.laid_out(out.shape, strides, part * room);
    part > 0 && merge == Merge::add ? clear(table) : copy_elements(call.inputs[0], table);
    const Selection selection(table, axis, call.inputs.subspan(2));
    selection.for_each(share_start(choices, parts, part), share_start(choices, parts, part + 1),
                       [&](const Selection::Rows& rows) { scatter(selection, rows, values); });
  });
  using build::entry;
  const Op& reduction = merge == Merge::add       ? entry<"sum">()
                        : merge == Merge::maximum ? entry<"max">()
                                                  : entry<"min">();
  const Array used = tables.viewed(tables.narrowed(1, 0, out.count()));
  const Array merged = run_op(reduction, {{"axes", 0}}, std::array{Argument(used)});
  copy_elements(merged.laid_out(out.shape, strides), out);
}

// A take_along as planes of lines, without the axes of length 1.
class Taking {
 public:
  Taking(const View& source, const View& indices, int axis, const View& out)
      : source_(source),
        indices_(indices),
        out_(out),
        along_(indexed_axis(source, axis, indices.dtype)) {
    const auto longer = std::ranges::count_if(out.shape, [](int64_t length) { return length > 1; });
    for (int64_t missing = 2 - longer; missing > 0; --missing) add_axis(1, 0, 0);
    for (int at = 0; at < out.rank(); ++at) {
      if (out.shape[at] == 1) continue;
      add_axis(out.shape[at], at == axis || source.shape[at] == 1 ? 0 : source.strides[at],
               indices.shape[at] == 1 ? 0 : indices.strides[at]);
    }
  }

  // Gives false at an index that is out of range.
  template <class T>
  bool take(int64_t begin, int64_t end) const {
    const int rows = shape_.size() - 2;
    const int64_t width = shape_.back();
    const int64_t area = shape_[rows] * width;
    while (begin < end) {
      const int64_t column = begin % width;
      const int64_t plane_end = std::min(end, begin - begin % area + area);
      const T* from = source_.as<T>() + offset_at(begin, shape_, source_strides_);
      const int64_t* indices = indices_.as<int64_t>() + offset_at(begin, shape_, index_strides_);
      // A line that was entered midway goes alone.
      const int64_t stop = column == 0 ? plane_end : std::min(plane_end, begin - column + width);
      for (; begin < stop; begin = std::min(begin + width, stop)) {
        if (!take_line(from, indices, out_.as<T>() + begin, std::min(width, stop - begin)))
          return false;
        from += source_strides_[rows];
        indices += index_strides_[rows];
      }
    }
    return true;
  }

 private:
  void add_axis(int64_t length, int64_t source_stride, int64_t index_stride) {
    shape_.push_back(length);
    source_strides_.push_back(source_stride);
    index_strides_.push_back(index_stride);
  }

  template <class T>
  bool take_line(const T* from, const int64_t* indices, T* to, int64_t count) const {
    const auto [length, stride, wrap] = along_;
    const int64_t from_step = source_strides_.back();
    const int64_t index_step = index_strides_.back();
    int64_t at = 0;
    if (from_step == 0 && index_step == 1 && stride == 1) {
#pragma GCC unroll 4
      for (; at < count; ++at) {
        const auto index = static_cast<uint64_t>(indices[at]);
        if (index >= static_cast<uint64_t>(length)) break;
        to[at] = from[index];
      }
      indices += at;
    }
    for (; at < count; ++at, from += from_step, indices += index_step) {
      const int64_t index = *indices;
      const int64_t position = index + (index >> 63 & wrap);
      if (static_cast<uint64_t>(position) >= static_cast<uint64_t>(length)) return false;
      to[at] = from[position * stride];
    }
    return true;
  }

  const View& source_;
  const View& indices_;
  const View& out_;
  IndexedAxis along_;
  Dims shape_;
  Dims source_strides_;
  Dims index_strides_;
};

}  // namespace

void gather(const Call& call) {
  const View& source = call.inputs[0];
  const Selection selection(source, normalize_axis(call.attributes.number("axis"), source.rank()),
                            call.inputs.subspan(1));
  void (*copy)(const Selection&, const Selection::Rows&, std::byte*) = nullptr;
  with_word_type(source.dtype, [&]<class T>(T) { copy = gather_rows<T>; });
  parallel_ranges(selection.planes() * selection.choices(), 1 + selection.inner(),
                  [&](int64_t begin, int64_t end) {
                    selection.for_each(begin, end, [&](const Selection::Rows& rows) {
                      copy(selection, rows, call.output.data);
                    });
                  });
}

void check(const Call& call) {
  try {
    gather(call);
  } catch (const Error& error) {
    if (error.status() != NDB_INDEX_OUT_OF_RANGE) throw;
    fail_check(call.attributes);
  }
}

void scatter(const Call& call) {
  const View& out = call.output;
  const Selection selection(out, normalize_axis(call.attributes.number("axis"), out.rank()),
                            call.inputs.subspan(2));
  const int64_t choices = selection.choices();
  const int64_t inner = selection.inner();
  const View& given = call.inputs[1];
  const int64_t selected = selection.planes() * choices * inner;
  Values values{given.data};
  std::shared_ptr<Buffer> copied;
  if (given.count() == selected && given.is_row_major()) {
    values = {given.data, choices * inner, inner, 1};
  } else if (given.count() > 1 && selected > 0) {
    const Held held =
        reshaped(given.broadcast(selection.shape()), {selection.planes(), choices, inner});
    values = {held.data, held.strides[0], held.strides[1], held.strides[2]};
    copied = held.buffer;
  }
  const RowScatter merge = row_scatter(merge_of(call.attributes), out.dtype);
  if (suits_tables(call, selection)) return scatter_through_tables(call, merge, values, choices);
  selection.check_all();
  if (call.inputs[0].data != out.data) copy_elements(call.inputs[0], out);
  if (selected == 0) return;
  // A place that is chosen twice stays with one thread, and so is merged in order.
  parallel_ranges(selection.planes(), 2 * choices * inner, [&](int64_t begin, int64_t end) {
    selection.for_each(begin * choices, end * choices,
                       [&](const Selection::Rows& rows) { merge(selection, rows, values); });
  });
}

// The result is always a new array, so each index is checked as it is used.
void take_along(const Call& call) {
  const View& out = call.output;
  const View& source = call.inputs[0];
  const View& indices = call.inputs[1];
  const int axis = normalize_axis(call.attributes.number("axis"), out.rank());
  const Taking taking(source, indices, axis, out);
  std::atomic<bool> valid = true;
  with_word_type(out.dtype, [&]<class T>(T) {
    parallel_ranges(out.count(), 2, [&](int64_t begin, int64_t end) {
      if (!taking.take<T>(begin, end)) valid = false;
    });
  });
  if (valid) return;
  check_indices(indices, source, axis);
  refuse_changed_indices();
}

void find(const Call& call) {
  const Held mask = row_major(call.inputs[0]);
  auto* out = call.output.as<int64_t>();
  const int64_t wanted = call.output.count();
  const auto find_between = [&](int64_t begin, int64_t end, int64_t first, int64_t last) {
    const int64_t room = std::min(last, wanted) - first;
    if (room <= 0) return;
    const int64_t found =
        kernels().indexing.find(mask.as<uint8_t>(), begin, end, out + first, room);
    std::fill_n(out + first + found, room - found, 0);
  };
  const int64_t whole = mask.count() / kLongestColumns;
  if (std::min(wanted, mask.count()) < 2 * kTaskWork || thread_count() == 1)
    return find_between(0, mask.count(), 0, wanted);
  // Counting each piece's flags shows where its positions start.
  std::vector<int64_t> starts(whole + 2);
  reduce_last_axis(Reducer::sum, {mask.laid_out({whole, kLongestColumns}, {kLongestColumns, 1})},
                   {reinterpret_cast<std::byte*>(&starts[1]), DType::int64, {whole}, {1}});
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  starts.back() = wanted;
  parallel_ranges(whole + 1, kLongestColumns, [&](int64_t begin, int64_t end) {
    find_between(begin * kLongestColumns, std::min(end * kLongestColumns, mask.count()),
                 starts[begin], starts[end]);
  });
}

}  // namespace ndb::cpu
