package org.ndbridge;

/**
 * BLAS levels 1 to 3, on float arrays with any strides. Passing {@code a.transpose()} copies
 * nothing.
 *
 * <p>A routine that has a destination updates its last array in place, and returns it. {@code
 * alpha} and {@code beta} are rounded to the arrays' dtype, and a term whose factor is zero is left
 * out, even if it holds NaN.
 */
public final class Blas {
  private Blas() {}

  // The table's functions go here.
}
