// The kernels that one shape of tile runs, and where each value lies meanwhile.
#pragma once

#include <functional>

#include "cpu/nest_links.h"
#include "cpu/tiling.h"

namespace ndb::cpu {

// One thread's present tile.
struct TileState {
  std::byte* const* bases;  // the thread's scratch memory, and then the tile's start in each array
  const std::byte** fetched;  // the source of what each lasting buffer holds
  int64_t piece;              // of a split reduction's chunk
  bool met_nan;
};

struct Schedule {
  using Stage = std::function<void(TileState&)>;

  // `extents` are the tile's lengths. A split reduction's array has a result for each chunk.
  Schedule(const Tiling& tiling, std::span<const NestLink> links, const Dims& extents);

  std::vector<Stage> stages;
  std::vector<Stage> closing;  // after a chunk's last piece
  int64_t scratch_bytes = 0;
  int lasting_buffers = 0;
  bool streams = false;
};

}  // namespace ndb::cpu
