// A product's right matrix, cut into panels as wide as a register tile.
#pragma once

#include <cstdlib>

#include "core/array.h"
#include "cpu/kernels.h"

namespace ndb::cpu {

struct Panels {
  int64_t element_size;
  int64_t lanes;
  int64_t width;
  int64_t columns;

  Panels(DType dtype, int64_t column_count)
      : element_size(size_of(dtype)),
        lanes(kernels().of(dtype).lanes),
        width(lanes * kernels().of(dtype).tile_vectors),
        columns(column_count) {}

  int64_t count() const { return divide_up(columns, width); }
  int64_t columns_in(int64_t panel) const { return std::min(width, columns - panel * width); }
  // The last panel is only as wide as the vectors that it needs.
  int64_t stride_of(int64_t panel) const { return (columns_in(panel) + lanes - 1) & -lanes; }
  int64_t packed_size(int64_t terms) const { return terms * round_up(columns, lanes); }
};

// Copies part of one panel, and fills the rest of its last vector with zeros.
void pack_block(Grid from, int64_t element_size, int64_t terms, int64_t columns, Rows to);

// `matrices` is (count, terms..., columns), with the terms spread over any number of axes. The
// result is flat, and ends in `spare` elements for the caller.
Array pack_panels(const View& matrices, int64_t spare = 0);

// Runs tiles of nearly equal heights down `rows` rows.
template <class Work>
void run_tiles(const TileKernels<Work>& sizes, const Panels& panels, Work& tile, int64_t rows) {
  const int64_t tiles = divide_up(rows, kTileRows);
  const int64_t vectors = divide_up(tile.finish.columns, panels.lanes);
  const auto [shorter, longer_tiles] = std::div(rows, tiles);
  if (longer_tiles > 0) sizes[shorter][vectors - 1](tile, 0, longer_tiles);
  sizes[shorter - 1][vectors - 1](tile, longer_tiles * (shorter + 1), tiles - longer_tiles);
}

// Has the tiles down `rows` rows fetch into cache, between them, what follows the right matrix in
// memory: `terms` rows of it.
void prefetch_next(const Panels& panels, Tile& tile, int64_t rows, int64_t terms);

}  // namespace ndb::cpu
