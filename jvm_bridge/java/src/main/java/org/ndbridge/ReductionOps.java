package org.ndbridge;

import java.util.stream.IntStream;

/**
 * Combining the elements along some axes, or along all of them if none is given. A negative axis
 * counts from the last. With {@code keepDims}, the combined axes stay, with length 1.
 */
public sealed interface ReductionOps extends ArrayOps permits NDArray {
  /** The sum, taken pairwise. Integers add up in 64 bits. */
  default NDArray sum(int... axes) {
    return sum(axes, false);
  }

  /** As {@link #sum(int...)}. */
  default NDArray sum(int[] axes, boolean keepDims) {
    return Ops.run("sum", over(axes, keepDims), this);
  }

  /** The product. Integers multiply in 64 bits. */
  default NDArray prod(int... axes) {
    return prod(axes, false);
  }

  /** As {@link #prod(int...)}. */
  default NDArray prod(int[] axes, boolean keepDims) {
    return Ops.run("prod", over(axes, keepDims), this);
  }

  /** The largest element, or NaN if there is one. */
  default NDArray max(int... axes) {
    return max(axes, false);
  }

  /** As {@link #max(int...)}. */
  default NDArray max(int[] axes, boolean keepDims) {
    return Ops.run("max", over(axes, keepDims), this);
  }

  /** The smallest element, or NaN if there is one. */
  default NDArray min(int... axes) {
    return min(axes, false);
  }

  /** As {@link #min(int...)}. */
  default NDArray min(int[] axes, boolean keepDims) {
    return Ops.run("min", over(axes, keepDims), this);
  }

  /** The arithmetic mean; float64 for integers. */
  default NDArray mean(int... axes) {
    return mean(axes, false);
  }

  /** As {@link #mean(int...)}. */
  default NDArray mean(int[] axes, boolean keepDims) {
    return Ops.run("mean", over(axes, keepDims), this);
  }

  /** The Euclidean norm, which overflows or underflows only if the result does. */
  default NDArray norm(int... axes) {
    return norm(axes, false);
  }

  /** As {@link #norm(int...)}. */
  default NDArray norm(int[] axes, boolean keepDims) {
    return Ops.run("norm", over(axes, keepDims), this);
  }

  /** Whether some element is not zero. */
  default NDArray any(int... axes) {
    return any(axes, false);
  }

  /** As {@link #any(int...)}. */
  default NDArray any(int[] axes, boolean keepDims) {
    try (NDArray flags = ((NDArray) this).asType(DType.BOOL);
        NDArray count = flags.sum(axes, keepDims)) {
      return count.greater(0);
    }
  }

  /** Whether no element is zero. */
  default NDArray all(int... axes) {
    return all(axes, false);
  }

  /** As {@link #all(int...)}. */
  default NDArray all(int[] axes, boolean keepDims) {
    try (NDArray zeros = Ops.unary("logical_not", this); NDArray some = zeros.any(axes, keepDims)) {
      return some.logicalNot();
    }
  }

  /** The variance, over the number of elements. */
  default NDArray variance(int... axes) {
    return variance(axes, false, 0);
  }

  /** The variance, over the number of elements less {@code correction}. */
  default NDArray variance(int[] axes, boolean keepDims, double correction) {
    return Ops.run("variance", over(axes, keepDims), this, correction);
  }

  /** The square root of {@link #variance(int...)}. */
  default NDArray std(int... axes) {
    return std(axes, false, 0);
  }

  /** The square root of {@link #variance(int[], boolean, double)}. */
  default NDArray std(int[] axes, boolean keepDims, double correction) {
    try (NDArray variance = variance(axes, keepDims, correction)) {
      return variance.sqrt();
    }
  }

  /** The running sums along an axis. */
  default NDArray cumulativeSum(int axis) {
    return Ops.run("cumulative_sum", "axis=" + axis, this);
  }

  /** The running products along an axis. */
  default NDArray cumulativeProd(int axis) {
    return Ops.run("cumulative_prod", "axis=" + axis, this);
  }

  /** The exponentials, scaled so that they sum to 1 along an axis. */
  default NDArray softmax(int axis) {
    return Ops.run("softmax", "axis=" + axis, this);
  }

  /** The logarithm of {@link #softmax}, with no underflow on the way. */
  default NDArray logSoftmax(int axis) {
    return Ops.run("log_softmax", "axis=" + axis, this);
  }

  private String over(int[] axes, boolean keepDims) {
    int[] chosen = axes.length > 0 ? axes : IntStream.range(0, ndim()).toArray();
    return "axes=" + Ops.list(chosen) + " keepdims=" + Ops.flag(keepDims);
  }
}
