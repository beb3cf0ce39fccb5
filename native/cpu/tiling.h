// How a nest is cut into tiles.
#pragma once

#include "cpu/kernels.h"
#include "ops/nest.h"

namespace ndb::cpu {

// Lines no longer than this are transposed by a few shuffles.
constexpr int64_t kMostWoven = 4;

struct Tiling {
  // Nothing for a nest whose tiles would not stay in cache, or would be slow to gather.
  static std::optional<Tiling> of(const Nest& nest);

  Nest nest;   // with as few axes as possible; each reduction has one
  Dims order;  // of the axes in a tile's buffers
  Dims tile;   // the lengths of all tiles but those at an edge
  // Whether reductions along the lane axis span several tiles. Its length in a tile is then a power
  // of two, and nothing in the nest reads their results.
  bool splits = false;

  // A short last axis, for each position of which a strip has its own instructions.
  Nest::Axes unrolled = 0;

  // The axis that vectors lie along.
  int lane() const { return static_cast<int>(order.back()); }
  // The most tiles in one chunk of a split reduction.
  int64_t pieces() const { return kLongestColumns / tile[lane()]; }
  bool is_split(const Nest::Value& value) const {
    return splits && has_axis(value.reduced, lane());
  }
};

}  // namespace ndb::cpu
