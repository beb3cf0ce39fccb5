// Products of blocks, on the tiles of cpu/product.h. A result gains the sum of each block of terms
// in turn, so its bits do not depend on the other rows and columns.
//
// Signs go into the right matrix as it is packed. A complex product is a real one with twice the
// terms and columns: each right element becomes the matrix [[re, im], [-im, re]].
#include "core/host_memory.h"
#include "core/interrupts.h"
#include "core/thread_pool.h"
#include "cpu/linalg/elimination_kernels.h"
#include "cpu/linalg/grids.h"
#include "cpu/panels.h"

namespace ndb::cpu::linalg {
namespace {

// What a task keeps in L2 of the left matrix. Lower packs the right one more often; higher evicts
// on processors with 512 KiB.
constexpr int64_t kChunkBytes = int64_t{384} << 10;
constexpr int64_t kMostChunkRows = 768;

// The least `product_bytes` of a task. Lower spends the gain on moving blocks between the cores'
// caches; higher leaves a thread idle.
constexpr double kTaskBytes = 1 << 23;

constexpr int64_t kWidestPanelBytes = kMostTileVectors * kRepeatedBytes;

// A thread's scratch memory.
struct Room {
  alignas(kAlignment) std::byte panel[kBlockTerms * kWidestPanelBytes];
  alignas(kAlignment) std::byte staged[kBlockTerms * kWidestPanelBytes];
  alignas(kAlignment) int64_t row_offsets[kMostChunkRows];
  alignas(kAlignment) std::byte left[kChunkBytes + kMostChunkRows * 2 * kAlignment];
};
static_assert(sizeof(Room::left) >= kVectorScratchBytes);

// The results that are wanted.
enum class Part : uint8_t { all, lower, upper };

template <class T>
Factor<T> transposed(const Factor<T>& factor) {
  return {factor.transposed(), factor.conjugated};
}

// Adds to `results`, or else sets them.
Finish finish_into(Rows results, int64_t columns, bool adds) {
  return {.addends = {results}, .addend_count = adds ? 1 : 0, .out = results, .columns = columns};
}

// Some rows and columns of the results, with one block of their terms.
template <class T>
struct Piece {
  Matrix<T> c;
  Factor<T> a, b;
  bool adds, negates;
  Part part;
  int64_t diagonal;  // the row at which it meets the first column

  void run(Room& room) const {
    if constexpr (!kIsComplex<T>) {
      const auto has_lines = [](const Matrix<T>& m) {
        return m.row_stride == 1 || m.column_stride == 1;
      };
      if (c.rows == 1 && has_lines(b)) return by_vector(c, a, b, room);
      if (c.columns == 1 && has_lines(a))
        return by_vector(c.transposed(), b.transposed(), a.transposed(), room);
    }
    by_tiles(room);
  }

 private:
  // Packing would read the matrix once only to have it read again.
  void by_vector(const Matrix<T>& results, const Matrix<T>& row, const Matrix<T>& matrix,
                 Room& room) const {
    auto* vector = reinterpret_cast<T*>(room.panel);
    for (int64_t term = 0; term < row.columns; ++term)
      vector[term] = negates ? -row(0, term) : row(0, term);
    const VectorKernels& own = kernels_for<T>().row_by_matrix;
    const bool by_terms = matrix.column_stride == 1;
    const bool is_spread = results.column_stride != 1;
    for (int64_t first = 0; first < results.columns; first += kWidestVectorProduct) {
      const int64_t count = std::min(kWidestVectorProduct, results.columns - first);
      const Matrix<T> given = results.block(0, first, 1, count);
      const Matrix<T> sums =
          is_spread ? Matrix<T>{reinterpret_cast<T*>(room.staged), 1, count, 0} : given;
      if (is_spread && adds) copy(given, sums);
      const Matrix<T> lines = matrix.block(0, first, matrix.rows, count);
      (by_terms ? own.by_terms : own.by_results)(
          room.panel, row.columns, rows_of(by_terms ? lines : lines.transposed()), room.left,
          finish_into(rows_of(sums), count, adds));
      if (is_spread) copy(sums, given);
    }
  }

