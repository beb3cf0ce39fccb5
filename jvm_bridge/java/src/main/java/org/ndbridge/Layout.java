package org.ndbridge;

import org.ndbridge.internal.Native;

/** What never changes about an array. Its shape and strides are shared, and must not be written. */
record Layout(long address, DType dtype, Device device, boolean writable, long[] shape,
    long[] strides, long size, boolean rowMajor) {
  private static final int FIXED_FACTS = 4;
  private static final int USUAL_RANK = 4;
  private static final DType[] DTYPES = DType.values();

  static Layout of(long handle) {
    long[] facts = new long[FIXED_FACTS + 2 * USUAL_RANK];
    int rank = Native.describe(handle, facts, facts.length);
    if (rank > USUAL_RANK) {
      facts = new long[FIXED_FACTS + 2 * rank];
      Native.describe(handle, facts, facts.length);
    }
    long[] shape = new long[rank];
    long[] strides = new long[rank];
    long size = 1;
    boolean rowMajor = true;
    for (int axis = rank - 1; axis >= 0; axis--) {
      shape[axis] = facts[FIXED_FACTS + axis];
      strides[axis] = facts[FIXED_FACTS + rank + axis];
      rowMajor &= shape[axis] == 1 || strides[axis] == size;
      size *= shape[axis];
    }
    return new Layout(facts[0], DTYPES[(int) facts[1]], Device.numbered((int) facts[2]),
        facts[3] != 0, shape, strides, size, rowMajor);
  }

  /** Of the element that lies {@code offset} elements after the first. */
  long addressOf(long offset) {
    return address + offset * dtype.byteSize();
  }

  /** From the lowest address of an element to the end of the highest. */
  long bytesSpanned() {
    long elements = 1;
    for (int axis = 0; axis < shape.length; axis++) {
      elements += (shape[axis] - 1) * Math.abs(strides[axis]);
    }
    return size() == 0 ? 0 : elements * dtype.byteSize();
  }

  /** The axis counted from the front, where a negative one counts from the back. */
  static int normalizeAxis(int axis, int rank) {
    if (axis < -rank || axis >= rank) {
      throw new IndexOutOfBoundsException(
          "axis " + axis + " is out of range for an array with " + rank + " axes");
    }
    return axis < 0 ? axis + rank : axis;
  }
}
