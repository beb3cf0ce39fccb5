#include "cpu/tiling.h"

#include <bit>

#include "cpu/chain.h"
#include "cpu/lowering.h"
#include "cpu/nest_links.h"

namespace ndb::cpu {
namespace {

// Bytes of one value in a tile. Smaller pays for more calls; larger spills a nest out of L1.
constexpr int64_t kTileBytes = 8192;
// Larger tiles than that must still be enough to share evenly among threads.
constexpr int64_t kFewestTiles = 64;
// The least along the lane axis, where a tile has the choice.
constexpr int64_t kLeastLaneBytes = 512;
// Elements of one value when whole axes leave no choice. They still stay in L2.
constexpr int64_t kLargestTile = kLongestColumns;
// A reduced last axis this short is not worth a vector's lanes, which go across its lines instead.
constexpr int64_t kShortAxis = 32;
// More distant pieces of an array than this in a tile are more than the processor fetches ahead.
constexpr int64_t kMostPieces = 8;

void merge_axes(Nest& nest) {
  for (int inner = nest.shape.size() - 1; inner > 0; --inner) {
    const int outer = inner - 1;
    const auto continues = [&](const Nest::Value& value) {
      return has_axis(value.axes, outer) == has_axis(value.axes, inner) &&
             has_axis(value.reduced, outer) == has_axis(value.reduced, inner) &&
             (value.array < 0 || value.strides[outer] == value.strides[inner] * nest.shape[inner]);
    };
    if (!std::ranges::all_of(nest.values, continues)) continue;
    const Nest::Axes before = axis_bit(outer) - 1;
    for (Nest::Value& value : nest.values) {
      for (Nest::Axes* set : {&value.axes, &value.reduced})
        *set = (*set & before) | (*set >> 1 & ~before);
      if (value.array >= 0) value.strides.erase(outer);
    }
    nest.shape[inner] *= nest.shape[outer];
    nest.shape.erase(outer);
  }
}

// What a nest's values ask of its tiles.
struct Needs {
  explicit Needs(const Nest& nest) {
    for (const Nest::Value& value : nest.values) {
      if (value.reduced == 0) widest = std::max(widest, size_of(value.dtype));
      if (finds_position(value)) whole |= value.reduced;
      if (value.axes != 0 && !has_axis(value.axes, nest.shape.size() - 1)) has_row_values = true;
      reduced |= value.reduced;
      if (value.op != nullptr) whole |= nest.all_axes() & ~(value.axes | value.reduced);
      for (const int operand : value.read()) {
        const Nest::Value& source = nest.values[operand];
        whole |= source.reduced;
        if (source.op != nullptr) spread |= value.axes & ~source.axes;
      }
      if (std::popcount(value.reduced) > 1) suits = false;
      if (value.array < 0 || value.axes != nest.all_axes()) continue;
      ++full_arrays;
      has_full_result = has_full_result || value.op != nullptr;
      if (std::abs(value.strides.back()) > 1 && value.strides.contains(1)) suits = false;
    }
  }