  // The tiles read it where it lies, unless they would often come back to scattered cache lines.
  Matrix<T> left_matrix(int64_t panels, Room& room) const {
    const bool suits = a.column_stride == 1 ? panels < 8 || std::abs(a.row_stride) <= 2 * a.columns
                                            : !kIsComplex<T> && a.column_stride != 0 && panels < 4;
    if (suits) return a;
    const int64_t lines = divide_up(a.columns * int64_t{sizeof(T)}, kAlignment) | 1;
    const Matrix<T> dense{reinterpret_cast<T*>(room.left), a.rows, a.columns,
                          lines * kAlignment / int64_t{sizeof(T)}};
    copy(Matrix<T>(a), dense);
    return dense;
  }

  Rows right_panel(Matrix<T> from, int64_t stride, const FloatKernels& own, Room& room) const {
    const int64_t columns = from.columns * kParts<T>;
    const Rows to{room.panel, stride};
    if (from.column_stride != 1) {
      const Matrix<T> dense{reinterpret_cast<T*>(kIsComplex<T> ? room.staged : room.panel),
                            from.rows, from.columns, stride / kParts<T>};
      copy(from, dense);
      from = dense;
    }
    if constexpr (kIsComplex<T>) {
      const bool odd = negates != a.conjugated;
      own.elimination->pack(rows_of(from), {to.data, 2 * stride}, from.rows, columns,
                            {negates, negates != b.conjugated});
      own.elimination->pack(rows_of(from), {to.data + stride * sizeof(RealOf<T>), 2 * stride},
                            from.rows, columns, {odd == b.conjugated, odd, /*swaps=*/true});
    } else {
      const bool is_ready = b.column_stride != 1 || c.rows <= 2 * kTileRows;
      if (is_ready && !negates && columns == stride) return rows_of(from);
      own.elimination->pack(rows_of(from), to, from.rows, columns, {negates, negates});
    }
    return to;
  }

