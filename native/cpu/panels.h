// A product's right matrix, cut into panels as wide as a register tile.
#pragma once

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

// `matrices` is (count, terms..., columns), with the terms spread over any number of axes.
Array pack_panels(const View& matrices);

// Runs tiles down `rows` rows, from the first tile's. Between them they fetch into cache what
// follows the right matrix in memory, `terms_ahead` rows of it.
void run_tiles(const TileKernels& sizes, const Panels& panels, Tile& tile, int64_t rows,
               int64_t terms_ahead);

}  // namespace ndb::cpu
