#include "cpu/schedule.h"

#include <bit>
#include <map>
#include <set>

#include "core/host_memory.h"
#include "core/traversal.h"
#include "cpu/chain.h"

namespace ndb::cpu {
namespace {

using Axes = Nest::Axes;

// Strips take shorter rows as one line, at the price of copying out what is repeated along them.
constexpr int64_t kLeastRowBytes = 512;
constexpr int kScratch = 0;

struct Address {
  int base = kScratch;
  int64_t offset = 0;

  std::byte* in(const TileState& tile) const { return tile.bases[base] + offset; }
};

struct Place : Address {
  Dims strides;
};

StripOp reversed(StripOp op) {
  if (op == StripOp::subtract) return StripOp::subtract_from;
  return op == StripOp::divide ? StripOp::divide_into : op;
}

class Scheduler {
 public:
  Scheduler(Schedule& schedule, const Tiling& tiling, std::span<const NestLink> links,
            const Dims& extents)
      : schedule_(schedule),
        tiling_(tiling),
        values_(tiling.nest.values),
        links_(links),
        extents_(extents),
        states_(values_.size()) {
    for (size_t at = 0; at < links.size(); ++at) {
      for (const int operand : links[at].operands) states_[operand].last_reader = at;
    }
    for (int value = 0; value < std::ssize(values_); ++value) {
      if (values_[value].op == nullptr) states_[value].place = array_of(value);
      // First, so that every schedule of the nest has them in the same place.
      if (tiling.is_split(values_[value]))
        states_[value].place.offset = fresh(count_of(values_[value].axes, tiling.tile) * groups());
    }
  }

  void run() {
    for (size_t first = 0, end = 0; first < links_.size(); first = end) {
      const NestLink& link = links_[end++];
      const Nest::Value& value = values_[link.value];
      while (link.cheap && end < links_.size() && links_[end].cheap &&
             values_[links_[end].value].axes == value.axes &&
             values_[links_[end].value].dtype == value.dtype)
        ++end;
      if (link.cheap) {
        add_strips(first, end);
      } else {
        value.reduced != 0 ? add_reduction(link) : add_map(link);
      }
      for (const NestLink& done : links_.subspan(first, end - first)) {
        write_out(done.value);
        release(done.value, end);
        for (const int operand : done.operands) release(operand, end);
      }
    }
  }

 private:
  struct State {
    Place place;
    size_t last_reader = 0;
    std::vector<Place> copies;
    std::optional<Address> repeated;
    std::vector<std::pair<int64_t, int64_t>> buffers;  // their sizes and offsets
  };

  // ---- Places ----

  static int64_t count_of(Axes axes, const Dims& extents) {
    int64_t count = 1;
    for (int axis = 0; axis < extents.size(); ++axis)
      count *= has_axis(axes, axis) ? extents[axis] : 1;
    return count;
  }
  int64_t count_of(Axes axes) const { return count_of(axes, extents_); }
  int64_t size(int value) const { return size_of(values_[value].dtype); }

  // Bytes for one line of a split reduction: a group from each piece of a chunk.
  int64_t groups() const { return kLongestColumns / tiling_.tile[tiling_.lane()] * kGroupBytes; }

  Dims dense(Axes axes) const {
    Dims strides = Dims::filled(extents_.size(), 0);
    int64_t stride = 1;
    for (int at = extents_.size() - 1; at >= 0; --at) {
      const int64_t axis = tiling_.order[at];
      if (has_axis(axes, axis) && extents_[axis] > 1)
        strides[axis] = std::exchange(stride, stride * extents_[axis]);
    }
    return strides;
  }

  Place array_of(int value) const {
    Place place{{values_[value].array + 1, 0}, values_[value].strides};
    for (int axis = 0; axis < extents_.size(); ++axis) {
      if (extents_[axis] == 1) place.strides[axis] = 0;
    }
    return place;
  }

  bool is_scalar(int value) const { return states_[value].place.strides == dense(0); }

  View view_of(const Dims& strides, Axes axes) const {
    Dims shape = extents_;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (!has_axis(axes, axis)) shape[axis] = 1;
    }
    return {nullptr, DType::boolean, shape, strides};
  }

