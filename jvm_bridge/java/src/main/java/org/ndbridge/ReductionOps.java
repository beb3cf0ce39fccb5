package org.ndbridge;

/** The norm as a method. {@link Linalg} has the other norms. */
public sealed interface ReductionOps extends ArrayOps permits NDArray {
  /** The Euclidean norm over these axes, or all. It overflows only if the result does. */
  default NDArray norm(int... axes) {
    return norm(axes, false);
  }

  /** As {@link #norm(int...)}. */
  default NDArray norm(int[] axes, boolean keepDims) {
    return Linalg.vectorNorm((NDArray) this, axes, keepDims);
  }
}
