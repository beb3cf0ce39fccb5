// Runs a nest. A task is one tile, or where reductions are split, the tiles of one chunk of terms.
#include "core/local_buffer.h"
#include "core/small_vector.h"
#include "core/thread_pool.h"
#include "cpu/prepared.h"
#include "cpu/schedule.h"

namespace ndb::cpu {
namespace {

class TiledNest final : public PreparedKernel {
 public:
  explicit TiledNest(Tiling tiling) : tiling_(std::move(tiling)), span_(tiling_.tile) {
    if (tiling_.splits) span_[lane_] = kLongestColumns;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      tasks_.push_back(divide_up(shape_[axis], span_[axis]));
      if (shape_[axis] % tiling_.tile[axis] != 0) ragged_.push_back(axis);
      work_ *= std::min(shape_[axis], span_[axis]);
    }
    int64_t work_per_element = 0;
    for (Nest::Value& value : tiling_.nest.values) {
      if (value.op != nullptr) work_per_element += value.op->additions;
      if (value.array >= 0) add_array(value);
    }
    work_ *= work_per_element;
    add_schedules();
  }

  void run(std::byte* const* starts) const override {
    LocalBuffer partials(partial_bytes_);
    Bases origins(arrays_ + 1);
    std::copy_n(starts, arrays_, origins.data() + 1);
    for (const Partials& each : partials_) origins[each.array + 1] = partials.data() + each.offset;
    parallel_ranges(tasks_.product(), work_,
                    [&](int64_t begin, int64_t end) { run_tasks(origins, begin, end); });
    for (const Partials& each : partials_) {
      each.kernel(partials.data() + each.offset, tasks_[lane_], tasks_[lane_], each.count,
                  starts[each.array]);
    }
  }

 private:
  using Bases = SmallVector<std::byte*, 64>;

  // An array in which tiles start at different places. Both steps are in bytes.
  struct Moving {
    int base;
    std::array<int64_t, Nest::kMostAxes> task_steps;
    int64_t piece_step;
  };

  // The totals of a split reduction's chunks, which lie side by side for each of its results.
  struct Partials {
    int array;
    int64_t offset;
    int64_t count;
    decltype(ReduceKernels::lines) kernel;
  };

  void add_array(Nest::Value& value) {
    ++arrays_;
    const int64_t size = size_of(value.dtype);
    const int64_t chunks = tiling_.is_split(value) ? tasks_[lane_] : 1;
    Moving moving{value.array + 1, {}, value.strides[lane_] * tiling_.tile[lane_] * size};
    int64_t count = 1;
    for (int axis = 0; axis < shape_.size(); ++axis) {
      value.strides[axis] *= chunks;
      moving.task_steps[axis] = value.strides[axis] * span_[axis] * size;
      if (has_axis(value.axes, axis)) count *= shape_[axis];
    }
    if (chunks > 1) {
      moving.task_steps[lane_] = size;
      const auto& own = kernels().reductions[static_cast<int>(reducer_of(*value.op))];
      partials_.push_back({value.array, partial_bytes_, count, own[index_of(value.dtype)].lines});
      partial_bytes_ += round_up(count * chunks * size, kAlignment);
    }
    if (count * chunks > 1) moving_.push_back(moving);
  }

  // A schedule's number has a bit for each ragged axis at whose edge its tiles lie.
  void add_schedules() {
    const auto add = [&](const std::vector<NestLink>& links) {
      for (Nest::Axes edges = 0; edges < axis_bit(ragged_.size()); ++edges) {
        Dims extents = tiling_.tile;
        for (int at = 0; at < ragged_.size(); ++at) {
          const int64_t axis = ragged_[at];
          if (has_axis(edges, at)) extents[axis] = shape_[axis] % extents[axis];
        }
        const Schedule& added = schedules_.emplace_back(tiling_, links, extents);
        scratch_bytes_ = std::max(scratch_bytes_, added.scratch_bytes);
        lasting_buffers_ = std::max(lasting_buffers_, added.lasting_buffers);
        streams_ = streams_ || added.streams;
      }
    };
    const std::vector<NestLink> unguarded = links_of(tiling_, /*guards=*/false);
    add(unguarded);
    if (std::ranges::count(unguarded, StripOp::check, &NestLink::cheap) > 0)
      add(links_of(tiling_, /*guards=*/true));
  }

  size_t schedule_at(const Dims& task, int64_t piece) const {
    size_t edges = 0;
    for (int at = 0; at < ragged_.size(); ++at) {
      const int64_t axis = ragged_[at];
      const int64_t tiles = (axis == lane_ ? piece : 0) + 1;
      if (task[axis] * span_[axis] + tiles * tiling_.tile[axis] > shape_[axis])
        edges |= axis_bit(at);
    }
    return edges;
  }

  void run_tasks(const Bases& origins, int64_t begin, int64_t end) const {
    Bases bases(arrays_ + 1);
    std::ranges::copy(origins, bases.data());
    bases[0] = thread_scratch(scratch_bytes_);
    SmallVector<const std::byte*, 64> fetched(lasting_buffers_);
    TileState tile{bases.data(), fetched.data(), 0, false};
    const Schedule* present = nullptr;
    const auto run_tile = [&](size_t number) {
      if (std::exchange(present, &schedules_[number]) != &schedules_[number])
        std::ranges::fill(fetched, nullptr);
      tile.met_nan = false;
      for (const Schedule::Stage& stage : present->stages) stage(tile);
    };

    Dims task = tasks_;
    for (int64_t axis = task.size() - 1, rest = begin; axis >= 0; rest /= tasks_[axis--])
      task[axis] = rest % tasks_[axis];
    for (int64_t left = end - begin; left > 0; --left) {
      for (const Moving& each : moving_) {
        bases[each.base] = origins[each.base];
        for (int axis = 0; axis < task.size(); ++axis)
          bases[each.base] += task[axis] * each.task_steps[axis];
      }
      const int64_t length = std::min(span_[lane_], shape_[lane_] - task[lane_] * span_[lane_]);
      for (tile.piece = 0;; ++tile.piece) {
        const size_t number = schedule_at(task, tile.piece);
        run_tile(number);
        if (tile.met_nan) run_tile(number + axis_bit(ragged_.size()));
        if ((tile.piece + 1) * tiling_.tile[lane_] >= length) break;
        for (const Moving& each : moving_) bases[each.base] += each.piece_step;
      }
      for (const Schedule::Stage& stage : present->closing) stage(tile);
      for (int axis = task.size() - 1; axis >= 0 && ++task[axis] == tasks_[axis]; --axis)
        task[axis] = 0;
    }
    if (streams_) kernels().finish_streaming();
  }

  Tiling tiling_;
  const Dims& shape_ = tiling_.nest.shape;
  int lane_ = tiling_.lane();
  Dims span_;    // of a task
  Dims tasks_;   // along each axis
  Dims ragged_;  // the axes whose last tile is shorter
  int64_t work_ = 1;
  int arrays_ = 0;
  std::vector<Moving> moving_;
  std::vector<Partials> partials_;
  int64_t partial_bytes_ = 0;
  std::vector<Schedule> schedules_;  // without guards, and then with any
  int64_t scratch_bytes_ = 0;
  int lasting_buffers_ = 0;
  bool streams_ = false;
};

}  // namespace

std::unique_ptr<PreparedKernel> prepare_nest(const Nest& nest) {
  return std::make_unique<TiledNest>(Tiling::of(nest).value());
}

}  // namespace ndb::cpu