  int64_t fresh(int64_t bytes) {
    return std::exchange(schedule_.scratch_bytes,
                         schedule_.scratch_bytes + round_up(bytes, kAlignment));
  }

  Address take(int owner, int64_t bytes) {
    std::vector<int64_t>& spare = spare_[bytes];
    if (spare.empty()) spare.push_back(fresh(bytes));
    states_[owner].buffers.emplace_back(bytes, spare.back());
    spare.pop_back();
    return {kScratch, states_[owner].buffers.back().second};
  }

  void release(int value, size_t next_link) {
    if (states_[value].last_reader >= next_link) return;
    for (const auto& [bytes, offset] : std::exchange(states_[value].buffers, {}))
      spare_[bytes].push_back(offset);
  }

  bool is_streamed(int value) const {
    const Axes axes = values_[value].axes;
    return count_of(axes, tiling_.nest.shape) * size(value) >= kStreamedBytes &&
           array_of(value).strides == dense(axes) && count_of(axes) * size(value) >= kStripBytes;
  }

  Place place_result(int value) {
    const Axes axes = values_[value].axes;
    if (values_[value].array >= 0 && array_of(value).strides == dense(axes) && !is_streamed(value))
      return states_[value].place = array_of(value);
    return states_[value].place = {take(value, count_of(axes) * size(value)), dense(axes)};
  }

  // ---- Copies ----

  Schedule::Stage copy(const Place& from, const Place& to, Axes axes, int64_t size) const {
    const View source = view_of(from.strides, axes);
    Traversal planes({&source, 1}, view_of(to.strides, axes));
    const Traversal::Axis columns = planes.take_last();
    const Traversal::Axis rows = planes.take_last();
    struct Side {
      Address start;
      Dims planes;
      int64_t row_stride, column_stride;
    };
    const auto side = [&](Address start, int at) {
      return Side{start, planes.strides[at], rows.strides[at], columns.strides[at]};
    };
    return [size, kernel = table_.copies[size], from = side(from, 0), to = side(to, 1),
            shape = planes.shape, rows = rows.length, columns = columns.length](TileState& tile) {
      for (int64_t plane = 0, count = shape.product(); plane < count; ++plane) {
        const auto grid = [&](const Side& own) {
          return Grid{own.start.in(tile) + offset_at(plane, shape, own.planes) * size,
                      own.row_stride, own.column_stride};
        };
        kernel(grid(from), grid(to), rows, columns);
      }
    };
  }

  // An input that lacks an axis often gives tile after tile the same values.
  bool lasts(int value) const {
    return values_[value].op == nullptr && values_[value].axes != tiling_.nest.all_axes();
  }

  void add_fetch(int value, const Schedule::Stage& stage) {
    if (!lasts(value)) return schedule_.stages.push_back(stage);
    schedule_.stages.emplace_back([stage, base = values_[value].array + 1,
                                   number = schedule_.lasting_buffers++](TileState& tile) {
      if (std::exchange(tile.fetched[number], tile.bases[base]) != tile.bases[base]) stage(tile);
    });
  }

  Address room_for(int value, int64_t bytes) {
    return lasts(value) ? Address{kScratch, fresh(bytes)} : take(value, bytes);
  }

  // The value over these axes, with its elements consecutive.
  Place spread(int value, Axes axes) {
    State& state = states_[value];
    const Dims strides = dense(axes);
    if (state.place.strides == strides) return state.place;
    const auto known = std::ranges::find(state.copies, strides, &Place::strides);
    if (known != state.copies.end()) return *known;
    const Place place{room_for(value, count_of(axes) * size(value)), strides};
    add_fetch(value, copy(state.place, place, axes, size(value)));
    return state.copies.emplace_back(place);
  }

  // Gathers an input whose elements do not follow each other along the lanes.
  const Place& along_lanes(int value) {
    const int64_t stride = states_[value].place.strides[tiling_.lane()];
    if (stride != 0 && stride != 1) states_[value].place = spread(value, values_[value].axes);
    return states_[value].place;
  }

