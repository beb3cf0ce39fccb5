#pragma once

#include "cpu/nest_kernels.h"
#include "cpu/simd/vector.h"

namespace ndb::cpu::NDB_ISA {

constexpr int kStripVectors = kVectorRegisters / 2;
static_assert(kStripVectors * kVectorBytes <= kStripBytes);

// As NestKernels::strips.
template <class T>
bool run_strips(const StripWork& work, std::byte* const* bases);

}  // namespace ndb::cpu::NDB_ISA
