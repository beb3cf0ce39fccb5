#include "cpu/panels.h"

#include "core/thread_pool.h"
#include "ops/eager.h"

namespace ndb::cpu {

void pack_block(Grid from, int64_t element_size, int64_t terms, int64_t columns, Rows to) {
  if (columns < to.stride) std::memset(to.data, 0, terms * to.stride * element_size);
  kernels().copies[element_size](from, {to.data, to.stride, 1}, terms, columns);
}

Array pack_panels(const View& matrices, int64_t spare) {
  const int64_t columns = matrices.shape.back();
  const int64_t terms = matrices.count() / matrices.shape[0] / columns;
  const Panels panels(matrices.dtype, columns);
  const int64_t each = panels.packed_size(terms);
  Array packed = new_array({matrices.dtype, {matrices.shape[0] * each + spare}});

  // Each piece is a run of terms along the last of their axes.
  const int run_axis = matrices.rank() - 2;
  const int64_t run = matrices.shape[run_axis];
  const Dims run_shape = matrices.shape.first(run_axis).from(1);
  const Dims run_strides = matrices.strides.first(run_axis).from(1);
  const int64_t pieces = terms / run;
  const auto pack_pieces = [&](int64_t matrix, int64_t panel, int64_t begin, int64_t end) {
    const int64_t stride = panels.stride_of(panel);
    const int64_t source =
        matrix * matrices.strides[0] + panel * panels.width * matrices.strides.back();
    const int64_t target = matrix * each + panel * panels.width * terms;
    for (int64_t piece = begin; piece < end; ++piece) {
      const Grid from{matrices.at(source + offset_at(piece, run_shape, run_strides)),
                      matrices.strides[run_axis], matrices.strides.back()};
      pack_block(from, size_of(matrices.dtype), run, panels.columns_in(panel),
                 {packed.at(target + piece * run * stride), stride});
    }
  };
  // Threads share a panel too: the gradient of a convolution's weights has a single, long one.
  parallel_ranges(matrices.shape[0] * panels.count() * pieces, run * panels.stride_of(0),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t at = begin / pieces; at * pieces < end; ++at) {
                      pack_pieces(at / panels.count(), at % panels.count(),
                                  std::max<int64_t>(begin - at * pieces, 0),
                                  std::min(end - at * pieces, pieces));
                    }
                  });
  return packed;
}

void prefetch_next(const Panels& panels, Tile& tile, int64_t rows, int64_t terms) {
  const int64_t row_bytes = tile.right.stride * panels.element_size;
  tile.prefetch = tile.right.data + terms * row_bytes;
  tile.prefetch_step = terms > 0 ? divide_up(row_bytes, divide_up(rows, kTileRows)) : 0;
}

}  // namespace ndb::cpu
