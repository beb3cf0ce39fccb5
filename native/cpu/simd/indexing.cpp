// Loops that make or check positions.
#include "cpu/simd/install.h"
#include "cpu/simd/integer_lanes.h"

namespace ndb::cpu::NDB_ISA {
namespace {

constexpr int kIndexLanes = kLanes<int64_t>;

void iota(int64_t* out, int64_t begin, int64_t end) {
  auto numbers = lane_numbers<int64_t, kIndexLanes>() + begin;
  for (; begin + kIndexLanes <= end; begin += kIndexLanes, numbers += kIndexLanes)
    store(out + begin, numbers);
  for (; begin < end; ++begin) out[begin] = begin;
}

template <bool kScales>
NDB_LANE bool offsets_of(const int64_t* indices, int64_t step, int64_t count, IndexedAxis axis,
                         bool adds, int64_t* out) {
  // `signs` turns negative when a position is below zero or past the last.
  const auto put = [&]<int Count>(int64_t at, Lanes<int64_t, Count> index,
                                  Lanes<int64_t, Count>& signs) __attribute__((always_inline)) {
    auto offset = index + (index >> 63 & axis.wrap);
    signs |= offset | (axis.length - 1 - offset);
    if constexpr (kScales) offset *= axis.stride;
    if (kScales && adds) offset += load_lanes<Count>(out + at);
    store_lanes(out + at, offset);
  };
  Vector<int64_t> vector_signs{};
  int64_t signs = 0;
  int64_t at = 0;
  for (; step == 1 && at + kIndexLanes <= count; at += kIndexLanes)
    put.template operator()<kIndexLanes>(at, load(indices + at), vector_signs);
  for (; at < count; ++at) put.template operator()<1>(at, indices[at * step], signs);
  return signs >= 0 && byte_bits(vector_signs < 0) == 0;
}

bool offsets(const int64_t* indices, int64_t step, int64_t count, IndexedAxis axis, bool adds,
             int64_t* out) {
  // Most sets are slow to multiply 64 bits.
  return adds || axis.stride != 1 ? offsets_of<true>(indices, step, count, axis, adds, out)
                                  : offsets_of<false>(indices, step, count, axis, adds, out);
}

// Writes eight numbers, which start with `first` plus the number of each bit that is set.
NDB_LANE void store_bit_numbers(uint8_t bits, int64_t first, int64_t* out) {
  const uint8_t* order = kBitOrders.of[bits];
#pragma GCC unroll 4
  for (int at = 0; at < 8; at += kIndexLanes) {
    // NOLINTBEGIN(portability-simd-intrinsics)
#ifdef __AVX512F__
    const auto numbers = Vector<int64_t>(_mm512_maskz_cvtepu8_epi64(-1, _mm_loadu_si64(order)));
#elif defined(__AVX2__)
    const auto numbers = Vector<int64_t>(_mm256_cvtepu8_epi64(_mm_loadu_si32(order + at)));
#else
    const Vector<int64_t> numbers = {order[at], order[at + 1]};
#endif
    // NOLINTEND(portability-simd-intrinsics)
    store(out + at, numbers + first);
  }
}

int64_t find(const uint8_t* flags, int64_t begin, int64_t end, int64_t* out, int64_t room) {
  constexpr int kWord = 64;
  // Up to this many in a word, visiting each true flag is faster than visiting each eight flags.
  constexpr int kFew = 4;
  int64_t found = 0;
  int64_t at = begin;
  for (; at + kWord <= end && found < room; at += kWord) {
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (int part = 0; part < kWord; part += kVectorBytes)
      bits |= byte_bits(load(flags + at + part) != 0) << part;
    const int set = __builtin_popcountll(bits);
    if (set > kFew && found + set + 8 <= room) {
#pragma GCC unroll 8
      for (int part = 0; part < kWord; part += 8) {
        const auto eight = static_cast<uint8_t>(bits >> part);
        store_bit_numbers(eight, at + part, out + found);
        found += __builtin_popcount(eight);
      }
    } else {
      for (; bits != 0 && found < room; bits &= bits - 1) out[found++] = at + __builtin_ctzll(bits);
    }
  }
  // Writing every position and advancing only past the true ones leaves no branch to mispredict.
  for (; at < end && found < room; ++at) {
    out[found] = at;
    found += flags[at] != 0 ? 1 : 0;
  }
  return found;
}

// `matches` takes a vector or a plain number. Memory up to `end` may be read.
template <class T, class Matches>
NDB_LANE int64_t first_match(const T* values, int64_t length, const T* end,
                             const Matches& matches) {
  int64_t at = 0;
  for (; at < length && end - (values + at) >= kLanes<T>; at += kLanes<T>) {
    const uint64_t bits = byte_bits(matches(load(values + at)));
    if (bits == 0) continue;
    at += __builtin_ctzll(bits) / static_cast<int>(sizeof(T));
    return at < length ? at : 0;
  }
  for (; at < length; ++at) {
    if (matches(values[at])) return at;
  }
  return 0;
}

template <class T, bool kIsBool = false>
void locate(const std::byte* values, int64_t length, int64_t lines, const std::byte* sought,
            int64_t* positions) {
  const T* from = reinterpret_cast<const T*>(values);
  const T* end = from + lines * length;
  for (int64_t line = 0; line < lines; ++line, from += length) {
    const T value = reinterpret_cast<const T*>(sought)[line];
    if (kIsBool && value != 0) {
      positions[line] = first_match(from, length, end, [](auto x) { return x != 0; });
    } else if (std::is_floating_point_v<T> && lanes::is_nan(value)) {
      positions[line] = first_match(from, length, end, [](auto x) { return lanes::is_nan(x); });
    } else {
      positions[line] = first_match(from, length, end, [value](auto x) { return x == value; });
    }
  }
}

}  // namespace

void install_indexing(Kernels& table) {
  // Equality does not depend on an integer's sign.
  table.indexing = {iota,
                    offsets,
                    find,
                    {locate<uint8_t, true>, locate<uint8_t>, locate<uint16_t>, locate<uint32_t>,
                     locate<uint64_t>, locate<uint8_t>, locate<uint16_t>, locate<uint32_t>,
                     locate<uint64_t>, locate<float>, locate<double>}};
}

}  // namespace ndb::cpu::NDB_ISA
