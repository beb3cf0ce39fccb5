package org.ndbridge;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Other arrangements of the same memory: a write through a view shows in the original. Each view is
 * closed by itself, and outlives the original. A negative axis or position counts from the end.
 */
public sealed interface ViewOps extends ArrayOps permits NDArray {
  /** Another shape, in which one length may be -1. It is a copy if the strides allow no view. */
  default NDArray reshape(long... shape) {
    return Ops.run("reshape", "shape=" + Ops.list(shape), this);
  }

  /** The axes in the order given, or reversed if none is. */
  default NDArray transpose(int... axes) {
    int last = ndim() - 1;
    int[] order =
        axes.length > 0 ? axes : IntStream.rangeClosed(0, last).map(at -> last - at).toArray();
    return Ops.run("permute", "axes=" + Ops.list(order), this);
  }

  /** Two axes exchanged. */
  default NDArray swapAxes(int first, int second) {
    int[] order = IntStream.range(0, ndim()).toArray();
    order[Layout.normalizeAxis(first, order.length)] = second;
    order[Layout.normalizeAxis(second, order.length)] = first;
    return transpose(order);
  }

  /** A new axis of length 1, at this position in the result. */
  default NDArray expandDims(int axis) {
    int at = Layout.normalizeAxis(axis, ndim() + 1);
    long[] shape = Arrays.copyOf(shape(), ndim() + 1);
    System.arraycopy(shape, at, shape, at + 1, ndim() - at);
    shape[at] = 1;
    return reshape(shape);
  }

  /** Without the given axes, which have length 1, or without all such if none is given. */
  default NDArray squeeze(int... axes) {
    long[] shape = shape();
    if (axes.length == 0) {
      return reshape(LongStream.of(shape).filter(length -> length != 1).toArray());
    }
    for (int axis : axes) {
      int at = Layout.normalizeAxis(axis, shape.length);
      if (shape[at] != 1) {
        throw new IllegalArgumentException("squeeze: axis " + axis + " of shape "
            + Arrays.toString(shape()) + " is repeated, or its length is not 1");
      }
      shape[at] = -1;
    }
    return reshape(LongStream.of(shape).filter(length -> length >= 0).toArray());
  }

  /** A read-only view that repeats the elements to fill {@code shape}. */
  default NDArray broadcastTo(long... shape) {
    return Ops.run("broadcast", "shape=" + Ops.list(shape), this);
  }

  /** One position on each of the leading axes, which the result lacks: Python's {@code a[i, j]}. */
  default NDArray at(long... index) {
    long[] count = shape();
    if (index.length > count.length) {
      throw new IndexOutOfBoundsException(
          index.length + " indices are too many for an array with " + count.length + " axes");
    }
    long[] start = new long[count.length];
    for (int axis = 0; axis < index.length; axis++) {
      start[axis] = index[axis] < 0 ? index[axis] + count[axis] : index[axis];
      if (start[axis] < 0 || start[axis] >= count[axis]) {
        throw new IndexOutOfBoundsException("index " + index[axis] + " is out of range for axis "
            + axis + " of length " + count[axis]);
      }
      count[axis] = 1;
    }
    try (NDArray part = select(start, unitSteps(), count)) {
      return part.reshape(Arrays.copyOfRange(count, index.length, count.length));
    }
  }

  /** A range of the first axis: Python's {@code a[start:stop]}. */
  default NDArray slice(long start, long stop) {
    return sliceAxis(0, start, stop, 1);
  }

  /** A range of any axis: Python's {@code start:stop:step}, whose bounds may lie past the ends. */
  default NDArray sliceAxis(int axis, long start, long stop, long step) {
    if (step == 0) {
      throw new IllegalArgumentException("slice: a step cannot be zero");
    }
    long[] count = shape();
    int at = Layout.normalizeAxis(axis, count.length);
    long first = clamp(start, count[at], step);
    long distance = (clamp(stop, count[at], step) - first) * Long.signum(step);
    count[at] = distance > 0 ? Math.abs((distance - 1) / step) + 1 : 0;
    long[] starts = new long[count.length];
    long[] steps = unitSteps();
    starts[at] = count[at] > 0 ? first : 0;
    steps[at] = count[at] > 1 ? step : 1;
    return select(starts, steps, count);
  }

  /** An axis reversed. */
  default NDArray flip(int axis) {
    return sliceAxis(axis, -1, Long.MIN_VALUE, -1);
  }

  private static long clamp(long bound, long length, long step) {
    long least = step < 0 ? -1 : 0;
    return Math.max(least, Math.min(bound < 0 ? bound + length : bound, length + least));
  }

  private long[] unitSteps() {
    return LongStream.generate(() -> 1).limit(ndim()).toArray();
  }

  private NDArray select(long[] start, long[] step, long[] count) {
    return Ops.run("slice",
        "start=" + Ops.list(start) + " step=" + Ops.list(step) + " count=" + Ops.list(count), this);
  }
}
