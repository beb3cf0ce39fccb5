#include "cpu/tile_memory.h"

#include "core/host_memory.h"
#include "core/traversal.h"
#include "cpu/chain.h"

namespace ndb::cpu {

TileMemory::TileMemory(Schedule& schedule, const Tiling& tiling, std::span<const NestLink> links,
                       const Dims& extents)
    : schedule_(schedule), tiling_(tiling), extents_(extents), states_(tiling.nest.values.size()) {
  for (size_t at = 0; at < links.size(); ++at) {
    for (const int operand : links[at].operands) states_[operand].last_reader = at;
  }
  for (int value = 0; value < std::ssize(states_); ++value) {
    if (!tiling.is_split(value_of(value))) continue;
    // First, so that every schedule of the nest has the groups in the same place.
    const int64_t lines = shape_of(value_of(value).axes, tiling.tile).product();
    states_[value].place = {fresh(lines * tiling.pieces() * kGroupBytes), {}};
  }
  for (int value = 0; value < std::ssize(states_); ++value) {
    if (value_of(value).op == nullptr)
      states_[value].place = value_of(value).array >= 0 ? array_of(value) : place_number(value);
  }
  plan_fetching(links);
}

Place TileMemory::place_number(int value) {
  const Place place{fresh(size(value)), dense(0)};
  with_float_type(value_of(value).dtype, [&]<class T>(T) {
    schedule_.stages.emplace_back(
        [to = Address(place), number = static_cast<T>(value_of(value).number)](TileState& tile) {
          *reinterpret_cast<T*>(to.in(tile)) = number;
        });
  });
  return place;
}

// A reduction or a copy has too little to do to hide the wait for memory. The longest run of cheap
// links has more, so it fetches what they will reach in the next tile.
void TileMemory::plan_fetching(std::span<const NestLink> links) {
  const Axes all = tiling_.nest.all_axes();
  size_t longest = 0;
  for (size_t first = 0, end = 0; first < links.size(); first = end) {
    for (++end; end < links.size() && share_strips(tiling_, links[first], links[end]);) ++end;
    if (links[first].cheap && (value_of(links[first].value).axes | tiling_.unrolled) == all &&
        end - first > longest) {
      longest = end - first;
      fetching_link_ = first;
    }
  }
  if (longest == 0) return;
  for (int value = 0; value < std::ssize(states_); ++value) {
    const Nest::Value& own = value_of(value);
    if (own.array < 0 || own.axes != all || own.trails) continue;
    const auto reader = std::ranges::find_if(
        links, [&](const NestLink& link) { return std::ranges::count(link.operands, value) > 0; });
    const bool is_copied = own.strides[tiling_.lane()] > 1;
    if (!is_copied && (own.op != nullptr || reader == links.end() || reader->cheap)) continue;
    int64_t span = 1;
    for (int axis = 0; axis < extents_.size(); ++axis)
      span += (extents_[axis] - 1) * own.strides[axis];
    // The strips pass over so many elements, for which each slab has one.
    const int64_t slab = count_of(all & ~tiling_.unrolled);
    if (span < count_of(all) || span > kMostWoven * slab || (!is_copied && span > count_of(all)))
      continue;
    fetched_.push_back({value, divide_up(span, slab)});
    states_[value].is_fetched = true;
  }
}

std::span<const TileMemory::Fetch> TileMemory::fetched_by(size_t first_link) const {
  return std::span(fetched_).first(first_link == fetching_link_ ? fetched_.size() : 0);
}

Dims TileMemory::shape_of(Axes axes, Dims extents) {
  for (int axis = 0; axis < extents.size(); ++axis) {
    if (!has_axis(axes, axis)) extents[axis] = 1;
  }
  return extents;
}

Dims TileMemory::dense(Axes axes) const {
  Dims strides = Dims::filled(extents_.size(), 0);
  int64_t stride = 1;
  for (int at = extents_.size() - 1; at >= 0; --at) {
    const int64_t axis = tiling_.order[at];
    if (has_axis(axes, axis) && extents_[axis] > 1)
      strides[axis] = std::exchange(stride, stride * extents_[axis]);
  }
  return strides;
}

View TileMemory::view_of(const Dims& strides, Axes axes) const {
  return {nullptr, DType::boolean, shape_of(axes, extents_), strides};
}

bool TileMemory::is_uniform(int value, Axes along) const {
  for (int axis = 0; axis < extents_.size(); ++axis) {
    if (has_axis(along, axis) && states_[value].place.strides[axis] != 0) return false;
  }
  return true;
}

Place TileMemory::array_of(int value) const {
  Place place{{value_of(value).array + 1, 0}, value_of(value).strides};
  for (int axis = 0; axis < extents_.size(); ++axis) {
    if (extents_[axis] == 1) place.strides[axis] = 0;
  }
  return place;
}

Address TileMemory::fresh(int64_t bytes) {
  int64_t& used = schedule_.scratch_bytes;
  return {Address::kScratch, std::exchange(used, used + round_up(bytes, kAlignment))};
}

Address TileMemory::take(int owner, int64_t bytes) {
  std::vector<int64_t>& spare = spare_[bytes];
  if (spare.empty()) spare.push_back(fresh(bytes).offset);
  states_[owner].buffers.emplace_back(bytes, spare.back());
  spare.pop_back();
  return {Address::kScratch, states_[owner].buffers.back().second};
}

void TileMemory::release(int value, size_t next_link) {
  if (states_[value].last_reader >= next_link) return;
  for (const auto& [bytes, offset] : std::exchange(states_[value].buffers, {}))
    spare_[bytes].push_back(offset);
}

Address TileMemory::strip_room(size_t number) {
  while (strip_rooms_.size() <= number) strip_rooms_.push_back(fresh(kStripBytes));
  return strip_rooms_[number];
}

// A result that this tile would write in place, but that is better written past the cache.
bool TileMemory::is_streamed(int value) const {
  const Axes axes = value_of(value).axes;
  return shape_of(axes, tiling_.nest.shape).product() * size(value) >= kStreamedBytes &&
         array_of(value).strides == dense(axes) && count_of(axes) * size(value) >= kStripBytes;
}

Place TileMemory::place_result(int value) {
  const Axes axes = value_of(value).axes;
  if (value_of(value).array >= 0 && array_of(value).strides == dense(axes) && !is_streamed(value))
    return states_[value].place = array_of(value);
  return states_[value].place = {take(value, count_of(axes) * size(value)), dense(axes)};
}

void TileMemory::write_out(int value) {
  const Place& place = states_[value].place;
  const Nest::Value& result = value_of(value);
  if (result.array < 0 || place.base != Address::kScratch || tiling_.is_split(result)) return;
  if (!is_streamed(value))
    return schedule_.stages.push_back(copy(place, array_of(value), result.axes, size(value)));
  schedule_.streams = true;
  schedule_.stages.emplace_back([kernel = kernels().stream_rows, from = Address(place),
                                 to = Address(array_of(value)),
                                 bytes = count_of(result.axes) * size(value)](TileState& tile) {
    kernel(from.in(tile), {to.in(tile), 0}, 1, bytes);
  });
}

Schedule::Stage TileMemory::copy(const Place& from, const Place& to, Axes axes,
                                 int64_t size) const {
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
  return [size, kernel = kernels().copies[size], from = side(from, 0), to = side(to, 1),
          shape = planes.shape, rows = rows.length, columns = columns.length](TileState& tile) {
    for (int64_t plane = 0, count = shape.product(); plane < count; ++plane) {
      const auto grid = [&](const Side& own) {
        return Grid{own.start.in(tile) + offset_at(plane, shape, own.planes) * size, own.row_stride,
                    own.column_stride};
      };
      kernel(grid(from), grid(to), rows, columns);
    }
  };
}

// An input that lacks an axis often gives tile after tile the same values.
bool TileMemory::lasts(int value) const {
  return value_of(value).op == nullptr && value_of(value).axes != tiling_.nest.all_axes();
}

Address TileMemory::room_for(int value, int64_t bytes) {
  return lasts(value) ? fresh(bytes) : take(value, bytes);
}

void TileMemory::add_fetch(int value, const Schedule::Stage& stage) {
  if (!lasts(value)) return schedule_.stages.push_back(stage);
  schedule_.stages.emplace_back(
      [stage, base = array_of(value).base, number = schedule_.lasting_buffers++](TileState& tile) {
        if (std::exchange(tile.fetched[number], tile.bases[base]) != tile.bases[base]) stage(tile);
      });
}

Place TileMemory::spread(int value, Axes axes) {
  State& state = states_[value];
  const Dims strides = dense(axes);
  if (state.place.strides == strides) return state.place;
  const auto known = std::ranges::find(state.copies, strides, &Place::strides);
  if (known != state.copies.end()) return *known;
  const Place place{room_for(value, count_of(axes) * size(value)), strides};
  add_fetch(value, copy(state.place, place, axes, size(value)));
  return state.copies.emplace_back(place);
}

// Where the nest reads all of a few interleaved arrays, such as the columns of points, one copy
// takes them apart.
bool TileMemory::unweave(int value) {
  const std::vector<Nest::Value>& values = tiling_.nest.values;
  const int64_t stride = states_[value].place.strides[tiling_.lane()];
  const int64_t count = extents_[tiling_.lane()];
  if (value_of(value).op != nullptr || lasts(value) || stride > kMostWoven ||
      count_of(value_of(value).axes) != count)
    return false;
  std::vector<int> planes{value};
  for (;;) {
    const auto before = std::ranges::find(values, planes[0], &Nest::Value::next);
    if (before == values.end()) break;
    planes.insert(planes.begin(), static_cast<int>(before - values.begin()));
  }
  while (value_of(planes.back()).next >= 0) planes.push_back(value_of(planes.back()).next);
  if (std::ssize(planes) != stride) return false;
  const int64_t step = round_up(count * size(value), kAlignment);
  const Address to = fresh(stride * step);
  schedule_.stages.emplace_back([=, kernel = kernels().copies[size(value)],
                                 from = Address(array_of(planes[0])),
                                 row = step / size(value)](TileState& tile) {
    kernel({from.in(tile), 1, stride}, {to.in(tile), row, 1}, stride, count);
  });
  for (int64_t at = 0; at < stride; ++at)
    states_[planes[at]].place = {{to.base, to.offset + at * step}, dense(value_of(value).axes)};
  return true;
}

const Place& TileMemory::along_lanes(int value) {
  const int64_t stride = states_[value].place.strides[tiling_.lane()];
  if (stride != 0 && stride != 1 && !unweave(value))
    states_[value].place = spread(value, value_of(value).axes);
  return states_[value].place;
}

Address TileMemory::repeated(int value) {
  std::optional<Address>& known = states_[value].repeated;
  if (known) return *known;
  const Address to = room_for(value, kRepeatedBytes);
  add_fetch(value,
            [to, kernel = kernels().repeats[size(value)], from = Address(states_[value].place)](
                TileState& tile) { kernel(from.in(tile), to.in(tile)); });
  return known.emplace(to);
}

}  // namespace ndb::cpu
