// Finds a transform's plan, and shares its lines among the threads.
#include "cpu/drivers.h"

#include <numeric>

#include "core/cache.h"
#include "core/traversal.h"
#include "cpu/fourier/plan.h"
#include "cpu/fourier/plans.h"
#include "ops/fourier.h"

namespace ndb::cpu::fourier {
namespace {

constexpr size_t kMostPlans = 64;
constexpr int64_t kMostPlanBytes = int64_t{128} << 20;

// So many bytes of short lines go in small steps, so that reading, computing and writing overlap.
// In cache, the extra calls would cost more than that saves.
constexpr int64_t kBeyondCache = int64_t{12} << 20, kStepBytes = 2048, kAheadBytes = 8192;

// Never destroyed: other threads may still run ops while the process exits.
Cache<const void>* const plans = new Cache<const void>(kMostPlans, kMostPlanBytes);

template <class T>
std::shared_ptr<const Plan<T>> plan_for(const Problem& problem) {
  const int64_t key[] = {problem.length, problem.real, problem.inverse, sizeof(T)};
  if (auto found = plans->find(key))
    return std::static_pointer_cast<const Plan<T>>(std::move(found));
  const auto made = std::make_shared<const Plan<T>>(problem);
  if (made->bytes() <= kMostPlanBytes) plans->add(key, made, made->bytes());
  return made;
}

// The lines of a call, in groups that lie along one axis.
template <class T>
class Groups {
 public:
  Groups(const View& in, const View& out, int axis, bool must_fill_lanes)
      : others_(std::array{in.narrowed(axis, 0, 1)}, out.narrowed(axis, 0, 1)) {
    const Dims& shape = others_.shape;
    // Neighbours in memory are best, unless they are as few as an image's channels.
    const bool takes_longest =
        must_fill_lanes && !shape.empty() && 2 * shape.back() < kernels_of<T>().lanes;
    const Traversal::Axis lines =
        takes_longest
            ? others_.take(static_cast<int>(std::ranges::max_element(shape) - shape.begin()))
            : others_.take_last();
    const auto sheet = [&](const View& view, int64_t stride) {
      const int64_t parts = is_complex(view.dtype) ? 2 : 1;
      return Sheet<T>{view.as<T>(), parts,         view.shape[axis], view.strides[axis] * parts,
                      lines.length, stride * parts};
    };
    in_ = sheet(in, lines.strides[0]);
    out_ = sheet(out, lines.strides[1]);
  }

  bool has_dense_lines() const { return in_.has_dense_lines() && out_.has_dense_lines(); }
  int64_t lines_along_axis() const { return in_.lines; }
  int64_t count(int64_t lines) const {
    return others_.shape.product() * divide_up(in_.lines, lines);
  }

  void prefetch_lines_ahead(int64_t lines) {
    for (Sheet<T>* sheet : {&in_, &out_}) sheet->ahead = lines * sheet->line_stride;
  }

  // Calls body(in, out) for a range of the groups of so many lines.
  template <class Body>
  void visit(int64_t lines, int64_t begin, int64_t end, const Body& body) const {
    const int64_t each = divide_up(in_.lines, lines);
    for (int64_t group = begin; group < end; ++group) {
      const int64_t outer = group / each, first = group % each * lines;
      Sheet<T> in = in_.some_lines(first, lines), out = out_.some_lines(first, lines);
      in.data += offset_at(outer, others_.shape, others_.strides[0]) * in.parts;
      out.data += offset_at(outer, others_.shape, others_.strides[1]) * out.parts;
      body(in, out);
    }
  }

