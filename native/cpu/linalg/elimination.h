// Gaussian elimination, Cholesky's method and substitution, a panel at a time.
#pragma once

#include <vector>

#include "cpu/linalg/panel_matrix.h"

namespace ndb::cpu::linalg {

// The power of two for a matrix at either end of its dtype's range, and otherwise 1. It goes by the
// elements from `below` places under the diagonal to `above` places over it.
template <class T>
RealOf<T> scale_for_band(const Matrix<T>& a, int64_t below, int64_t above);

// False unless it is positive definite. `l` may be left partly written.
template <class T>
bool factor_cholesky(const Matrix<T>& a, const Matrix<T>& l);

// Each of these turns a panel of right sides into solutions. A column's bits do not depend on the
// other columns.
template <class T>
struct Triangle {
  const PanelMatrix<T>& panels;
  bool unit;

  // With `pivots`, each panel first swaps rows. The sides are zero above panel `first`.
  void solve_lower(const Matrix<T>& sides, const int64_t* pivots = nullptr,
                   int64_t first = 0) const;
  void solve_upper(const Matrix<T>& sides) const;
};

// Of `scale() * a`. A panel of L keeps its rows as they lay when it was eliminated.
template <class T>
class Lu {
 public:
  explicit Lu(const Matrix<T>& a);

  RealOf<T> scale() const { return scale_; }
  T pivot(int64_t step) const { return panels_.diagonal(step); }
  bool swaps(int64_t step) const { return pivots_[step] != step; }
  bool is_singular() const;

  // For each row of L U, the row of `a`.
  void list_rows(int64_t* rows) const;
  // The factors of `a` itself, packed. Nothing can be solved afterwards.
  void move_to(const Matrix<T>& packed);

  void solve(const Matrix<T>& sides) const;
  // One panel of the columns of the inverse of `a`, in the order of `list_rows`.
  void invert(int64_t number, const Matrix<T>& columns) const;

 private:
  void factor(const Matrix<T>& a);
  int64_t steps() const { return std::ssize(pivots_); }

  PanelMatrix<T> panels_;
  std::vector<int64_t> pivots_;  // each row is swapped with this one, in turn
  RealOf<T> scale_ = 1;
};

// Calls body(number, matrix) for each matrix of the first input, whatever its dtype.
template <class Body>
void for_each_typed_matrix(const Call& call, const Body& body) {
  with_inexact_type(call.inputs[0].dtype, [&]<class T>(T) {
    for_each_matrix(call, [&](int64_t number) {
      const Temporaries soon_freed;
      body(number, matrix_at<T>(call.inputs[0], number));
    });
  });
}

}  // namespace ndb::cpu::linalg
