// A position that spans several vectors, for a loop whose body waits on its own results.
#pragma once

#include "cpu/simd/partial.h"

namespace ndb::cpu::NDB_ISA {

template <class T, int Count>
struct WholeBundle {
  int64_t at;
  NDB_LANE auto load(const T* row) const { return load_bundle<Count>(row + at); }
  NDB_LANE void store(T* row, auto value) const { NDB_ISA::store(row + at, value); }
};

// As `for_each_vector`, but `Count` vectors at a time while there are so many.
template <class T, int Count, class Body>
NDB_LANE void for_each_bundle(int64_t length, const Body& body) {
  int64_t done = 0;
  if constexpr (Count > 1) {
    for (; done + Count * kLanes<T> <= length; done += Count * kLanes<T>)
      body(WholeBundle<T, Count>{done});
  }
  for_each_vector<T>(length - done, [&](auto position) {
    position.at += done;
    body(position);
  });
}

}  // namespace ndb::cpu::NDB_ISA