  void by_tiles(Room& room) const {
    const FloatKernels& own = kernels_for<T>();
    const Panels panels(dtype_of<RealOf<T>>(), c.columns * kParts<T>);
    const int64_t count = panels.count();
    const Matrix<T> left = left_matrix(count, room);
    const int64_t row_step = left.row_stride * kParts<T>;
    for (int64_t row = 0, rows = c.rows; row < rows; ++row) room.row_offsets[row] = row * row_step;
    const Segment terms{0, a.columns * kParts<T>};
    for (int64_t panel = 0; panel < count; ++panel) {
      const int64_t column = panel * panels.width / kParts<T>;
      const int64_t columns = panels.columns_in(panel) / kParts<T>;
      const int64_t first = part == Part::lower ? std::max<int64_t>(diagonal + column, 0) : 0;
      const int64_t end =
          part == Part::upper ? std::min(diagonal + column + columns, c.rows) : c.rows;
      if (first >= end) continue;
      Tile tile{.left = grid_of(left).data,
                .row_offsets = room.row_offsets + first,
                .segments = &terms,
                .segment_count = 1,
                .right = right_panel(b.block(0, column, b.rows, columns), panels.stride_of(panel),
                                     own, room),
                .prefetch = room.panel,
                .finish = finish_into(rows_of(c.block(first, column, end - first, columns)),
                                      columns * kParts<T>, adds),
                .term_step = left.column_stride};
      run_tiles(own.product, panels, tile, end - first);
    }
  }
};

template <class T>
void multiply_part(const Matrix<T>& c, Update update, const Factor<T>& a, const Factor<T>& b,
                   Part part) {
  const int64_t terms = a.columns;
  if (c.rows == 0 || c.columns == 0) return;
  if (terms == 0) {
    T zero{};
    if (update == Update::set) copy(Matrix<T>{&zero, c.rows, c.columns, 0, 0}, c);
    return;
  }
  if (c.column_stride != 1 && c.columns > 1) {
    return multiply_part(c.transposed(), update, transposed(b), transposed(a),
                         part == Part::lower ? Part::upper : part);
  }

  constexpr int64_t kTerms = kBlockTerms / kParts<T>;
  const auto run = [&](int64_t row, int64_t column, int64_t rows, int64_t columns) {
    for (int64_t term = 0; term < terms; term += kTerms) {
      const int64_t depth = std::min(kTerms, terms - term);
      report_loop_work(rows * columns * depth / 64);
      const Piece<T> piece{c.block(row, column, rows, columns),
                           {a.block(row, term, rows, depth), a.conjugated},
                           {b.block(term, column, depth, columns), b.conjugated},
                           update != Update::set || term > 0,
                           update == Update::subtract,
                           part,
                           column - row};
      piece.run(*reinterpret_cast<Room*>(thread_scratch(sizeof(Room))));
    }
  };

  // A few rows or columns wait on reading the other matrix.
  const auto at_least_8 = [](int64_t side) { return std::max<int64_t>(side, 8); };
  const double shares =
      product_bytes<T>(at_least_8(c.rows), at_least_8(c.columns), at_least_8(terms)) / kTaskBytes;
  const int64_t row_bytes = std::min(terms, kTerms) * int64_t{sizeof(T)};
  const int64_t threads = shares < 2 ? 1 : thread_count();
  if (threads == 1 && c.rows <= kMostChunkRows && c.rows * row_bytes <= kChunkBytes)
    return run(0, 0, c.rows, c.columns);

  // Columns are shared out in whole panels. A triangle's tasks are uneven, so it has more.
  constexpr int64_t kPanel = kWidestPanelBytes / sizeof(T);
  const int64_t panels = divide_up(c.columns, kPanel);
  int64_t down = divide_up(c.rows, std::min(kMostChunkRows, kChunkBytes / row_bytes));
  int64_t across = 1;
  if (threads > 1) {
    const double each = std::clamp(shares / 4 / threads, part == Part::all ? 1.0 : 2.0, 4.0);
    const auto wanted = static_cast<int64_t>(std::min(shares, std::floor(each) * threads));
    while (down * across < wanted ||
           (down * across < 4 * threads && down * across % std::min(threads, wanted) != 0)) {
      if (across < panels && c.columns / across > c.rows / down / 2) {
        ++across;
      } else if (down < c.rows / kTileRows) {
        ++down;
      } else {
        break;
      }
    }
  }
  parallel_for(down * across, [&](int64_t task) {
    const int64_t chunk = part == Part::lower ? down - 1 - task / across : task / across;
    const int64_t row = share_start(c.rows, down, chunk);
    const int64_t column = share_start(panels, across, task % across) * kPanel;
    const int64_t end =
        std::min(share_start(panels, across, task % across + 1) * kPanel, c.columns);
    run(row, column, share_start(c.rows, down, chunk + 1) - row, end - column);
  });
}

}  // namespace

template <class T>
void multiply(const Matrix<T>& c, Update update, const std::type_identity_t<Factor<T>>& a,
              const std::type_identity_t<Factor<T>>& b) {
  multiply_part(c, update, a, b, Part::all);
}

template <class T>
void multiply_lower(const Matrix<T>& c, Update update, const std::type_identity_t<Factor<T>>& a,
                    const std::type_identity_t<Factor<T>>& b) {
  multiply_part(c, update, a, b, Part::lower);
}

#define NDB_INSTANTIATE(T)                                                              \
  template void multiply(const Matrix<T>&, Update, const Factor<T>&, const Factor<T>&); \
  template void multiply_lower(const Matrix<T>&, Update, const Factor<T>&, const Factor<T>&);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
