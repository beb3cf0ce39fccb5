// The last steps of a product's result, done while it is still in a register.
#pragma once

#include "cpu/kernels.h"
#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA {

template <class T>
NDB_LANE T* row_of(Rows rows, int64_t row) {
  return reinterpret_cast<T*>(rows.data) + row * rows.stride;
}

// maximum(x, 0), in fewer steps than the general formula.
template <class V>
NDB_LANE V rectified(V x) {
  return lanes::select(x <= 0, V{}, x);
}

// One vector of one row.
template <class T, class Position>
NDB_LANE void finish_vector(const Finish& finish, int64_t row, Position at, Vector<T> value) {
  for (int addend = 0; addend < finish.addend_count; ++addend) {
    value += at.load(row_of<T>(finish.addends[addend], row));
  }
  at.store(row_of<T>(finish.out, row), finish.rectify ? rectified(value) : value);
}

}  // namespace ndb::cpu::NDB_ISA