  Address repeated(int value) {
    std::optional<Address>& known = states_[value].repeated;
    if (known) return *known;
    const Address to = room_for(value, kRepeatedBytes);
    add_fetch(value,
              [to, kernel = table_.repeats[size(value)], from = Address(states_[value].place)](
                  TileState& tile) { kernel(from.in(tile), to.in(tile)); });
    return known.emplace(to);
  }

  void write_out(int value) {
    const Place& place = states_[value].place;
    if (values_[value].array < 0 || place.base != kScratch || tiling_.is_split(values_[value]))
      return;
    const Axes axes = values_[value].axes;
    if (!is_streamed(value))
      return schedule_.stages.push_back(copy(place, array_of(value), axes, size(value)));
    schedule_.streams = true;
    schedule_.stages.emplace_back([kernel = table_.stream_rows, from = Address(place),
                                   to = Address(array_of(value)),
                                   bytes = count_of(axes) * size(value)](TileState& tile) {
      kernel(from.in(tile), {to.in(tile), 0}, 1, bytes);
    });
  }

  // ---- Links ----

  void add_map(const NestLink& link) {
    const Nest::Value& value = values_[link.value];
    std::array<Address, kMaxArity> from;
    std::array<bool, kMaxArity> repeats{};
    for (size_t at = 0; at < link.operands.size(); ++at) {
      const int operand = link.operands[at];
      along_lanes(operand);
      repeats[at] = is_scalar(operand);
      from[at] = repeats[at] ? repeated(operand) : Address(spread(operand, value.axes));
    }
    const MapKernel kernel = kernel_for(table_, *value.op, values_[link.operands.front()].dtype,
                                        values_[link.operands.back()].dtype, value.dtype);
    schedule_.stages.emplace_back(
        [=, to = Address(place_result(link.value)), count = count_of(value.axes)](TileState& tile) {
          std::array<Stream, kMaxArity> operands;
          for (int at = 0; at < kMaxArity; ++at) operands[at] = {from[at].in(tile), repeats[at]};
          kernel(operands.data(), to.in(tile), count);
        });
  }

  // Says how strips reach each value that the links read from outside, and gives the rows and
  // columns that they run over.
  std::pair<int64_t, int64_t> reach_operands(std::span<const NestLink> run,
                                             std::map<int, StripInstruction>& reach) {
    const Axes axes = values_[run[0].value].axes;
    const int64_t bytes = size(run[0].value);
    std::vector<int> outside;
    std::vector<View> views;
    for (const NestLink& link : run) {
      for (const int operand : link.operands) {
        if (std::ranges::count(run, operand, &NestLink::value) > 0) continue;
        outside.push_back(operand);
        views.push_back(view_of(along_lanes(operand).strides, axes));
      }
    }
    Traversal planes(views, view_of(dense(axes), axes));
    const Traversal::Axis columns = planes.take_last();
    const Traversal::Axis rows = planes.take_last();
    const bool in_place =
        planes.shape.empty() && (rows.length == 1 || columns.length * bytes >= kLeastRowBytes) &&
        std::ranges::all_of(columns.strides, [](int64_t step) { return step == 0 || step == 1; });
    for (size_t at = 0; at < outside.size(); ++at) {
      const int value = outside[at];
      const bool scalar = in_place ? columns.strides[at] == 0 : is_scalar(value);
      const Place place = in_place || scalar ? states_[value].place : spread(value, axes);
      reach[value] = {code_of(StripOp::load, scalar), place.base, place.offset,
                      in_place ? rows.strides[at] * bytes : 0, scalar ? 0 : -1};
    }
    if (in_place) return {rows.length, columns.length};
    return {1, count_of(axes)};
  }

