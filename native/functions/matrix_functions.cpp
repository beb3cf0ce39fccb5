// General eigenproblems, and exponentials of matrices.
#include "functions/complex.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

Values eig(const Value& x) { return results_of<"eig">({as_inexact(x)}); }
Value eigvals(const Value& x) { return op<"eigvals">({as_inexact(x)}); }
Value expm(const Value& x) { return op<"expm">({as_inexact(x)}); }

}  // namespace

void add_matrix_functions(Table& table) {
  table.add<eig>("linalg.eig(x, /) -> EigResult eigenvalues eigenvectors",
                 "The eigenvalues of each square matrix, and its eigenvectors as columns of length "
                 "1. Both are always complex.");
  table.add<eigvals>("linalg.eigvals(x, /)",
                     "The eigenvalues of each square matrix, which are always complex.");
  table.add<expm>("linalg.expm(x, /)", "The matrix exponential of each square matrix.");
}

}  // namespace ndb::functions
