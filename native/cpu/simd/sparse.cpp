// One row at a time, by a few panels. Each multiply-add loads its own weights, so this runs at
// about two thirds of a register tile's rate, on the terms that are not zero.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"
#include "cpu/sparse_kernels.h"

namespace ndb::cpu::NDB_ISA {

#ifdef __AVX2__
namespace {

constexpr int64_t kRowsAhead = 2;

// NOLINTBEGIN(portability-simd-intrinsics)
#ifdef __AVX512F__
NDB_LANE uint64_t nonzero_bits(Floats x) { return _mm512_cmpneq_ps_mask(x, Floats{}); }
NDB_LANE uint64_t nonzero_bits(Doubles x) { return _mm512_cmpneq_pd_mask(x, Doubles{}); }
#else
NDB_LANE uint64_t nonzero_bits(Floats x) { return _mm256_movemask_ps(Floats(x != 0)); }
NDB_LANE uint64_t nonzero_bits(Doubles x) { return _mm256_movemask_pd(Doubles(x != 0)); }
#endif
// NOLINTEND(portability-simd-intrinsics)

template <class T>
void find_masks(const MaskedRows& given, int64_t terms) {
  const MaskedRows rows = given;  // a local copy, which no store can alias
  for (int64_t row = 0; row < rows.rows; ++row) {
    const T* left = reinterpret_cast<const T*>(rows.left) + rows.row_offsets[row];
    uint64_t mask = 0;
    for_each_vector<T>(terms, [&](auto at) { mask |= nonzero_bits(at.load(left)) << at.at; });
    rows.masks[row] = mask;
  }
}

template <class T, int Vectors>
class RowSums {
 public:
  [[gnu::flatten]] static void multiply(const SparseTile& given) {
    const SparseTile tile = given;
    const T* panels[kPanels];
#pragma GCC unroll 8
    for (int panel = 0; panel < kPanels; ++panel) {
      panels[panel] = reinterpret_cast<const T*>(tile.right) + panel * kPanelWidth * tile.terms +
                      tile.first_term * stride_of(panel);
    }
    constexpr int64_t kLines = kMostMaskedTerms * kPanelWidth * sizeof(T) / kCacheLine;
    const int64_t lines_each = (kLines + tile.rows - 1) / tile.rows;
    for (int64_t row = 0, line = 0; row < tile.rows; ++row) {
      for (const int64_t end = line + lines_each; line < end && line < kLines; ++line) {
#pragma GCC unroll 8
        for (int panel = 0; panel < kPanels; ++panel) {
          __builtin_prefetch(
              tile.prefetch + panel * kPanelWidth * tile.terms * sizeof(T) + line * kCacheLine, 0,
              2);
        }
      }
      if (row + kRowsAhead < tile.rows) prefetch_row(tile, row + kRowsAhead);
      RowSums sums;
      T* running = reinterpret_cast<T*>(tile.running) + row * kWidth;
      if (tile.resumes) sums.each([&](V& sum, int column) { sum = load(running + column); });
      sums.add_terms(reinterpret_cast<const T*>(tile.left) + tile.row_offsets[row], tile.masks[row],
                     panels);
      if (tile.finish != nullptr) {
        sums.store_results(*tile.finish, row);
      } else {
        sums.each([&](V& sum, int column) { store(running + column, sum); });
      }
    }
  }

 private:
  using V = Vector<T>;
  static constexpr int kWidth = Vectors * kLanes<T>;
  static constexpr int kPanelWidth = kTileVectors * kLanes<T>;
  static constexpr int kPanels = (Vectors + kTileVectors - 1) / kTileVectors;

  static constexpr int stride_of(int panel) {
    return panel + 1 < kPanels ? kPanelWidth : kWidth - panel * kPanelWidth;
  }

  template <class Body>
  NDB_LANE void each(const Body& body) {
#pragma GCC unroll 16
    for (int vector = 0; vector < Vectors; ++vector) body(sums_[vector], vector * kLanes<T>);
  }

  NDB_LANE static void prefetch_row(const SparseTile& tile, int64_t row) {
    const T* left = reinterpret_cast<const T*>(tile.left) + tile.row_offsets[row];
#pragma GCC unroll 8
    for (int term = 0; term < kMostMaskedTerms; term += kCacheLine / sizeof(T))
      __builtin_prefetch(left + term);
  }

  NDB_LANE void add_terms(const T* left, uint64_t mask, const T* const* panels) {
    for (; mask != 0; mask &= mask - 1) {
      const int64_t term = __builtin_ctzll(mask);
      const V factor = lanes::splat<V>(left[term]);
      each([&](V& sum, int column) {
        const int panel = column / kPanelWidth;
        const T* weights = panels[panel] + term * stride_of(panel);
        sum = lanes::fma(factor, load(weights + column % kPanelWidth), sum);
      });
    }
  }

  NDB_LANE void store_results(const Finish& finish, int64_t row) {
    const LastVector<T> last{kWidth - kLanes<T>, finish.columns - kWidth + kLanes<T>};
    const auto is_partial = [&](int column) {
      return column == last.at && (kMasksAreFree || last.count < kLanes<T>);
    };
#pragma GCC unroll 1
    for (int addend = 0; addend < finish.addend_count; ++addend) {
      const T* from = row_of<T>(finish.addends[addend], row);
      const T* ahead = row_of<T>(finish.addends[addend], row + kRowsAhead);
      each([&](V& sum, int column) {
        __builtin_prefetch(ahead + column);
        sum += is_partial(column) ? last.load(from) : load(from + column);
      });
    }
    activate<V>(finish.activation,
                [&](const auto& apply) { each([&](V& sum, int) { apply(sum); }); });
    T* to = row_of<T>(finish.out, row);
    const T* ahead = row_of<T>(finish.out, row + kRowsAhead);
    each([&](V& sum, int column) {
      prefetch_to_write(ahead + column);
      is_partial(column) ? last.store(to, sum) : store(to + column, sum);
    });
  }

  V sums_[Vectors] = {};
};

template <class T, int... Extra>
constexpr SparseKernels kernels_for(std::integer_sequence<int, Extra...> /*all*/) {
  return {find_masks<T>, {RowSums<T, kFewestSparseVectors + Extra>::multiply...}};
}

}  // namespace
#endif

// With narrower vectors, processors load too few for each multiply-add that they could do.
void install_sparse([[maybe_unused]] Kernels& table) {
#ifdef __AVX2__
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    static constexpr SparseKernels kKernels = kernels_for<T>(
        std::make_integer_sequence<int, kMostSparseVectors - kFewestSparseVectors + 1>());
    own.sparse = &kKernels;
  });
#endif
}

}  // namespace ndb::cpu::NDB_ISA
