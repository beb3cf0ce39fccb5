// Work on complex elements as they lie.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu {

// These are set when the table of kernels is, and count elements as ComplexKernels do.
struct ComplexLoops {
  MapKernel divide;
  // The sum of up to kLongestColumns products, in the order of a reduction.
  void (*dot)(const std::byte* left, const std::byte* right, int64_t count, bool conjugates_left,
              std::byte* out);
};

// For complex64, and for complex128.
inline std::array<ComplexLoops, 2> complex_loops;

inline const ComplexLoops& loops_for(DType dtype) {
  kernels();
  return complex_loops[dtype == DType::complex128 ? 1 : 0];
}

}  // namespace ndb::cpu
