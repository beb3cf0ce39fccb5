// The form in which elimination holds a matrix.
#pragma once

#include <bit>
#include <cstring>

#include "core/local_buffer.h"
#include "cpu/linalg/elimination_kernels.h"
#include "cpu/linalg/scaling.h"

namespace ndb::cpu::linalg {

// A panel's columns. It is part of every result's bits. Fewer load and store each element more
// often, which costs most once the matrix has left the cache. More leave threads fewer to share.
template <class T>
constexpr int64_t panel_width(int64_t rows) {
  const int64_t real_columns = rows < 768 ? 32 : rows < 2560 ? 64 : 128;
  return std::max<int64_t>(real_columns / (kIsComplex<T> ? 2 : 1), 256 / sizeof(T));
}

template <class T>
constexpr int64_t kLeafWidth = kLeafBytes / sizeof(T);

// A matrix cut into panels of columns, each of which is row-major in memory of its own. So one
// panel stays in cache while the others stream past it, and none has to be packed.
template <class T>
class PanelMatrix {
 public:
  // Uninitialised. Rows have room for whole leaves, unless there is only one column.
  PanelMatrix(int64_t rows, int64_t columns)
      : width_(panel_width<T>(rows)),
        whole_{nullptr, rows, columns,
               columns == 1 ? 1 : std::min(round_up(columns, kLeafWidth<T>), width_)},
        step_(rows * whole_.row_stride),
        memory_(count() * step_ * sizeof(T)) {
    whole_.data = reinterpret_cast<T*>(memory_.data());
  }

  // Only a view, for a matrix that is read once.
  explicit PanelMatrix(const Matrix<T>& matrix)
      : width_(panel_width<T>(matrix.rows)),
        whole_(matrix),
        step_(width_ * matrix.column_stride),
        memory_(0) {}

  int64_t rows() const { return whole_.rows; }
  int64_t width() const { return width_; }
  int64_t count() const { return number_of(whole_.columns + width_ - 1); }
  T diagonal(int64_t at) const { return panel(number_of(at))(at, at & (width_ - 1)); }

  Matrix<T> panel(int64_t number) const {
    return {whole_.data + number * step_, whole_.rows,
            std::min(width_, whole_.columns - number * width_), whole_.row_stride,
            whole_.column_stride};
  }

 private:
  int64_t number_of(int64_t column) const { return column >> std::countr_zero<uint64_t>(width_); }

  int64_t width_;
  Matrix<T> whole_;
  int64_t step_;
  LocalBuffer memory_;
};

template <class T>
Matrix<T> from_row(const Matrix<T>& matrix, int64_t row) {
  return matrix.block(row, 0, matrix.rows - row, matrix.columns);
}

// The columns that the panel with this number has.
template <class T>
Matrix<T> columns_of_panel(const Matrix<T>& matrix, int64_t number) {
  const int64_t width = panel_width<T>(matrix.rows), first = number * width;
  return matrix.block(0, first, matrix.rows, std::min(width, matrix.columns - first));
}

// Whole rows of a panel, with their spare room.
template <class T>
void clear(const Matrix<T>& panel) {
  std::memset(static_cast<void*>(panel.data), 0, panel.rows * panel.row_stride * sizeof(T));
}

// The kernels compute on that room too, where stray subnormals would slow them.
template <class T>
void clear_spare_room(const Matrix<T>& panel) {
  if (panel.columns % kLeafWidth<T> != 0) clear(panel);
}

template <class T>
void fill_panel(const Matrix<T>& from, RealOf<T> scale, const Matrix<T>& panel) {
  clear_spare_room(panel);
  copy(from, panel);
  rescale(panel, scale);
}

}  // namespace ndb::cpu::linalg
