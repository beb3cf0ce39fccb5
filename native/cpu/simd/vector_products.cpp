// Products of a matrix and a vector, which are bound by reading the matrix. Each kernel reads it in
// the order of its memory.
#include "cpu/simd/epilogue.h"
#include "cpu/simd/install.h"
#include "cpu/simd/transpose.h"

namespace ndb::cpu::NDB_ISA {
namespace {

template <class T>
struct Factors {
  const T* first;
  int64_t step;
};

template <int Count, class T>
NDB_LANE void add_rows(Factors<T> x, int64_t term, Rows matrix, int64_t columns, T* sums,
                       bool starts) {
  const T* rows = row_of<T>(matrix, term);
  Vector<T> factors[Count];
#pragma GCC unroll 8
  for (int row = 0; row < Count; ++row)
    factors[row] = lanes::splat<Vector<T>>(x.first[(term + row) * x.step]);
  for_each_vector<T>(columns, [&](auto at) {
    Vector<T> sum = starts ? Vector<T>{} : load(sums + at.at);
#pragma GCC unroll 8
    for (int row = 0; row < Count; ++row)
      sum = lanes::fma(factors[row], at.load(rows + row * matrix.stride), sum);
    store(sums + at.at, sum);
  });
}

// The rows times their factors, summed as tiles.cpp would. The sums have room for whole vectors.
template <class T>
[[gnu::noinline]] void sum_rows(Factors<T> x, int64_t terms, Rows matrix, int64_t columns,
                                T* totals, T* spare_row) {
  for (int64_t first = 0; first < terms; first += kBlockTerms) {
    T* sums = first == 0 ? totals : spare_row;
    const int64_t end = first + kBlockTerms < terms ? first + kBlockTerms : terms;
    int64_t term = first;
    for (; term + 8 <= end; term += 8) add_rows<8>(x, term, matrix, columns, sums, term == first);
    for (; term + 3 <= end; term += 3) add_rows<3>(x, term, matrix, columns, sums, term == first);
    for (; term < end; ++term) add_rows<1>(x, term, matrix, columns, sums, term == first);
    if (first > 0)
      for_each_vector<T>(columns,
                         [&](auto at) { at.store(totals, at.load(totals) + at.load(sums)); });
  }
}

// A row gets the bits that it would among other rows.
template <class T>
class RowByMatrix {
 public:
  static void by_terms(const std::byte* vector, int64_t terms, Rows matrix, std::byte* scratch,
                       const Finish& finish) {
    auto* totals = reinterpret_cast<T*>(scratch);
    sum_rows<T>({reinterpret_cast<const T*>(vector), 1}, terms, matrix, finish.columns, totals,
                totals + kWidestVectorProduct);
    for_each_vector<T>(finish.columns,
                       [&](auto at) { finish_vector<T>(finish, 0, at, at.load(totals)); });
  }

  // Squares of the matrix are transposed, so that lanes are results. The whole blocks of terms go
  // first, and then the last ones, so that those that take turns are equally long.
  static void by_results(const std::byte* vector, int64_t terms, Rows matrix, std::byte* scratch,
                         const Finish& finish) {
    auto* totals = reinterpret_cast<T*>(scratch);
    for (int64_t row = 0; row < finish.columns; row += kLanes<T>)
      store(totals + row, lanes::splat<V>(-0.0));
    // Rows that lie whole pages apart share a set of L1. Doubles gain more from long reads.
    const bool crowds = sizeof(T) == 4 && matrix.stride * sizeof(T) % 4096 == 0;
    const auto add_blocks = [&]<int Parts>(int64_t begin, int64_t end, int64_t length) {
      Block blocks[kTurns];
      int count = 0;
      constexpr int kRows = kLanes<T> / Parts;
      // Turns along different rows make long reads, which the processor fetches ahead.
      const int band = crowds ? (kRows > kRowsInSet ? kRows : kRowsInSet) : kTurns * kRows;
      for (int64_t first = 0; first < finish.columns; first += band) {
        for (int64_t term = begin; term < end; term += Parts * length) {
          for (int64_t row = first; row < first + band && row < finish.columns; row += kRows) {
            blocks[count++] = {reinterpret_cast<const T*>(vector) + term,
                               row_of<T>(matrix, row) + term, finish.columns - row, totals + row};
            if (count < kTurns) continue;
            add_in_turns<kTurns, Parts>(blocks, length, matrix.stride);
            count = 0;
          }
        }
      }
      for (int at = 0; at < count; ++at) add_in_turns<1, Parts>(blocks + at, length, matrix.stride);
    };
    const int64_t rest = terms % kBlockTerms;
    int64_t done = 0;
    if constexpr (kLanes<T> > kRowsInSet) {
      if (crowds) done = terms - terms % (2 * kBlockTerms);
      add_blocks.template operator()<2>(0, done, kBlockTerms);
    }
    add_blocks.template operator()<1>(done, terms - rest, kBlockTerms);
    add_blocks.template operator()<1>(terms - rest, terms, rest);
    for_each_vector<T>(finish.columns,
                       [&](auto at) { finish_vector<T>(finish, 0, at, at.load(totals)); });
  }

