package org.ndbridge;

/**
 * What describes an array. Its subinterfaces sort the methods of {@link NDArray} by topic, and no
 * other class implements them.
 */
public sealed interface ArrayOps permits ArithmeticOps, ComparisonOps, ElementOps, InplaceOps,
    LogicOps, MathOps, MatrixOps, ReductionOps, SortingOps, ViewOps {
  /** The type of the elements. */
  DType dtype();

  /** The length of each axis. */
  long[] shape();

  /** The number of axes. */
  int ndim();

  /** The number of elements. */
  long size();
}
