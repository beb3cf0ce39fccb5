// Loops over complex elements as they lie, for formulas too cheap to repay splitting them.
#pragma once

#include "cpu/kernels.h"

namespace ndb::cpu {

// A count is of complex elements, and a repeated operand is one of them.
struct ComplexKernels {
  MapKernel multiply;
  MapKernel conjugate;
};

// For float32 parts and for float64. It is filled together with `kernels()`.
extern std::array<ComplexKernels, 2> complex_kernels;

#ifdef NDB_ISA
namespace NDB_ISA {
void install_complex();
}
#endif

}  // namespace ndb::cpu
