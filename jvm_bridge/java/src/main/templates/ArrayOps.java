package org.ndbridge;

/**
 * What describes an array, and the engine's functions of it. The subinterfaces add what only Java
 * has, and no class but {@link NDArray} implements them.
 *
 * <p>A negative axis counts from the last. With {@code keepDims}, the axes that a function combines
 * stay, with length 1. Integers wrap, and an integer divided by zero gives zero.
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

  // The table's functions go here.
}
