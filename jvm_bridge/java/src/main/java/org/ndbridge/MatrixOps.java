package org.ndbridge;

import java.util.Arrays;

/** Matrix products. {@link Blas} has those that scale and accumulate. */
public sealed interface MatrixOps extends ArrayOps permits NDArray {
  /** Python's {@code this @ other}: a product of matrices, of stacks of them, or of vectors. */
  default NDArray matmul(NDArray other) {
    NDArray left = (NDArray) this;
    if (ndim() != 1 || !Arrays.equals(shape(), other.shape())) {
      return Ops.binary("matmul", left, other);
    }
    // Two vectors are summed pairwise.
    try (Scope scope = Scope.open()) {
      NDArray products = left.multiply(other);
      return scope.keep(products.sum().asType(products.dtype()));
    }
  }
}
