// The register tile behind every matrix product and convolution. Each result is one chain of
// fused multiply-adds in the order of its terms, so the tile's size never shows in the bits.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"
#include "cpu/simd/permute.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// The epilogue for a tile at the right edge, whose last vector is not full.
template <class T>
[[gnu::noinline]] void finish_edge(const Finish& given, int64_t first_row, const T* sums, int rows,
                                   int64_t stride) {
  const Finish finish = given;  // a local copy, which no store can alias
  for (int row = 0; row < rows; ++row) {
    for_each_vector<T>(finish.columns, [&](auto at) {
      finish_vector<T>(finish, first_row + row, at, load(sums + row * stride + at.at));
    });
  }
}

template <class T, int RowCount, int Vectors>
class TileSums {
 public:
  [[gnu::flatten]] static void multiply(Tile& tile, int64_t first_row, int64_t tiles) {
    // Six sums are too few to hide the latency of their multiply-adds.
    if constexpr (RowCount == 6 && Vectors == 1) {
      TileSums<T, 8, 1>::multiply(tile, first_row, tiles / 4 * 3);
      first_row += tiles / 4 * 4 * RowCount;
      tiles %= 4;
    }
    for (int64_t row = first_row; row < first_row + tiles * RowCount; row += RowCount) {
      if (tiles > 1) prefetch_results(tile.finish, row);
      TileSums sums;
      sums.add_segments(tile, row);
      sums.store_results(tile.finish, row);
    }
  }

  template <bool Grouped>
  [[gnu::flatten]] static void convolve(DepthwiseTile& tile, int64_t first_row, int64_t tiles) {
    for (int64_t row = first_row; row < first_row + tiles * RowCount; row += RowCount) {
      TileSums sums;
      if (Vectors == 1 && tile.finish.columns < kWidth) {
        sums.add_taps<Grouped>(tile, row, LastVector<T>{tile.first_channel, tile.finish.columns});
      } else if (Grouped && tile.group_size == kLanes<T>) {
        sums.add_whole_groups(tile, row);
      } else {
        sums.add_taps<Grouped>(tile, row, WholeVector<T>{tile.first_channel});
      }
      sums.store_results(tile.finish, row);
    }
  }

 private:
  using V = Vector<T>;
  static constexpr int kWidth = Vectors * kLanes<T>;
  static constexpr int kLastColumn = kWidth - kLanes<T>;

  // Calls body(sum, row, column) for each register. It must unroll, or the sums go to memory.
  template <class Body>
  NDB_LANE void each(const Body& body) {
#pragma GCC unroll 8
    for (int row = 0; row < RowCount; ++row) {
#pragma GCC unroll 4
      for (int vector = 0; vector < Vectors; ++vector)
        body(sums_[row][vector], row, vector * kLanes<T>);
    }
  }

  // A panel's results are short pieces of long rows, which the processor does not fetch ahead.
  NDB_LANE static void prefetch_results(const Finish& finish, int64_t first_row) {
    const auto prefetch = [&](Rows rows, bool to_write) {
      if (rows.stride <= kWidth) return;
#pragma GCC unroll 8
      for (int row = 0; row < RowCount; ++row) {
#pragma GCC unroll 4
        for (int column = 0; column < kWidth; column += kCacheLine / sizeof(T)) {
          const T* line = row_of<T>(rows, first_row + row) + column;
          to_write ? prefetch_to_write(line) : __builtin_prefetch(line, 0, 2);
        }
      }
    };
    prefetch(finish.out, /*to_write=*/true);
#pragma GCC unroll 1
    for (int addend = 0; addend < finish.addend_count; ++addend)
      prefetch(finish.addends[addend], /*to_write=*/false);
  }

  NDB_LANE void add_segments(Tile& tile, int64_t first_row) {
    const T* left[RowCount];
#pragma GCC unroll 8
    for (int row = 0; row < RowCount; ++row) {
      left[row] = reinterpret_cast<const T*>(tile.left) + tile.row_offsets[first_row + row];
    }
    const T* right = row_of<T>(tile.right, 0);
    const std::byte* ahead = tile.prefetch;
    for (const Segment* segment = tile.segments; segment != tile.segments + tile.segment_count;
         ++segment) {
      right += segment->skipped * tile.right.stride;
      int64_t term = segment->offset;
      const int64_t end = term + segment->length * tile.term_step;
      do {
        __builtin_prefetch(ahead, 0, 2);
        each([&](V& sum, int row, int column) {
          sum = lanes::fma(lanes::splat<V>(left[row][term]), load(right + column), sum);
        });
        right += tile.right.stride;
        ahead += tile.prefetch_step;
      } while ((term += tile.term_step) != end);
    }
    tile.prefetch = ahead;
  }

  // A broadcast from memory is faster than a shuffle.
  NDB_LANE void add_whole_groups(const DepthwiseTile& tile, int64_t first_row) {
    const T* weights = row_of<T>(tile.weights, 0);
    for (int64_t tap = 0; tap < tile.taps; ++tap) {
      const std::byte* const* pixels = tile.pixels + tap * tile.rows + first_row;
      const T* left[RowCount];
#pragma GCC unroll 8
      for (int row = 0; row < RowCount; ++row)
        left[row] = reinterpret_cast<const T*>(pixels[row]) + tile.first_channel;
#pragma GCC unroll 1
      for (int member = 0; member < kLanes<T>; ++member, weights += tile.weights.stride) {
        each([&](V& sum, int row, int column) {
          sum =
              lanes::fma(lanes::splat<V>(left[row][column + member]), load(weights + column), sum);
        });
      }
    }
  }