 private:
  Traversal others_;
  Sheet<T> in_, out_;
};

// Fills in the frequencies past `known`, which for real lines are conjugates of earlier ones.
template <class T>
void mirror(const Sheet<T>& sheet, int64_t known) {
  const auto reflect = [sheet](int64_t line, int64_t point) {
    T* start = sheet.data + line * sheet.line_stride;
    const T* from = start + (sheet.points - point) * sheet.point_stride;
    start[point * sheet.point_stride] = from[0];
    start[point * sheet.point_stride + 1] = 0 - from[1];
  };
  parallel_ranges(sheet.points - known, sheet.lines, [&](int64_t begin, int64_t end) {
    if (sheet.has_dense_lines()) {
      for (int64_t line = 0; line < sheet.lines; ++line) {
        for (int64_t point = known + begin; point < known + end; ++point) reflect(line, point);
      }
    } else {
      for (int64_t point = known + begin; point < known + end; ++point) {
        for (int64_t line = 0; line < sheet.lines; ++line) reflect(line, point);
      }
    }
  });
}

template <class T>
void copy_each_real(const Sheet<T> from, const Sheet<T> to) {
  for (int64_t line = 0; line < from.lines; ++line) {
    for (int64_t part = 0; part < from.parts; ++part) {
      const T* source = from.data + line * from.line_stride + part;
      T* target = to.data + line * to.line_stride + part;
#pragma GCC unroll 4
      for (int64_t at = 0; at < from.points; ++at)
        target[at * to.point_stride] = source[at * from.point_stride];
    }
  }
}

// Between any two layouts. Unless the lines are few, it goes by way of short panels.
template <class T>
void copy_lines(const Sheet<T>& from, const Sheet<T>& to) {
  constexpr int64_t kPoints = 64, kFewLines = 3;
  static constexpr auto kInOrder = [] {
    std::array<int32_t, 2 * kPoints> slots{};
    std::iota(slots.begin(), slots.end(), 0);
    return slots;
  }();
  const TypedKernels<T>& own = kernels_of<T>();
  const int64_t stride = (2 * kPoints + 1) * own.lanes;
  const int64_t bytes = divide_up(from.lines, own.lanes) * stride * sizeof(T);
  const auto copy_range = [&](int64_t begin, int64_t end) {
    const Panels<T> panels{reinterpret_cast<T*>(thread_scratch(bytes)), stride};
    for (int64_t first = begin * kPoints; first < end * kPoints; first += kPoints) {
      if (from.lines <= kFewLines) {
        copy_each_real(from.some_points(first, kPoints), to.some_points(first, kPoints));
      } else {
        own.load(from.some_points(first, kPoints), panels, kInOrder.data());
        own.store(panels, kInOrder.data(), 1, to.some_points(first, kPoints));
      }
    }
  };
  parallel_ranges(divide_up(from.points, kPoints), kPoints * from.lines, copy_range);
}

template <class T>
void run_by_lanes(const LaneTransform<T>& plan, const Problem& problem, Groups<T>& groups,
                  T scale) {
  const PanelGroup<T> group = plan.group(!groups.has_dense_lines());
  const int64_t given = problem.results(), line_bytes = 2 * problem.points() * sizeof(T);
  int64_t lines = group.lines();
  if (groups.has_dense_lines() && groups.count(1) * line_bytes >= kBeyondCache) {
    lines = std::min(lines, round_up(divide_up(kStepBytes, line_bytes), kernels_of<T>().lanes));
    groups.prefetch_lines_ahead(std::max(lines, kAheadBytes / line_bytes));
  }
  const int64_t work = std::min(lines, groups.lines_along_axis()) * problem.length;
  parallel_ranges(groups.count(lines), 2 * work, [&](int64_t begin, int64_t end) {
    groups.visit(lines, begin, end, [&](const Sheet<T>& in, const Sheet<T>& out) {
      plan.run(in, out.some_points(0, given), scale, group.panels());
      if (given < out.points) mirror(out, given);
      report_loop_work(work);
    });
  });
}

// Lines that are not dense are copied to `rows`, or from there.
template <class T>
void run_group(const LineTransform<T>& plan, const Sheet<T>& in, const Sheet<T>& out, T scale,
               Panels<T> rows, T* work) {
  const auto dense = [&](const Sheet<T>& sheet) {
    if (sheet.has_dense_lines()) return sheet;
    return Sheet<T>{rows.data, sheet.parts, sheet.points, sheet.parts, sheet.lines, rows.stride};
  };
  const Sheet<T> from = dense(in), to = dense(out);
  if (!in.has_dense_lines()) copy_lines(in, from);
  for (int64_t line = 0; line < in.lines; ++line)
    plan.run(from.data + line * from.line_stride, to.data + line * to.line_stride, scale, work,
             {from.line_stride, to.line_stride});
  if (!out.has_dense_lines()) copy_lines(to, out);
}

template <class T>
void run_by_lines(const LineTransform<T>& plan, const Problem& problem, const Groups<T>& groups,
                  T scale) {
  const bool is_dense = groups.has_dense_lines();
  const int64_t lines =
      is_dense ? 1
               : std::min(PanelGroup<T>(problem.points(), true).lines(), groups.lines_along_axis());
  // An odd number of cache lines, so that the rows do not crowd into one set.
  constexpr int64_t kLine = kAlignment / sizeof(T);
  const int64_t row_reals =
      is_dense ? 0 : (divide_up(2 * problem.frequencies(), kLine) | 1) * kLine;
  const int64_t count = groups.count(lines), given = problem.results();
  const auto run_range = [&](int64_t begin, int64_t end) {
    const Temporaries temporaries;
    LocalBuffer memory((lines * row_reals + plan.work_reals()) * sizeof(T));
    const Panels<T> rows{reinterpret_cast<T*>(memory.data()), row_reals};
    groups.visit(lines, begin, end, [&](const Sheet<T>& in, const Sheet<T>& out) {
      run_group(plan, in, out.some_points(0, given), scale, rows, rows[lines]);
      if (given < out.points) mirror(out, given);
    });
  };
  // With too few lines for the threads, they share each one.
  if (count < std::min<int64_t>(thread_count(), problem.points() / kTaskWork)) {
    run_range(0, count);
  } else {
    parallel_ranges(count, 2 * lines * problem.points(), run_range);
  }
}

void transform(const Call& call, bool inverse) {
  const View& in = call.inputs[0];
  const int axis = normalize_axis(call.attributes.number("axis"), in.rank());
  const Problem problem{(inverse ? call.output : in).shape[axis],
                        is_float(in.dtype) || is_float(call.output.dtype), inverse};
  const double scale = factor_of(scaling_of(call.attributes), problem.length);
  with_float_type(real_dtype(in.dtype), [&]<class T>(T) {
    const auto plan = plan_for<T>(problem);
    Groups<T> groups(in, call.output, axis, plan->can_use_lanes());
    if (const auto* by_lanes =
            plan->by_lanes(groups.lines_along_axis(), groups.has_dense_lines())) {
      run_by_lanes(*by_lanes, problem, groups, static_cast<T>(scale));
    } else {
      run_by_lines(plan->by_lines(), problem, groups, static_cast<T>(scale));
    }
  });
}

}  // namespace

void drop_plans() { plans->clear(); }

}  // namespace ndb::cpu::fourier

namespace ndb::cpu {

void fft(const Call& call) { fourier::transform(call, call.attributes.flag("inverse")); }
void rfft(const Call& call) { fourier::transform(call, false); }
void irfft(const Call& call) { fourier::transform(call, true); }

}  // namespace ndb::cpu
