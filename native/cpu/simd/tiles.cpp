// The register tile behind every matrix product and convolution. Each result is one chain of
// fused multiply-adds in the order of its terms, so the tile's size never shows in the bits.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"

namespace ndb::cpu::NDB_ISA {
namespace {

// Three quarters of the registers hold sums; the rest hold one row of the right matrix.
constexpr int kTileVectors = kVectorRegisters * 3 / 4 / kTileRows;

// The epilogue for a tile at the right edge, whose last vector is not full.
template <class T>
[[gnu::noinline]] void finish_edge(const Finish& given, const T* sums, int rows, int64_t stride) {
  const Finish finish = given;  // a local copy, which no store can alias
  for (int row = 0; row < rows; ++row) {
    for_each_vector<T>(finish.columns, [&](auto at) {
      finish_vector<T>(finish, row, at, load(sums + row * stride + at.at));
    });
  }
}

template <class T, int RowCount, int Vectors, bool Depthwise>
class TileSums {
 public:
  static void run(const Tile& tile) {
    TileSums sums;
    sums.accumulate(tile);
    sums.store_results(tile.finish);
  }

 private:
  using V = Vector<T>;
  static constexpr int kWidth = Vectors * kLanes<T>;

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

  NDB_LANE void accumulate(const Tile& tile) {
    const T* left[RowCount];
#pragma GCC unroll 8
    for (int row = 0; row < RowCount; ++row) {
      left[row] = reinterpret_cast<const T*>(tile.left) + tile.row_offsets[row];
    }
    const T* right = row_of<T>(tile.right, 0);
    const std::byte* ahead = tile.prefetch;
    for (const Segment* segment = tile.segments; segment != tile.segments + tile.segment_count;
         ++segment) {
      int64_t term = segment->offset;
      const int64_t end = term + segment->length;
      do {
        __builtin_prefetch(ahead, 0, 2);
        each([&](V& sum, int row, int column) {
          const V factor =
              Depthwise ? load(left[row] + term + column) : lanes::splat<V>(left[row][term]);
          sum = lanes::fma(factor, load(right + column), sum);
        });
        right += tile.right.stride;
        ahead += tile.prefetch_step;
      } while (++term != end);
    }
  }

  NDB_LANE void store_results(const Finish& finish) {
    if (finish.columns < kWidth) {
      alignas(kVectorBytes) T spilled[RowCount * kWidth];
      each([&](V& sum, int row, int column) { store(spilled + row * kWidth + column, sum); });
      finish_edge(finish, spilled, RowCount, kWidth);
      return;
    }
#pragma GCC unroll 1
    for (int addend = 0; addend < finish.addend_count; ++addend) {
      const Rows rows = finish.addends[addend];
      each([&](V& sum, int row, int column) { sum += load(row_of<T>(rows, row) + column); });
    }
    if (finish.rectify) each([](V& sum, int, int) { sum = rectified(sum); });
    const Rows out = finish.out;
    each([&](V& sum, int row, int column) { store(row_of<T>(out, row) + column, sum); });
  }

  V sums_[RowCount][Vectors] = {};
};

template <class T, bool Depthwise, int... Size>
void install_sizes(TileKernels& sizes, std::integer_sequence<int, Size...> /*all*/) {
  ((sizes[Size / kTileVectors][Size % kTileVectors] =
        TileSums<T, Size / kTileVectors + 1, Size % kTileVectors + 1, Depthwise>::run),
   ...);
}

}  // namespace

void install_tiles(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    constexpr auto kSizes = std::make_integer_sequence<int, kTileRows * kTileVectors>{};
    own.lanes = kLanes<T>;
    own.tile_vectors = kTileVectors;
    install_sizes<T, false>(own.product, kSizes);
    install_sizes<T, true>(own.depthwise, kSizes);
  });
}

}  // namespace ndb::cpu::NDB_ISA
