package org.ndbridge;

import java.util.Arrays;

/**
 * BLAS levels 1 to 3, on float arrays with any strides. Pass {@code a.transpose()} where BLAS takes
 * a flag: it copies nothing.
 *
 * <p>A routine that has a destination updates its last array in place, and returns it. {@code
 * alpha} and {@code beta} are rounded to the arrays' dtype, and a term whose factor is zero is left
 * out, even if it holds NaN.
 */
@SuppressWarnings("try")
public final class Blas {
  private static final int ANY_RANK = -1;

  private Blas() {}

  /** {@code x = alpha * x}. */
  public static NDArray scal(double alpha, NDArray x) {
    return floats("scal: x", x, ANY_RANK).multiplyInplace(alpha);
  }

  /** {@code y = alpha * x + y}, rounded once. */
  public static NDArray axpy(double alpha, NDArray x, NDArray y) {
    requireShape("axpy: y", y, floats("axpy: x", x, ANY_RANK).shape());
    return Ops.into(y, "fma", "", alpha, x, y);
  }

  /** The sum of the absolute values. */
  public static NDArray asum(NDArray x) {
    try (NDArray sizes = floats("asum: x", x, ANY_RANK).abs()) {
      return sizes.sum();
    }
  }

  /** The Euclidean norm, which overflows or underflows only if the result does. */
  public static NDArray nrm2(NDArray x) {
    return floats("nrm2: x", x, ANY_RANK).norm();
  }

  /** The dot product of two vectors, summed pairwise. */
  public static NDArray dot(NDArray x, NDArray y) {
    return floats("dot: x", x, 1).matmul(floats("dot: y", y, 1));
  }

  /** {@code a = alpha * outer(x, y) + a}. */
  public static NDArray ger(double alpha, NDArray x, NDArray y, NDArray a) {
    try (Scope scope = Scope.open()) {
      NDArray column = floats("ger: x", x, 1).expandDims(1);
      return update("ger: a", alpha, column, floats("ger: y", y, 1).expandDims(0), 1, a);
    }
  }

  /** The new vector {@code alpha * a @ x}. */
  public static NDArray gemv(double alpha, NDArray a, NDArray x) {
    try (Scope scope = Scope.open()) {
      NDArray column = floats("gemv: x", x, 1).expandDims(1);
      return scope.keep(gemm(alpha, floats("gemv: a", a, 2), column).squeeze(1));
    }
  }

  /** {@code y = alpha * a @ x + beta * y}. */
  public static NDArray gemv(double alpha, NDArray a, NDArray x, double beta, NDArray y) {
    requireShape("gemv: y", y, floats("gemv: a", a, 2).shape()[0]);
    try (Scope scope = Scope.open()) {
      update("gemv: y", alpha, a, floats("gemv: x", x, 1).expandDims(1), beta, y.expandDims(1));
      return y;
    }
  }

  /** The new matrix {@code alpha * a @ b}. */
  public static NDArray gemm(double alpha, NDArray a, NDArray b) {
    return Ops.each("gemm", floats("gemm: a", a, 2), floats("gemm: b", b, 2), 0L, alpha, 0L);
  }

  /** {@code c = alpha * a @ b + beta * c}. */
  public static NDArray gemm(double alpha, NDArray a, NDArray b, double beta, NDArray c) {
    return update("gemm: c", alpha, floats("gemm: a", a, 2), floats("gemm: b", b, 2), beta, c);
  }

  private static NDArray update(
      String name, double alpha, NDArray a, NDArray b, double beta, NDArray c) {
    requireShape(name, c, a.shape()[0], b.shape()[1]);
    return Ops.into(c, "gemm", "", a, b, c, alpha, beta);
  }

  private static void requireShape(String name, NDArray array, long... shape) {
    if (!Arrays.equals(floats(name, array, ANY_RANK).shape(), shape)) {
      throw new IllegalArgumentException(name + " must have shape " + Arrays.toString(shape)
          + ", got " + Arrays.toString(array.shape()));
    }
  }

  private static NDArray floats(String name, NDArray array, int rank) {
    if (!array.dtype().isFloat()) {
      throw new IllegalArgumentException(
          name + " must be float32 or float64, got " + array.dtype());
    }
    if (rank != ANY_RANK && array.ndim() != rank) {
      throw new IllegalArgumentException(name + " must be a " + (rank == 1 ? "vector" : "matrix")
          + ", got shape " + Arrays.toString(array.shape()));
    }
    return array;
  }
}
