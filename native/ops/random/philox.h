// Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011): random bits as a pure function of a key
// and a counter, so any element of a draw can be computed on its own, by any thread or device.
#pragma once

#include "ops/lanes.h"

namespace ndb::random {

// A generator's state. Each op reads it once, and the binding then adds one to `draw`.
struct State {
  uint64_t key;
  uint64_t draw;
};

constexpr uint64_t kLowHalf = 0xffffffff;

// 128 bits. U is uint64_t, or a vector of them that holds a block in each lane.
template <class U>
struct Block {
  U low;
  U high;
};

struct LowHalfProduct {
  NDB_LANE static uint64_t of(uint64_t x, uint32_t factor) { return (x & kLowHalf) * factor; }
};

// The counter's low half is `position` and its high half the draw. Each 32-bit word is kept in the
// low half of 64 bits, where a widening multiplication wants it; the bits above are ignored.
template <class Product = LowHalfProduct, class U>
NDB_LANE Block<U> philox(State state, U position) {
  U a = position;
  U b = position >> 32;
  U c = U{} + state.draw;
  U d = c >> 32;
  uint64_t first_key = state.key;
  uint64_t second_key = state.key >> 32;
#ifndef __CUDACC__
#pragma GCC unroll 10
#endif
  for (int round = 0; round < 10; ++round) {
    const U left = Product::of(a, 0xD2511F53);
    const U right = Product::of(c, 0xCD9E8D57);
    a = (right >> 32) ^ b ^ first_key;
    b = right;
    c = (left >> 32) ^ d ^ second_key;
    d = left;
    first_key += 0x9E3779B9;
    second_key += 0xBB67AE85;
  }
  return {(a & kLowHalf) | b << 32, (c & kLowHalf) | d << 32};
}

// An element that rejects its bits tries again further on. No array reaches that far.
NDB_LANE Block<uint64_t> block_at(State state, uint64_t position, uint64_t attempt) {
  return philox(state, position + (attempt << 56));
}

// A draw's blocks, read as consecutive 64-bit words.
NDB_LANE uint64_t word_at(State state, uint64_t index, uint64_t attempt) {
  const Block<uint64_t> block = block_at(state, index / 2, attempt);
  return index % 2 == 0 ? block.low : block.high;
}

}  // namespace ndb::random
