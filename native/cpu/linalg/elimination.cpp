// A panel takes the update of each earlier panel in turn, and is then factored by halves.
#include "cpu/linalg/elimination.h"

#include <numeric>

#include "cpu/linalg/grids.h"
#include "cpu/linalg/pipeline.h"

namespace ndb::cpu::linalg {
namespace {

// With less work, moving panels between the cores' caches costs more than sharing gains.
constexpr double kSharedBytes = 1 << 28;

// With fewer than two panels each, they would mostly wait for each other.
template <class T>
int64_t most_threads_for(const Matrix<T>& a) {
  if (product_bytes<T>(a.rows, a.columns, std::min(a.rows, a.columns)) < kSharedBytes) return 1;
  return divide_up(a.columns, panel_width<T>(a.rows)) / 2;
}

template <class T>
const EliminationKernels& steps_for() {
  return *kernels_for<T>().elimination;
}

template <class T>
void swap_rows(const Matrix<T>& panel, const int64_t* pivots, int64_t first, int64_t end) {
  if (panel.columns > 1)
    return steps_for<T>().swap_rows(rows_of(panel), panel.columns * kParts<T>, pivots, first, end);
  for (int64_t row = first; row < end; ++row) std::swap(panel(row, 0), panel(pivots[row], 0));
}

// ---- Substitution ----

template <class T>
void substitute_and_update(const Matrix<T>& columns, bool unit, const Matrix<T>& sides);

// With a lower triangle that is no wider than a panel.
template <class T>
void substitute(const Matrix<T>& triangle, bool unit, const Matrix<T>& sides) {
  const int64_t order = triangle.rows;
  if constexpr (!kIsComplex<T>) {
    steps_for<T>().substitute({grid_of(triangle), rows_of(sides), order, sides.columns, unit});
  } else if (order > 2) {
    const int64_t half = order / 2;
    substitute_and_update(triangle.block(0, 0, order, half), unit, sides);
    substitute(triangle.block(half, half, order - half, order - half), unit, from_row(sides, half));
  } else {
    for (int64_t row = 0; row < order; ++row) {
      const T pivot = triangle(row, row);
      for (int64_t column = 0; column < sides.columns; ++column) {
        T& x = sides(row, column);
        if (row > 0) x -= triangle(row, 0) * sides(0, column);
        if (!unit) x = x / pivot;
      }
    }
  }
}

// Solves the top rows with the triangle atop these columns, and takes them from the rows below.
template <class T>
void substitute_and_update(const Matrix<T>& columns, bool unit, const Matrix<T>& sides) {
  const int64_t order = std::min(columns.rows, columns.columns);
  const Matrix<T> solved = sides.block(0, 0, order, sides.columns);
  substitute(columns.block(0, 0, order, order), unit, solved);
  multiply(from_row(sides, order), Update::subtract,
           columns.block(order, 0, columns.rows - order, order), solved);
}

// One panel's part of a forward substitution.
template <class T>
void apply_panel(const PanelMatrix<T>& lower, int64_t number, bool unit, const int64_t* pivots,
                 const Matrix<T>& sides) {
  const int64_t top = number * lower.width();
  const Matrix<T> columns = from_row(lower.panel(number), top);
  if (pivots != nullptr)
    swap_rows(sides, pivots, top, top + std::min(columns.rows, columns.columns));
  substitute_and_update(columns, unit, from_row(sides, top));
}

// ---- Leaves ----

// A leaf's columns, each made consecutive.
template <class T>
class LeafCopy {
 public:
  explicit LeafCopy(int64_t most_rows)
      : stride_((divide_up(most_rows, kLeafWidth<T>) | 1) * kLeafWidth<T>),
        memory_(stride_ * kLeafBytes) {}

  Matrix<T> of(const Matrix<T>& leaf) {
    const Matrix<T> own{reinterpret_cast<T*>(memory_.data()), leaf.rows, leaf.columns, 1, stride_};
    for (int64_t column = 0; column < leaf.columns; ++column)
      std::fill_n(&own((leaf.rows - 1) & -kLeafWidth<T>, column), kLeafWidth<T>, T{});
    copy(leaf, own);
    return own;
  }