  void add_strips(size_t first, size_t end) {
    const std::span<const NestLink> run = links_.subspan(first, end - first);
    std::map<int, StripInstruction> reach;
    const auto [rows, columns] = reach_operands(run, reach);
    for (const NestLink& link : run) {
      if (values_[link.value].array < 0 && states_[link.value].last_reader < end) continue;
      const Place place = place_result(link.value);
      reach[link.value] = {0, place.base, place.offset, columns * size(link.value), -1};
    }
    std::vector<StripInstruction> code;
    const auto emit = [&](StripOp op, int value) {
      code.push_back(reach.at(value));
      code.back().code += code_of(op);
    };
    int held = -1;
    for (size_t at = first; at < end; ++at) {
      const auto& [value, operands, cheap] = links_[at];
      const StripOp op = cheap.value();
      const bool swaps = operands.front() != held && operands.back() == held;
      if (operands.front() != held && !swaps) emit(StripOp::load, operands.front());
      if (operands.size() == 2) {
        emit(swaps ? reversed(op) : op, operands[swaps ? 0 : 1]);
      } else if (op != StripOp::keep) {
        code.push_back({code_of(op)});
      }
      held = value;
      // A strip of a value that only these links read is enough.
      for (const int operand : operands) {
        if (is_strip_.contains(operand)) release(operand, at + 1);
      }
      if (!reach.contains(value) && (states_[value].last_reader > at + 1 ||
                                     std::ranges::count(links_[at + 1].operands, value) > 1)) {
        reach[value] = {0, kScratch, take(value, kStripBytes).offset};
        is_strip_.insert(value);
      }
      if (reach.contains(value)) emit(StripOp::store, value);
    }
    schedule_.stages.emplace_back([kernel = table_.of(values_[held].dtype).nests->strips,
                                   code = std::move(code), rows = rows,
                                   columns = columns](TileState& tile) {
      tile.met_nan |= kernel({code.data(), code.data() + code.size(), rows, columns}, tile.bases);
    });
  }

  // ---- Reductions ----

  void add_reduction(const NestLink& link) {
    const Nest::Value& value = values_[link.value];
    const int reducer = static_cast<int>(reducer_of(*value.op));
    const int axis = std::countr_zero(value.reduced);
    const Place terms = spread(link.operands[0], value.axes | value.reduced);
    const int64_t length = extents_[axis];
    const int64_t count = count_of(value.axes);
    const int64_t bytes = size(link.value);
    const auto lines = table_.reductions[reducer][index_of(value.dtype)].lines;
    const NestKernels& own = *table_.of(value.dtype).nests;
    const Address from = terms;
    if (tiling_.is_split(value)) {
      const Address folded = states_[link.value].place;
      const int64_t step = groups();
      schedule_.stages.emplace_back([=, fold = own.folds[reducer]](TileState& tile) {
        for (int64_t line = 0; line < count; ++line) {
          fold(from.in(tile) + line * length * bytes, length,
               folded.in(tile) + line * step + tile.piece * kGroupBytes);
        }
      });
      const Place totals{{kScratch, fresh(count * bytes)}, dense(value.axes)};
      schedule_.closing.emplace_back([=, to = Address(totals)](TileState& tile) {
        lines(folded.in(tile), (tile.piece + 1) * kGroupBytes / bytes, step / bytes, count,
              to.in(tile));
      });
      return schedule_.closing.push_back(copy(totals, array_of(link.value), value.axes, bytes));
    }
    schedule_.stages.emplace_back([=, columns = own.columns[reducer], width = terms.strides[axis],
                                   to = Address(place_result(link.value))](TileState& tile) {
      if (width == 1) return lines(from.in(tile), length, length, count, to.in(tile));
      for (int64_t done = 0; done < count; done += width) {
        columns(from.in(tile) + done * length * bytes, length, width, width,
                to.in(tile) + done * bytes);
      }
    });
  }

  Schedule& schedule_;
  const Tiling& tiling_;
  const std::vector<Nest::Value>& values_;
  std::span<const NestLink> links_;
  const Dims& extents_;
  const Kernels& table_ = kernels();
  std::vector<State> states_;
  std::set<int> is_strip_;
  std::map<int64_t, std::vector<int64_t>> spare_;  // offsets of buffers, by size
};

}  // namespace

Schedule::Schedule(const Tiling& tiling, std::span<const NestLink> links, const Dims& extents) {
  Scheduler(*this, tiling, links, extents).run();
}

}  // namespace ndb::cpu