  // A group's lanes all take its first channel, then its second, and so on.
  template <bool Grouped, class Position>
  NDB_LANE void add_taps(const DepthwiseTile& tile, int64_t first_row, Position channels) {
    constexpr int32_t kWords = sizeof(T) / 4;
    Words firsts;
#pragma GCC unroll 16
    for (int32_t word = 0; word < kLanes<int32_t>; ++word) firsts[word] = word;
    firsts &= ~static_cast<int32_t>((tile.group_size - 1) * kWords);
    const std::byte* const* pixels = tile.pixels + first_row;
    const T* weights = row_of<T>(tile.weights, 0);
    int64_t taps = tile.taps;
    do {
      Words sources = firsts;
      int64_t members = Grouped ? tile.group_size : 1;
      do {
        each([&](V& sum, int row, int column) {
          const V factor = channels.load(reinterpret_cast<const T*>(pixels[row]) + column);
          sum = lanes::fma(Grouped ? permute_words(factor, sources) : factor,
                           load(weights + column), sum);
        });
        sources += kWords;
        weights += tile.weights.stride;
        // Else the compiler would hoist the loads, into more registers than there are.
        if constexpr (Grouped) asm volatile("" ::: "memory");
      } while (--members != 0);
      pixels += tile.rows;
    } while (--taps != 0);
  }

  NDB_LANE void store_results(const Finish& finish, int64_t first_row) {
    if (!kMasksAreFree && finish.columns < kWidth) {
      alignas(kVectorBytes) T spilled[RowCount * kWidth];
      each([&](V& sum, int row, int column) { store(spilled + row * kWidth + column, sum); });
      finish_edge(finish, first_row, spilled, RowCount, kWidth);
      return;
    }
    const LastVector<T> last{kLastColumn, finish.columns - kLastColumn};
    const auto is_masked = [](int column) { return kMasksAreFree && column == kLastColumn; };
#pragma GCC unroll 1
    for (int addend = 0; addend < finish.addend_count; ++addend) {
      const Rows rows = finish.addends[addend];
      each([&](V& sum, int row, int column) {
        const T* from = row_of<T>(rows, first_row) + row * rows.stride;
        sum += is_masked(column) ? last.load(from) : load(from + column);
      });
    }
    activate<V>(finish.activation,
                [&](const auto& apply) { each([&](V& sum, int, int) { apply(sum); }); });
    const Rows out = finish.out;
    each([&](V& sum, int row, int column) {
      T* to = row_of<T>(out, first_row) + row * out.stride;
      is_masked(column) ? last.store(to, sum) : store(to + column, sum);
    });
  }

  V sums_[RowCount][Vectors] = {};
};

// Rows past the end repeat the last.
template <class T>
[[gnu::flatten]] void product_by_lanes(const Tile& tile, int64_t rows) {
  constexpr int kRows = 9;
  for_each_vector<T>(tile.finish.columns, [&](auto at) {
    for (int64_t first = 0; first < rows; first += kRows) {
      const T* left[kRows];
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) {
        left[row] = reinterpret_cast<const T*>(tile.left) +
                    tile.row_offsets[first + row < rows ? first + row : rows - 1];
      }
      Vector<T> sums[kRows] = {};
      const T* right = row_of<T>(tile.right, 0);
      for (const Segment* segment = tile.segments; segment != tile.segments + tile.segment_count;
           ++segment) {
        const int64_t end = segment->offset + segment->length * tile.term_step;
        for (int64_t term = segment->offset; term != end; term += tile.term_step) {
          const Vector<T> factors = at.load(right);
#pragma GCC unroll 16
          for (int row = 0; row < kRows; ++row)
            sums[row] = lanes::fma(at.load(left[row] + term), factors, sums[row]);
          right += tile.right.stride;
        }
      }
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) {
        if (first + row < rows) finish_vector<T>(tile.finish, first + row, at, sums[row]);
      }
    }
  });
}

template <class T, int... Size>
void install_sizes(FloatKernels& own, std::integer_sequence<int, Size...> /*all*/) {
  const auto install = [&]<int Row, int Vector>() {
    own.product[Row][Vector] = TileSums<T, Row + 1, Vector + 1>::multiply;
    own.depthwise[Row][Vector] = TileSums<T, Row + 1, Vector + 1>::template convolve<false>;
    own.grouped[Row][Vector] = TileSums<T, Row + 1, Vector + 1>::template convolve<true>;
  };
  (install.template operator()<Size / kTileVectors, Size % kTileVectors>(), ...);
}

}  // namespace

void install_tiles(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.lanes = kLanes<T>;
    own.tile_vectors = kTileVectors;
    own.product_by_lanes = product_by_lanes<T>;
    install_sizes<T>(own, std::make_integer_sequence<int, kTileRows * kTileVectors>{});
  });
}

}  // namespace ndb::cpu::NDB_ISA