  int64_t widest = 1;
  Nest::Axes reduced = 0;
  // Those that a tile must span: a reduction along one is read, or else tiles along it would each
  // compute the same value.
  Nest::Axes whole = 0;
  Nest::Axes spread = 0;  // a computed value is repeated along these
  int full_arrays = 0;
  bool has_full_result = false;
  bool has_row_values = false;  // which lack only the last axis, or others too
  bool suits = true;
};

int lane_axis(const Dims& shape, const Needs& needs) {
  const int last = shape.size() - 1;
  const bool is_woven = shape[last] < kMostWoven && (needs.has_row_values || needs.reduced != 0);
  if (!is_woven && (shape[last] > kShortAxis || !has_axis(needs.reduced, last))) return last;
  // Transposing a whole array costs more than reducing its lines.
  if (needs.full_arrays > 0 && shape[last] > kMostWoven && !has_axis(needs.spread, last))
    return last;
  for (int axis = last - 1; axis >= 0; --axis) {
    if (shape[axis] >= 2 * kShortAxis && !has_axis(needs.whole, axis)) return axis;
  }
  return last;
}

// The axes of the largest value that a link keeps in a tile.
Nest::Axes held_axes(const Nest& nest, const NestLink& link) {
  const Nest::Value& value = nest.values[link.value];
  return link.terms == SumOf::squared_differences ? value.axes : value.axes | value.reduced;
}

int64_t count_in(const Dims& tile, Nest::Axes axes) {
  int64_t count = 1;
  for (int axis = 0; axis < tile.size(); ++axis) count *= has_axis(axes, axis) ? tile[axis] : 1;
  return count;
}

int64_t most_held(const Tiling& tiling, std::span<const NestLink> links) {
  int64_t most = 1;
  for (const NestLink& link : links) {
    most = std::max(most, count_in(tiling.tile, held_axes(tiling.nest, link)));
    for (const int operand : link.operands)
      most = std::max(most, count_in(tiling.tile, tiling.nest.values[operand].axes));
  }
  return most;
}

// Where strips and sums do all the work, a tile has few buffers and may be larger. Where many
// arrays compete with its buffers for L1, it is smaller.
int64_t tile_bytes(const Tiling& tiling, const Needs& needs) {
  const int lane = tiling.lane();
  const auto needs_no_buffer = [&](const NestLink& link) {
    const Nest::Value& value = tiling.nest.values[link.value];
    return link.cheap || (value.reduced == axis_bit(lane) && reducer_of(*value.op) == Reducer::sum);
  };
  if (!std::ranges::all_of(links_of(tiling, /*guards=*/false), needs_no_buffer))
    return needs.full_arrays >= 4 ? kTileBytes / 2 : kTileBytes;
  // These lines are read again, so they must stay in L1. Short ones come in enough to fill a
  // vector.
  if (has_axis(needs.whole, lane))
    return tiling.nest.shape[lane] * needs.widest < kTileBytes / 4 ? 2 * kTileBytes : kTileBytes;
  const int64_t bytes = tiling.nest.shape.product() * needs.widest;
  if ((tiling.unrolled != 0 && needs.full_arrays > 0) ||
      (needs.has_full_result && bytes >= kStreamedBytes))
    return kTileBytes;
  return std::clamp<int64_t>(std::bit_floor<uint64_t>(bytes / kFewestTiles), kTileBytes,
                             4 * kTileBytes);
}

}  // namespace

std::optional<Tiling> Tiling::of(const Nest& nest) {
  Tiling tiling{lowered(nest), {}, {}};
  merge_axes(tiling.nest);
  const Dims& shape = tiling.nest.shape;
  const Needs needs(tiling.nest);
  if (!needs.suits) return std::nullopt;

  const int lane = lane_axis(shape, needs);
  const int last = shape.size() - 1;
  if ((needs.reduced & ~axis_bit(lane)) != 0 && shape[lane] <= kShortAxis) return std::nullopt;
  const Nest::Axes whole = (needs.whole | needs.reduced | axis_bit(last)) & ~axis_bit(lane);
  tiling.order = axes_in_order(shape.size());
  tiling.order.erase(lane);
  tiling.order.push_back(lane);
  if (lane != last && shape[last] <= kMostWoven) {
    tiling.unrolled = axis_bit(last);
    tiling.order.erase(last - 1);
    tiling.order.insert(0, last);
  }
  // Each part of a value may need two places.
  if (std::ssize(tiling.nest.values) * 2 * (tiling.unrolled != 0 ? kMostWoven : 1) >
      kMostStripPlaces)
    return std::nullopt;
  Dims& tile = tiling.tile = Dims::filled(shape.size(), 1);
  for (int axis = 0; axis <= last; ++axis) tile[axis] = has_axis(whole, axis) ? shape[axis] : 1;

  const int64_t bytes = tile_bytes(tiling, needs);
  const int64_t room = bytes / needs.widest / tile.product();
  const int64_t piece = std::bit_floor<uint64_t>(std::max(room, kLeastLaneBytes / needs.widest));
  const bool spans = has_axis(needs.whole, lane) || shape[lane] < 2 * piece;
  tile[lane] = spans ? shape[lane] : piece;
  tiling.splits = !spans && has_axis(needs.reduced, lane);
  const std::vector<NestLink> links = links_of(tiling, /*guards=*/true);
  if (most_held(tiling, links) > kLargestTile ||
      (tiling.splits && shape[lane] > kLongestColumns * kLongestColumns))
    return std::nullopt;

  // Terms that are never stored take no room.
  const bool is_lean =
      needs.full_arrays == 0 && std::ranges::none_of(links, [&](const NestLink& link) {
        return (held_axes(tiling.nest, link) & whole & ~tiling.unrolled) != 0;
      });
  int64_t more = std::max<int64_t>((is_lean ? bytes / needs.widest : room) / tile[lane], 1);
  for (int axis = last; axis >= 0; --axis) {
    if (axis == lane || has_axis(whole, axis)) continue;
    // A multiple of 16 starts each tile on a cache line.
    tile[axis] = shape[axis] < 2 * more ? shape[axis] : more - (more < 32 ? 0 : more % 16);
    more = std::max<int64_t>(more / tile[axis], 1);
  }
  int cut = last;
  while (cut > 0 && tile[cut] == shape[cut]) --cut;
  if (needs.full_arrays > 0 && tile.first(cut).product() > kMostPieces) return std::nullopt;
  return tiling;
}

}  // namespace ndb::cpu
