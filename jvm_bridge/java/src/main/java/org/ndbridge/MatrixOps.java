package org.ndbridge;

import java.util.Arrays;

/** Matrix products. {@link Blas} has those that scale and accumulate. */
public sealed interface MatrixOps extends ArrayOps permits NDArray {
  /** Python's {@code this @ other}: a product of matrices, of stacks of them, or of vectors. */
  default NDArray matmul(NDArray other) {
    NDArray left = (NDArray) this;
    if (ndim() > 1 && other.ndim() > 1) {
      return Ops.binary("matmul", left, other);
    }
    if (ndim() == 0 || other.ndim() == 0
        || shape()[ndim() - 1] != other.shape()[Math.max(other.ndim() - 2, 0)]) {
      throw new IllegalArgumentException("matmul: the inner lengths of shapes "
          + Arrays.toString(shape()) + " and " + Arrays.toString(other.shape()) + " differ");
    }
    try (Scope scope = Scope.open()) {
      if (ndim() > 1) {
        return scope.keep(left.matmul(other.expandDims(1)).squeeze(-1));
      }
      if (other.ndim() > 1) {
        return scope.keep(left.expandDims(0).matmul(other).squeeze(-2));
      }
      NDArray products = left.multiply(other);
      return scope.keep(products.sum().asType(products.dtype()));
    }
  }
}
