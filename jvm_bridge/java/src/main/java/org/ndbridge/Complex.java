package org.ndbridge;

import java.nio.Buffer;
import java.util.Arrays;

/** Complex arrays cross to and from Java as their parts. */
final class Complex {
  private static final Function TO_PAIRS = Function.of("internal", "to_pairs", "complex");
  private static final Function FROM_PARTS = Function.of("internal", "from_parts", "complex");

  private Complex() {}

  /** A view with one more axis, for each real part and its imaginary one. */
  static NDArray pairs(NDArray array) {
    if (!array.dtype().isComplex()) {
      throw new IllegalArgumentException(
          "only complex elements have parts to interleave; these are " + array.dtype());
    }
    return TO_PAIRS.call(array);
  }

  static NDArray fromParts(NDArray real, NDArray imag) {
    return FROM_PARTS.call(real, imag);
  }

  static NDArray fromParts(Buffer real, Buffer imag, long[] shape) {
    if (real.remaining() != imag.remaining()) {
      throw new IllegalArgumentException("there are " + real.remaining() + " real parts, but "
          + imag.remaining() + " imaginary ones");
    }
    try (NDArray first = NDArray.array(real, shape); NDArray second = NDArray.array(imag, shape)) {
      return fromParts(first, second);
    }
  }

  static NDArray fromInterleaved(Buffer parts, DType dtype, long[] shape) {
    int count = parts.remaining();
    NDArray array = NDArray.empty(dtype, shape.length == 0 ? new long[] {count / 2} : shape);
    try (NDArray pairs = pairs(array)) {
      if (pairs.size() != count) {
        throw new IllegalArgumentException("shape " + Arrays.toString(array.shape()) + " needs "
            + pairs.size() + " parts, two for each element, but there are " + count);
      }
      Transfer.fill(pairs, 0, parts, pairs.dtype());
      return array;
    } catch (RuntimeException | Error failure) {
      array.close();
      throw failure;
    }
  }

  static void requireReal(DType dtype) {
    if (dtype.isComplex()) {
      throw new IllegalArgumentException("reading " + dtype + " as real numbers would lose the "
          + "imaginary parts; read real() and imag(), or use toInterleavedDoubleArray");
    }
  }
}