 private:
  using V = Vector<T>;

  // One block's sum is a single chain, which leaves the processor waiting; so many take turns.
  static constexpr int kTurns = kVectorBytes == 64 ? 2 : 4;
  static constexpr int kRowsInSet = 8;

  // Of terms, for a vector of results. In two parts, the vector has only half as many results, and
  // its other lanes sum their next block.
  struct Block {
    const T* x;
    const T* corner;
    int64_t rows;  // to the matrix's end
    T* totals;
  };

  // Rows past the matrix's end repeat its last.
  template <int Parts, class Position>
  NDB_LANE static void load_square(const Block& block, int64_t stride, Position at, V* lines) {
    constexpr int kRows = kLanes<T> / Parts;
    const auto load_rows = [&](int64_t rows) __attribute__((always_inline)) {
      const T* row = block.corner;
#pragma GCC unroll 16
      for (int line = 0; line < kRows; ++line) {
        lines[line] = at.load(row);
        if constexpr (Parts == 2) lines[kRows + line] = at.load(row + kBlockTerms);
        row += line + 1 < rows ? stride : 0;
        asm("" : "+r"(row));  // else each row's address would be kept, on the stack
      }
    };
    block.rows >= kRows ? load_rows(kRows) : load_rows(block.rows);
    transpose<T>(lines);
  }

  template <int Count, int Parts>
  [[gnu::noinline]] static void add_in_turns(const Block* blocks, int64_t length, int64_t stride) {
    constexpr int kRows = kLanes<T> / Parts;
    Vector<lanes::Bits<T>> numbers;
#pragma GCC unroll 16
    for (int lane = 0; lane < kLanes<T>; ++lane) numbers[lane] = lane;
    V sums[Count] = {};
    for_each_vector<T>(length, [&](auto at) __attribute__((always_inline)) {
      constexpr bool kIsWhole = std::is_same_v<decltype(at), WholeVector<T>>;
#pragma GCC unroll 4
      for (int turn = 0; turn < Count; ++turn) {
        V lines[kLanes<T>];
        load_square<Parts>(blocks[turn], stride, at, lines);
        const T* x = blocks[turn].x + at.at;
#pragma GCC unroll 16
        for (int line = 0; line < kLanes<T>; ++line) {
          if (!kIsWhole && at.at + line >= length) break;
          V factors = lanes::splat<V>(x[line]);
          if constexpr (Parts == 2)
            factors = numbers < kRows ? factors : lanes::splat<V>(x[line + kBlockTerms]);
          sums[turn] = lanes::fma(factors, lines[line], sums[turn]);
        }
      }
    });
    T parts[Count * kLanes<T>];
#pragma GCC unroll 4
    for (int turn = 0; turn < Count; ++turn) store(parts + turn * kLanes<T>, sums[turn]);
    for (int part = 0; part < Count * Parts; ++part) {
      T* totals = blocks[part / Parts].totals;
      for (int row = 0; row < kRows; ++row) totals[row] += parts[part * kRows + row];
    }
  }
};

// Term i belongs to lane i mod kGroup, so that a row of terms needs no transposing. Each lane is
// summed as any product is, and then the lanes are, as a binary tree.
template <class T>
class MatrixByVector {
 public:
  static void by_terms(const std::byte* vector, int64_t terms, Rows matrix, std::byte* scratch,
                       const Finish& finish) {
    const Rows totals{scratch, (finish.columns + kGroup - 1) / kGroup * kGroup};
    for (int lane = 0; lane < kGroup && lane < terms; ++lane) {
      sum_rows<T>({reinterpret_cast<const T*>(vector) + lane, kGroup},
                  (terms - lane + kGroup - 1) / kGroup,
                  {matrix.data + lane * matrix.stride * sizeof(T), kGroup * matrix.stride},
                  finish.columns, row_of<T>(totals, lane), row_of<T>(totals, kGroup));
    }
    for_each_vector<T>(finish.columns, [&](auto at) {
      V by_lane[kGroup];
#pragma GCC unroll 16
      for (int lane = 0; lane < kGroup; ++lane)
        by_lane[lane] = lane < terms ? at.load(row_of<T>(totals, lane)) : V{};
      finish_vector<T>(finish, 0, at, total_of(by_lane));
    });
  }