 private:
  int64_t stride_;
  LocalBuffer memory_;
};

template <class T>
Leaf for_kernel(const Matrix<T>& leaf) {
  return {rows_of(leaf.transposed()), leaf.rows, leaf.columns};
}

// Takes a multiple of one column from another, below the row of this step.
template <class T>
void take_multiple(const Matrix<T>& leaf, int64_t step, T factor, int64_t column) {
  for (int64_t row = step + 1; row < leaf.rows; ++row)
    leaf(row, column) -= leaf(row, step) * factor;
}

template <class T>
void lu_of_leaf(const Matrix<T>& leaf, int64_t* pivots) {
  if constexpr (!kIsComplex<T>) {
    steps_for<T>().lu(for_kernel(leaf), pivots);
  } else {
    for (int64_t step = 0; step < std::min(leaf.rows, leaf.columns); ++step) {
      RealOf<T> largest = -1;
      for (int64_t row = step; row < leaf.rows && !std::isnan(largest); ++row) {
        if (sum_of_part_sizes(leaf(row, step)) <= largest) continue;
        largest = sum_of_part_sizes(leaf(row, step));
        pivots[step] = row;
      }
      for (int64_t column = 0; column < leaf.columns; ++column)
        std::swap(leaf(step, column), leaf(pivots[step], column));
      const T divisor = largest == 0 ? T{1} : leaf(step, step);
      for (int64_t row = step + 1; row < leaf.rows; ++row)
        leaf(row, step) = leaf(row, step) / divisor;
      for (int64_t column = step + 1; column < leaf.columns; ++column)
        take_multiple(leaf, step, leaf(step, column), column);
    }
  }
}

template <class T>
bool cholesky_of_leaf(const Matrix<T>& leaf) {
  if constexpr (!kIsComplex<T>) {
    return steps_for<T>().cholesky(for_kernel(leaf));
  } else {
    for (int64_t step = 0; step < leaf.columns; ++step) {
      if (!(leaf(step, step).re > 0)) return false;
      const RealOf<T> root = std::sqrt(leaf(step, step).re);
      leaf(step, step) = root;
      for (int64_t row = step + 1; row < leaf.rows; ++row) leaf(row, step) = leaf(row, step) / root;
      for (int64_t column = step + 1; column < leaf.columns; ++column)
        take_multiple(leaf, step, conjugate(leaf(column, step)), column);
    }
    return true;
  }
}

// ---- Panels ----

// The first of the two parts in which so many columns are factored.
template <class T>
int64_t left_part(int64_t columns) {
  return round_up(columns / 2, kLeafWidth<T>);
}

// Some columns of a panel, from the row `top` at which they meet the diagonal. Swaps move the
// panel's whole rows.
template <class T>
void lu_of_columns(const Matrix<T>& panel, const Matrix<T>& columns, int64_t top, int64_t* pivots,
                   LeafCopy<T>& copies) {
  const int64_t height = columns.rows, width = columns.columns;
  if (width > kLeafWidth<T>) {
    const int64_t half = left_part<T>(width);
    const Matrix<T> left = columns.block(0, 0, height, half);
    const Matrix<T> right = columns.block(0, half, height, width - half);
    lu_of_columns(panel, left, top, pivots, copies);
    substitute_and_update(left, /*unit=*/true, right);
    if (height > half) lu_of_columns(panel, from_row(right, half), top + half, pivots, copies);
    return;
  }
  const Matrix<T> leaf = copies.of(columns);
  lu_of_leaf(leaf, pivots + top);
  const int64_t end = top + std::min(height, width);
  for (int64_t step = top; step < end; ++step) pivots[step] += top;
  swap_rows(panel, pivots, top, end);
  copy(leaf, columns);
}

// `columns` are those of L, from the row at which `rest` meets the diagonal.
template <class T>
void take_products(const Matrix<T>& columns, const Matrix<T>& rest) {
  multiply(rest, Update::subtract, columns,
           adjoint(columns.block(0, 0, rest.columns, columns.columns)));
}

// They start at the diagonal. What lies above that is read, but reaches nothing below.
template <class T>
bool cholesky_of_columns(const Matrix<T>& columns, LeafCopy<T>& copies) {
  const int64_t height = columns.rows, width = columns.columns;
  if (width > kLeafWidth<T>) {
    const int64_t half = left_part<T>(width);
    const Matrix<T> left = columns.block(0, 0, height, half);
    const Matrix<T> right = columns.block(half, half, height - half, width - half);
    if (!cholesky_of_columns(left, copies)) return false;
    take_products(from_row(left, half), right);
    return cholesky_of_columns(right, copies);
  }
  const Matrix<T> leaf = copies.of(columns);
  if (!cholesky_of_leaf(leaf)) return false;
  copy(leaf, columns);
  return true;
}

}  // namespace

template <class T>
RealOf<T> scale_for_band(const Matrix<T>& a, int64_t below, int64_t above) {
  using R = RealOf<T>;
  R largest = 0;
  for (int64_t row = 0; row < a.rows; ++row) {
    const int64_t end = std::min(row + above + 1, a.columns);
    for (int64_t column = std::max<int64_t>(row - below, 0); column < end; ++column)
      largest = std::max(largest, largest_part(a(row, column)));
  }
  if (largest == 0 || std::isinf(largest)) return 1;
  return largest < kTiny<R> ? kLift<R> : largest > 1 / kTiny<R> ? 1 / kLift<R> : 1;
}

template <class T>
bool factor_cholesky(const Matrix<T>& a, const Matrix<T>& l) {
  // The largest element is on the diagonal, and none grows.
  const RealOf<T> scale = std::max<RealOf<T>>(scale_for_band(a, 0, 0), 1);
  const PanelMatrix<T> panels(a.rows, a.rows);
  Pipeline pipeline;
  return pipeline.run(panels.count(), most_threads_for(a), [&](int64_t number) {
    const int64_t top = number * panels.width();
    const Matrix<T> panel = from_row(panels.panel(number), top);
    fill_panel(from_row(columns_of_panel(a, number), top), scale, panel);
    for (int64_t earlier = 0; earlier < number; ++earlier) {
      if (!pipeline.wait_for(earlier)) return false;
      take_products(from_row(panels.panel(earlier), top), panel);
    }
    LeafCopy<T> copies(panel.rows);
    if (!cholesky_of_columns(panel, copies)) return false;
    pipeline.release(number);

    const Matrix<T> result = from_row(columns_of_panel(l, number), top);
    copy(panel, result);
    rescale(result, 1 / std::sqrt(scale));
    for (int64_t row = top; row < top + panel.columns; ++row)
      std::memset(static_cast<void*>(&l(row, row) + 1), 0, (l.columns - row - 1) * sizeof(T));
    return true;
  });
}

template <class T>
void Triangle<T>::solve_lower(const Matrix<T>& sides, const int64_t* pivots, int64_t first) const {
  for (int64_t number = first; number < panels.count(); ++number)
    apply_panel(panels, number, unit, pivots, sides);
}

template <class T>
void Triangle<T>::solve_upper(const Matrix<T>& sides) const {
  for (int64_t number = panels.count() - 1; number >= 0; --number) {
    const Matrix<T> panel = panels.panel(number);
    const int64_t top = number * panels.width(), order = panel.columns, last = top + order - 1;
    // Backwards, an upper triangle is a lower one.
    substitute<T>({&panel(last, order - 1), order, order, -panel.row_stride, -panel.column_stride},
                  unit, {&sides(last, 0), order, sides.columns, -sides.row_stride});
    multiply(sides.block(0, 0, top, sides.columns), Update::subtract, panel.block(0, 0, top, order),
             sides.block(top, 0, order, sides.columns));
  }
}

// The pivots show whether it may need scaling, which spares other matrices a pass.
template <class T>
Lu<T>::Lu(const Matrix<T>& a) : panels_(a.rows, a.columns), pivots_(std::min(a.rows, a.columns)) {
  if (steps() == 0) return;
  factor(a);
  RealOf<T> largest = 0;
  for (int64_t step = 0; step < steps(); ++step)
    largest = std::max(largest, largest_part(pivot(step)));
  if (largest >= kTiny<RealOf<T>> && !std::isinf(largest)) return;
  scale_ = scale_for_band(a, a.rows, a.columns);
  if (scale_ != 1) factor(a);
}

template <class T>
void Lu<T>::factor(const Matrix<T>& a) {
  const int64_t eliminated = divide_up(steps(), panels_.width());
  Pipeline pipeline;
  pipeline.run(panels_.count(), most_threads_for(a), [&](int64_t number) {
    const Matrix<T> panel = panels_.panel(number);
    fill_panel(columns_of_panel(a, number), scale_, panel);
    for (int64_t earlier = 0; earlier < std::min(number, eliminated); ++earlier) {
      if (!pipeline.wait_for(earlier)) return false;
      apply_panel(panels_, earlier, /*unit=*/true, pivots_.data(), panel);
    }
    if (number < eliminated) {
      const int64_t top = number * panels_.width();
      LeafCopy<T> copies(panel.rows - top);
      lu_of_columns(panel, from_row(panel, top), top, pivots_.data(), copies);
      pipeline.release(number);
    }
    return true;
  });
}

template <class T>
bool Lu<T>::is_singular() const {
  for (int64_t step = 0; step < steps(); ++step) {
    if (pivot(step) == T{}) return true;
  }
  return false;
}

template <class T>
void Lu<T>::list_rows(int64_t* rows) const {
  std::iota(rows, rows + panels_.rows(), 0);
  for (int64_t step = 0; step < steps(); ++step) std::swap(rows[step], rows[pivots_[step]]);
}

template <class T>
void Lu<T>::move_to(const Matrix<T>& packed) {
  if (steps() == 0) return;
  parallel_ranges(panels_.count(), packed.rows * panels_.width(), [&](int64_t begin, int64_t end) {
    for (int64_t number = begin; number < end; ++number) {
      swap_rows(panels_.panel(number), pivots_.data(), (number + 1) * panels_.width(), steps());
      copy(panels_.panel(number), columns_of_panel(packed, number));
    }
  });
  for (int64_t row = 0; row < steps(); ++row)
    rescale(packed.block(row, row, 1, packed.columns - row), 1 / scale_);
}

template <class T>
void Lu<T>::solve(const Matrix<T>& sides) const {
  rescale(sides, scale_);
  Triangle<T>{panels_, true}.solve_lower(sides, pivots_.data());
  Triangle<T>{panels_, false}.solve_upper(sides);
}

// These columns of the identity meet only zeros until their own panel has swapped them into place.
template <class T>
void Lu<T>::invert(int64_t number, const Matrix<T>& columns) const {
  clear(columns);
  for (int64_t at = 0; at < columns.columns; ++at)
    columns(number * panels_.width() + at, at) = scale_;
  apply_panel(panels_, number, /*unit=*/true, nullptr, columns);
  Triangle<T>{panels_, true}.solve_lower(columns, pivots_.data(), number + 1);
  Triangle<T>{panels_, false}.solve_upper(columns);
}

#define NDB_INSTANTIATE(T)                                               \
  template RealOf<T> scale_for_band(const Matrix<T>&, int64_t, int64_t); \
  template struct Triangle<T>;                                           \
  template class Lu<T>;                                                  \
  template bool factor_cholesky(const Matrix<T>&, const Matrix<T>&);
NDB_FOR_EACH_INEXACT_TYPE(NDB_INSTANTIATE)

}  // namespace ndb::cpu::linalg
