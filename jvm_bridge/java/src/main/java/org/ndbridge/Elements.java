package org.ndbridge;

/** Reads single elements. One travels as its bits, which for an integer are its value. */
final class Elements {
  private Elements() {}

  static long bits(NDArray array, long i) {
    Layout layout = requireIndices(array.layout(), 1);
    return layout.device() == Device.CPU ? load(array, layout, offset(layout, 0, i))
                                         : fetch(array, i);
  }

  static long bits(NDArray array, long i, long j) {
    Layout layout = requireIndices(array.layout(), 2);
    long offset = offset(layout, 0, i) + offset(layout, 1, j);
    return layout.device() == Device.CPU ? load(array, layout, offset) : fetch(array, i, j);
  }

  static long bits(NDArray array, long[] index) {
    Layout layout = requireIndices(array.layout(), index.length);
    long offset = 0;
    for (int axis = 0; axis < index.length; axis++) {
      offset += offset(layout, axis, index[axis]);
    }
    return layout.device() == Device.CPU ? load(array, layout, offset) : fetch(array, index);
  }

  static double asDouble(DType dtype, long bits) {
    if (dtype.isFloat()) {
      return dtype == DType.FLOAT64 ? Double.longBitsToDouble(bits) : asFloat(dtype, bits);
    }
    Transfer.requireExactAsDouble(dtype, bits);
    return dtype == DType.UINT64 && bits < 0 ? (bits >>> 1) * 2.0 : bits;
  }

  static float asFloat(DType dtype, long bits) {
    Transfer.requireReadable(dtype, DType.FLOAT32);
    return dtype == DType.FLOAT32 ? Float.intBitsToFloat((int) bits) : bits;
  }

  static Layout requireIndices(Layout layout, int count) {
    if (count != layout.shape().length) {
      throw new IndexOutOfBoundsException("an element of an array with " + layout.shape().length
          + " axes needs as many indices, got " + count);
    }
    return layout;
  }

  private static long offset(Layout layout, int axis, long position) {
    long length = layout.shape()[axis];
    if (position < -length || position >= length) {
      throw new IndexOutOfBoundsException(
          "index " + position + " is out of range for axis " + axis + " of length " + length);
    }
    return (position < 0 ? position + length : position) * layout.strides()[axis];
  }

  private static long load(NDArray array, Layout layout, long offset) {
    DType dtype = layout.dtype();
    Complex.requireReal(dtype);
    long bits;
    array.acquire();
    try {
      bits = Window.load(layout.addressOf(offset), dtype.byteSize());
    } finally {
      array.release();
    }
    return switch (dtype) {
      case BOOL -> bits == 0 ? 0 : 1;
      case INT8 -> (byte) bits;
      case INT16 -> (short) bits;
      case INT32 -> (int) bits;
      default -> bits;
    };
  }

  private static long fetch(NDArray array, long... index) {
    try (NDArray element = array.at(index); NDArray near = element.toDevice(Device.CPU)) {
      return load(near, near.layout(), 0);
    }
  }
}
