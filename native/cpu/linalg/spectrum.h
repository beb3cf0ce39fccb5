// The eigenvalues of a symmetric tridiagonal matrix, or the singular values of a bidiagonal one.
#pragma once

#include <optional>

#include "cpu/linalg/two_sided.h"

namespace ndb::cpu::linalg {

struct Spectrum {
  std::vector<double> values;
  std::vector<int64_t> order;  // in which the values ascend, but for rounding
};

enum class Problem : uint8_t { tridiagonal, bidiagonal };

// `bases` get the eigenvectors, or the right and then the left singular vectors, as their columns.
// Without any, the values have the same bits. It gives nothing if it fails to converge.
template <class R>
std::optional<Spectrum> divide_and_conquer(Problem problem, const Diagonals& diagonals,
                                           std::span<const Matrix<R>> bases);

// To this many binary digits.
void refine_small_values(Problem problem, const Diagonals& diagonals, int digits,
                         Spectrum& spectrum);

}  // namespace ndb::cpu::linalg
