// For the parts that several long formulas share, which would take too long to compile in each.
#pragma once

#include "ops/lanes.h"

// Static, so that a copy built for one instruction set is never linked into another.
#ifdef __CUDACC__
#define NDB_OUT_OF_LINE static __host__ __device__ __noinline__
#else
#define NDB_OUT_OF_LINE __attribute__((noinline)) static
#endif

namespace ndb::lanes {

template <class F, class V>
NDB_OUT_OF_LINE V out_of_line(V x) {
  return F::apply(x);
}

}  // namespace ndb::lanes