  static void by_results(const std::byte* vector, int64_t terms, Rows matrix,
                         std::byte* /*scratch*/, const Finish& finish) {
    for_each_vector<T>(finish.columns, [&](auto at) {
      V by_lane[kGroup];
      sum_square(reinterpret_cast<const T*>(vector), terms, matrix, at.at, finish.columns, by_lane);
      finish_vector<T>(finish, 0, at, total_of(by_lane));
    });
  }

 private:
  using V = Vector<T>;
  static constexpr int kGroup = 64 / sizeof(T);
  static constexpr int kParts = kGroup / kLanes<T>;
  // Read at once. Fewer leave the sums waiting on each other; more upset the processor's
  // prefetching.
  static constexpr int kRows = kParts < 4 ? 4 : 2;

  // Adding zero drops a zero's sign, which the two layouts' padding could otherwise set apart.
  NDB_LANE static V total_of(V* by_lane) {
#pragma GCC unroll 4
    for (int distance = 1; distance < kGroup; distance *= 2) {
#pragma GCC unroll 8
      for (int lane = 0; lane < kGroup; lane += 2 * distance)
        by_lane[lane] += by_lane[lane + distance];
    }
    return by_lane[0] + V{};
  }

  // For a vector of results. Rows past the matrix's end repeat its last.
  [[gnu::noinline]] static void sum_square(const T* x, int64_t terms, Rows matrix, int64_t first,
                                           int64_t end, V* by_lane) {
    for (int lane = 0; lane < kGroup; ++lane) by_lane[lane] = V{};
    for (int done = 0; done < kLanes<T> && first + done < end; done += kRows) {
      const T* rows[kRows];
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row)
        rows[row] = row_of<T>(matrix, first + done + row < end ? first + done + row : end - 1);
      for (int64_t term = 0; term < terms; term += kBlockTerms * kGroup)
        add_block(x, rows, term, terms, by_lane + done);
    }
#pragma GCC unroll 4
    for (int part = 0; part < kParts; ++part) transpose<T>(by_lane + part * kLanes<T>);
  }

  NDB_LANE static void add_block(const T* x, const T* const* rows, int64_t term, int64_t terms,
                                 V* totals) {
    const int64_t end = term + kBlockTerms * kGroup < terms ? term + kBlockTerms * kGroup : terms;
    V sums[kParts][kRows]{};
    const auto add = [&](int part, auto at) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row)
        sums[part][row] = lanes::fma(at.load(x), at.load(rows[row]), sums[part][row]);
    };
    for (; term + kGroup <= end; term += kGroup) {
#pragma GCC unroll 4
      for (int part = 0; part < kParts; ++part) add(part, WholeVector<T>{term + part * kLanes<T>});
    }
#pragma GCC unroll 4
    for (int part = 0; part < kParts; ++part, term += kLanes<T>) {
      if (term < end)
        add(part, LastVector<T>{term, end - term < kLanes<T> ? end - term : kLanes<T>});
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) totals[part * kLanes<T> + row] += sums[part][row];
    }
  }
};

}  // namespace

void install_vector_products(Kernels& table) {
  for_each_float(table, []<class T>(T, int, FloatKernels& own) {
    own.row_by_matrix = {RowByMatrix<T>::by_terms, RowByMatrix<T>::by_results};
    own.matrix_by_vector = {MatrixByVector<T>::by_terms, MatrixByVector<T>::by_results};
  });
}

}  // namespace ndb::cpu::NDB_ISA
