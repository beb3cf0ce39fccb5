// Reduces the columns of a tall matrix, as a feature map's mean does, with each thread on its own
// rows. Those are the rows that it wrote, and a core is slow to write again what another has read.
#pragma once

#include "core/array.h"
#include "cpu/kernels.h"

namespace ndb::cpu {

// `own.columns` for any width. With no rows it writes nothing.
void reduce_columns(const ReduceKernels& own, int64_t size, const std::byte* from, int64_t rows,
                    int64_t stride, int64_t width, std::byte* to);

// Reduces a piece of a row-major matrix to one row for each lane of the pairwise order, in which
// row i belongs to lane i mod the number of lanes. Lanes that get no row are not written.
void fold_piece(const ReduceKernels& own, int64_t size, const std::byte* from, int64_t rows,
                int64_t columns, std::byte* to);

// `matrix` is row-major floats. It does nothing, and gives false, if that would not pay.
bool reduce_by_row_pieces(const ReduceKernels& own, const View& matrix, std::byte* to);

}  // namespace ndb::cpu
