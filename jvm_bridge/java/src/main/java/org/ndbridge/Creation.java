package org.ndbridge;

import java.math.BigInteger;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Function;

/** The work behind {@link NDArray}'s factories. */
final class Creation {
  private Creation() {}

  static NDArray full(DType dtype, long[] shape, Object value) {
    try (Scope scope = Scope.open()) {
      return scope.keep(Ops.assign(NDArray.empty(dtype, shape), value));
    }
  }

  /** {@code values} has elements as wide as {@code dtype}'s. */
  static NDArray fromBuffer(Buffer values, DType dtype, long[] shape) {
    try (Scope scope = Scope.open()) {
      int count = values.remaining();
      NDArray array = NDArray.empty(dtype, shape.length == 0 ? new long[] {count} : shape);
      if (array.size() != count) {
        throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has "
            + array.size() + " elements, but there are " + count + " values");
      }
      Transfer.write(array, 0, values);
      return scope.keep(array);
    }
  }

  static NDArray fromBooleans(boolean[] values, long[] shape) {
    byte[] bytes = new byte[values.length];
    for (int at = 0; at < bytes.length; at++) {
      bytes[at] = (byte) Ops.flag(values[at]);
    }
    return fromBuffer(ByteBuffer.wrap(bytes), DType.BOOL, shape);
  }

  static <R> NDArray fromRows(DType dtype, R[] rows, Function<R, Buffer> wrap) {
    try (Scope scope = Scope.open()) {
      long width = rows.length == 0 ? 0 : wrap.apply(rows[0]).remaining();
      NDArray matrix = NDArray.empty(dtype, rows.length, width);
      for (int at = 0; at < rows.length; at++) {
        Buffer row = wrap.apply(rows[at]);
        if (row.remaining() != width) {
          throw new IllegalArgumentException(
              "row " + at + " has " + row.remaining() + " values, but row 0 has " + width);
        }
        Transfer.write(matrix, at * width, row);
      }
      return scope.keep(matrix);
    }
  }

  static NDArray range(long start, long stop, long step) {
    if (step == 0) {
      throw new IllegalArgumentException("arange needs a step other than 0");
    }
    // The distance may not fit in a long, but every value does, so wrapping on the way is exact.
    BigInteger padded = BigInteger.valueOf(stop)
                            .subtract(BigInteger.valueOf(start))
                            .add(BigInteger.valueOf(step - Long.signum(step)));
    long count = padded.divide(BigInteger.valueOf(step)).max(BigInteger.ZERO).longValueExact();
    return Ops.run("iota", "count=" + count).multiplyInplace(step).addInplace(start);
  }

  static NDArray range(DType dtype, long start, long stop, long step) {
    try (NDArray values = range(start, stop, step)) {
      long last = start + (values.size() - 1) * step;
      if (dtype.isInteger() && values.size() > 0
          && (Math.min(start, last) < dtype.minimum() || Math.max(start, last) > dtype.maximum())) {
        throw new ArithmeticException(
            "the values from " + start + " to " + last + " do not fit in " + dtype);
      }
      return values.asType(dtype);
    }
  }

  static NDArray range(DType dtype, double start, double stop, double step) {
    if (step == 0 || !Double.isFinite(start) || !Double.isFinite(stop) || !Double.isFinite(step)) {
      throw new IllegalArgumentException("arange needs finite bounds and a step other than 0, got "
          + start + ", " + stop + " and " + step);
    }
    try (Scope scope = Scope.open()) {
      long count = (long) Math.max(Math.ceil((stop - start) / step), 0);
      NDArray values = Ops.run("iota", "count=" + count).multiply(step).addInplace(start);
      return scope.keep(dtype == DType.FLOAT64 ? values : values.asType(dtype));
    }
  }
}
