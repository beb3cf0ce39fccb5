// What the ways of reducing share.
#pragma once

#include "cpu/kernels.h"
#include "ops/backend.h"

namespace ndb::cpu {

inline const ReduceKernels& kernels_for(Reducer reducer, DType dtype) {
  return kernels().reductions[static_cast<int>(reducer)][index_of(dtype)];
}

// Only float totals depend on the order of their terms; the others may follow memory.
inline Dims order_of_terms(Reducer reducer, const View& terms) {
  const bool ordered =
      is_float(terms.dtype) && (reducer == Reducer::sum || reducer == Reducer::product);
  return ordered ? axes_in_order(terms.rank()) : memory_order(terms.strides);
}

// Lines along the last axis, of an array's elements or of terms that a kernel computes from them.
struct TermLines {
  const View& x;
  const TermKernels* terms = nullptr;
  const View& other = x;  // of the same shape
};

// `out` has the other axes. Terms must be contiguous along the last axis, or across it.
void reduce_last_axis(Reducer reducer, const TermLines& in, const View& out);

// Computes a chain's output a slab at a time, and reduces each slab while it is in cache. `order`
// lists the axes that are kept and then the `reduced` others. `out` is row-major.
void reduce_by_slabs(Reducer reducer, const Chain& terms, const Dims& order, int reduced,
                     const View& out);

}  // namespace ndb::cpu
