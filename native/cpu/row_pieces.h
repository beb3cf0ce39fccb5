// Reduces the columns of a tall matrix, as a feature map's mean does, with each thread on its own
// rows. Those are the rows that it wrote, and a core is slow to write again what another has read.
#pragma once

#include "core/array.h"
#include "cpu/kernels.h"

namespace ndb::cpu {

// `matrix` is row-major floats. It does nothing, and gives false, if that would not pay.
bool reduce_by_row_pieces(const ReduceKernels& own, const View& matrix, std::byte* to);

}  // namespace ndb::cpu
