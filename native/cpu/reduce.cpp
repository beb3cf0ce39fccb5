// Reductions. The reduced axes become one, last; kernels then run along it or across its neighbour,
// whichever is contiguous. A long axis is reduced in fixed pieces, and then those results are.
#include "cpu/reduce.h"

#include "core/local_buffer.h"
#include "core/thread_pool.h"
#include "core/traversal.h"
#include "cpu/drivers.h"
#include "cpu/prepared.h"
#include "cpu/row_pieces.h"
#include "ops/layout.h"

namespace ndb::cpu {
namespace {

View without_last_axis(View view) {
  view.shape.pop_back();
  view.strides.pop_back();
  return view;
}

// A small contiguous array whose reduced axes are neighbours goes straight to the kernels.
struct DirectReduction {
  const ReduceKernels& own;
  int64_t planes, length, columns;
  int64_t in_size, out_size;

  void run(const std::byte* from, std::byte* to) const {
    if (columns == 1) return own.lines(from, length, length, planes, to);
    for (int64_t plane = 0; plane < planes; ++plane) {
      own.columns(from + plane * length * columns * in_size, length, columns, columns,
                  to + plane * columns * out_size);
    }
  }
};

std::optional<DirectReduction> as_direct(const Call& call, Reducer reducer) {
  const View& in = call.inputs[0];
  const Dims& axes = call.attributes.list("axes");
  const int64_t count = consecutive_count(in);
  if (count == 0 || count > kLongestColumns) return std::nullopt;
  uint64_t reduced = 0;
  for (const int64_t axis : axes) reduced |= uint64_t{1} << (axis < 0 ? axis + in.rank() : axis);
  int64_t planes = 1;
  int64_t length = 1;
  int64_t columns = 1;
  for (int axis = 0; axis < in.rank(); ++axis) {
    if ((reduced >> axis & 1) == 0) {
      (length > 1 ? columns : planes) *= in.shape[axis];
    } else if (in.shape[axis] > 1) {
      if (columns > 1) return std::nullopt;
      length *= in.shape[axis];
    }
  }
  if (columns > kWidestColumns) return std::nullopt;
  return DirectReduction{kernels_for(reducer, in.dtype), planes, length, columns, size_of(in.dtype),
                         size_of(call.output.dtype)};
}

// The extremes of single elements, as when `vmap` maps a function that also takes arrays.
bool only_copies(const Call& call, Reducer reducer) {
  return (reducer == Reducer::max || reducer == Reducer::min) && is_float(call.output.dtype) &&
         call.inputs[0].count() == call.output.count();
}

View in_shape_of_input(const Call& call) {
  return call.output.laid_out(call.inputs[0].shape, row_major_strides(call.inputs[0].shape));
}

void reduce_short_axis(Reducer reducer, const TermLines& source, const View& out);

// Not inlined, so that only this case has the buffer on its stack.
[[gnu::noinline]] void reduce_a_copy(Reducer reducer, const View& in, const View& out) {
  LocalBuffer room(in.type().bytes());
  const View copy{room.data(), in.dtype, in.shape, row_major_strides(in.shape)};
  copy_elements(in, copy);
  reduce_short_axis(reducer, {copy}, out);
}

// The lines are no longer than kLongestColumns.
void reduce_short_axis(Reducer reducer, const TermLines& source, const View& out) {
  const View& in = source.x;
  const int64_t length = in.shape.back();
  const int64_t stride = in.strides.back();
  // Nested as the input is, so that the kernels' neighbours are neighbours in its memory.
  Traversal outer(std::array{out, without_last_axis(source.other)}, without_last_axis(in));
  const Traversal::Axis inner = outer.take_last();
  const int64_t out_stride = inner.strides[0];
  const int64_t other_stride = inner.strides[1];
  const int64_t in_stride = inner.strides[2];
  const bool along = stride == 1 || length == 1;
  if (!along && in_stride != 1) return reduce_a_copy(reducer, in, out);

  const ReduceKernels& own = kernels_for(reducer, in.dtype);
  const TermKernels::Kernel of_terms = source.terms == nullptr ? nullptr
                                       : along                 ? source.terms->lines
                                                               : source.terms->columns;
  const bool other_follows =
      other_stride == 0 || other_stride == (source.other.strides.back() == 0 ? 1 : in_stride);
  const int64_t lines = inner.length;
  const int64_t planes = outer.shape.product();
  if (!along && planes == 1 && stride == lines && out_stride == 1 && of_terms == nullptr &&
      is_float(in.dtype) &&
      reduce_by_row_pieces(own, in.laid_out({length, lines}, {lines, 1}), out.data))
    return;
  const int64_t batch =
      of_terms != nullptr && !other_follows ? 1
      : along ? std::clamp<int64_t>(kTaskWork / length, 1, kWidestColumns)
              : std::clamp(round_up(lines / thread_count(), 64), int64_t{64}, kWidestColumns);
  const int64_t batches = divide_up(lines, batch);
  // By value, so that another core gets all it needs for a matrix from a few lines.
  const auto run = [=, &outer, kernel = along ? own.lines : own.columns,
                    step = along ? in_stride : stride, from = in.data, other = source.other.data,
                    to = out.data, in_size = size_of(in.dtype),
                    out_size = size_of(out.dtype)](int64_t begin, int64_t end) {
    LocalBuffer results(along && out_stride == 1 ? 0 : std::min(batch, lines) * out_size);
    for (int64_t task = begin; task < end; ++task) {
      const int64_t first = task % batches * batch;
      const int64_t count = std::min(batch, lines - first);
      const auto start_of = [&](int array, int64_t line_stride) {
        return first * line_stride +
               (planes > 1 ? offset_at(task / batches, outer.shape, outer.strides[array]) : 0);
      };
      std::byte* target = to + start_of(0, out_stride) * out_size;
      // The kernel for columns rewrites its results, in lines that another core may share.
      const bool in_place = along && (out_stride == 1 || count == 1);
      const std::byte* start = from + start_of(2, in_stride) * in_size;
      std::byte* totals = in_place ? target : results.data();
      if (of_terms == nullptr) {
        kernel(start, length, step, count, totals);
      } else {
        of_terms({start, other + start_of(1, other_stride) * in_size, other_stride == 0}, length,
                 step, count, totals);
      }
      if (!in_place)
        kernels().copies[out_size]({results.data(), 0, 1}, {target, 0, out_stride}, 1, count);
    }
  };
  parallel_ranges(planes * batches, length * std::min(batch, lines), run);
}

// The last axis as `count` pieces of kLongestColumns.
View in_pieces(const View& lines, int64_t count) {
  View pieces = lines.narrowed(lines.rank() - 1, 0, count);
  pieces.strides.back() *= kLongestColumns;
  pieces.shape.push_back(kLongestColumns);
  pieces.strides.push_back(lines.strides.back());
  return pieces;
}

// `any` or `all` of one line, in ever longer stretches, until one of them decides it.
void find_truth(Reducer reducer, const View& line, const View& out) {
  const int64_t length = line.shape[0];
  for (int64_t first = 0, most = kLongestColumns; first < length; first += most, most *= 16) {
    reduce_last_axis(reducer, {line.narrowed(0, first, std::min(most, length - first))}, out);
    if (*out.as<bool>() == (reducer == Reducer::max)) return;
  }
}

// Whether the kernels can read these lines where they lie, in runs that repay each call.
bool lies_well(const View& lines) {
  constexpr int64_t kSmallPlane = 32;
  if (lines.strides.back() == 1 || lines.shape.back() == 1) return true;
  const Traversal outer({}, without_last_axis(lines));
  return !outer.shape.empty() && outer.strides[0].back() == 1 &&
         outer.shape.back() * lines.shape.back() > kSmallPlane;
}

}  // namespace

void reduce_last_axis(Reducer reducer, const TermLines& in, const View& out) {
  const int64_t length = in.x.shape.back();
  if (length <= kLongestColumns) return reduce_short_axis(reducer, in, out);

  const int last = in.x.rank() - 1;
  const int64_t whole = length / kLongestColumns;
  const int64_t rest = length % kLongestColumns;
  const Array partials =
      new_array({out.dtype, in.x.shape.with(last, divide_up(length, kLongestColumns))});
  reduce_short_axis(reducer, {in_pieces(in.x, whole), in.terms, in_pieces(in.other, whole)},
                    partials.narrowed(last, 0, whole));
  if (rest > 0) {
    const auto end_of = [&](const View& all) { return all.narrowed(last, length - rest, rest); };
    reduce_short_axis(reducer, {end_of(in.x), in.terms, end_of(in.other)},
                      without_last_axis(partials.narrowed(last, whole, 1)));
  }
  reduce_last_axis(reducer, {partials}, out);
}

std::unique_ptr<PreparedKernel> prepare_reduce(const Call& call, Reducer reducer) {
  if (only_copies(call, reducer)) return prepare_copy(call.inputs[0], in_shape_of_input(call));
  const std::optional<DirectReduction> direct = as_direct(call, reducer);
  if (!direct) return nullptr;
  return prepared([own = *direct](std::byte* const* starts) { own.run(starts[0], starts[1]); });
}

void reduce(const Call& call, Reducer reducer) {
  const View& in = call.inputs[0];
  const Dims& given_axes = call.attributes.list("axes");
  if (only_copies(call, reducer)) return copy_elements(in, in_shape_of_input(call));
  if (const auto direct = as_direct(call, reducer)) return direct->run(in.data, call.output.data);
  if (in.count() == 0) return fill(call.output, reducer == Reducer::product ? 1 : 0);

  const Dims axes = normalize_axes(given_axes, in.rank());
  const Dims nesting = order_of_terms(reducer, in);
  const auto is_innermost = [&](int64_t axis) { return axis == memory_order(in.strides).back(); };
  // A slab must use the whole of each cache line that it reads.
  if (in.count() > kLongestColumns && (std::ranges::any_of(axes, is_innermost) ||
                                       in.count() / call.output.count() <= kLongestColumns / 16)) {
    const std::optional<View> in_place = lines_in_place(in, axes, nesting);
    if (!in_place || !lies_well(*in_place)) {
      const Link copy{&cast_op(), in.dtype, {0}};
      return reduce_by_slabs(reducer, {{&copy, 1}, call.inputs, in},
                             kept_then_reduced(axes, nesting), axes.size(), call.output);
    }
  }
  const Held lines = lines_along(in, axes, nesting);
  const Dims shape = lines.shape.first(lines.rank() - 1);
  const View out = call.output.laid_out(shape, row_major_strides(shape));
  if (out.dtype == DType::boolean && shape.empty()) return find_truth(reducer, lines, out);
  reduce_last_axis(reducer, {lines}, out);
}

}  // namespace ndb::cpu
