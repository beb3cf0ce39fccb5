// The kernels of SecularKernels.
#pragma once

#include "cpu/reflection_kernels.h"

namespace ndb::cpu::NDB_ISA::secular {

bool solve(const SecularEquation& equation, int64_t first);
void fit_weights(const SecularEquation& equation, int64_t first, double* weights);
void vectors(const SecularEquation& equation, int64_t first, const double* const* rows,
             SecularVectors& out);
void count_below(const double* main, const double* next, int64_t size, const double* bounds,
                 double* counts);

}  // namespace ndb::cpu::NDB_ISA::secular
