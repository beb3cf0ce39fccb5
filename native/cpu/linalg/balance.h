// Exact changes of a matrix's scale and basis, which keep its arithmetic in range and accurate.
#pragma once

#include <numeric>

#include "core/interrupts.h"
#include "cpu/linalg/columns.h"

namespace ndb::cpu::linalg {

template <class T>
double squared_modulus(T x) {
  const double re = real_part(x), im = imaginary_part(x);
  return kIsComplex<T> ? re * re + im * im : re * re;
}

// Parlett and Reinsch's balancing. Element (i, j) becomes what (order[i], order[j]) was, times
// 2^(exponents[j] - exponents[i]). The result is triangular outside the rows from `low` to `high`.
template <class T>
class Balance {
 public:
  // Elements and factors both keep within 2^kReach, so their products are far from overflow.
  static constexpr int kReach = kLargestExponent<T> / 4;

  Balance(const Matrix<T>& a, bool may_scale) : high(a.rows), order(a.rows), exponents(a.rows) {
    std::iota(order.begin(), order.end(), 0);
    isolate(a);
    for (int pass = 0; may_scale && pass < kMostPasses && equilibrate(a); ++pass) is_scaled = true;
  }

  int64_t low = 0, high;
  std::vector<int64_t> order;
  std::vector<int> exponents;
  bool is_scaled = false;

 private:
  static constexpr int kMostPasses = 100;

  // A row or a column with only its diagonal element holds an eigenvalue, and goes to an end.
  void isolate(const Matrix<T>& a) {
    const auto is_alone = [&](const Matrix<T>& lines, int64_t i) {
      int64_t j = low;
      while (j < high && (j == i || lines(i, j) == T{})) ++j;
      report_loop_work(j - low);
      return j == high;
    };
    const auto exchange = [&](int64_t i, int64_t j) {
      for (int64_t k = 0; k < a.rows; ++k) std::swap(a(i, k), a(j, k));
      for (int64_t k = 0; k < a.rows; ++k) std::swap(a(k, i), a(k, j));
      std::swap(order[i], order[j]);
    };
    for (int64_t i = high - 1; i >= 0; --i) {
      if (!is_alone(a, i)) continue;
      exchange(i, --high);
      i = high;
    }
    for (int64_t j = low; j < high; ++j) {
      if (!is_alone(a.transposed(), j)) continue;
      exchange(j, low);
      j = low++;
    }
  }

  // Brings each row's norm nearer to its column's. Both include the diagonal, since scaling more
  // than that asks for can spoil the eigenvectors.
  bool equilibrate(const Matrix<T>& a) {
    bool changed = false;
    for (int64_t i = low; i < high; ++i) {
      report_loop_work(a.rows);
      double row = 0, column = 0;
      for (int64_t k = low; k < high; ++k) {
        row += squared_modulus(a(i, k));
        column += squared_modulus(a(k, i));
      }
      if (row == 0 || column == 0 || (row < 8 * column && column < 8 * row)) continue;
      const int wanted = (std::ilogb(row) - std::ilogb(column)) / 4;
      const int change = std::clamp(exponents[i] + wanted, -kReach, kReach) - exponents[i];
      if (change == 0) continue;
      const T diagonal = a(i, i);
      scale_exactly(a.block(i, 0, 1, a.rows), -change);
      scale_exactly(a.block(0, i, a.rows, 1), change);
      a(i, i) = diagonal;
      exponents[i] += change;
      changed = true;
    }
    return changed;
  }
};

}  // namespace ndb::cpu::linalg
