package org.ndbridge;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/** Arrays from Java's values. */
final class Creation {
  private static final Map<Class<?>, DType> BOXES =
      Map.of(Double.class, DType.FLOAT64, Float.class, DType.FLOAT32, Long.class, DType.INT64,
          Integer.class, DType.INT32, Short.class, DType.INT16, Byte.class, DType.INT8);

  private Creation() {}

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

  static ByteBuffer asBytes(boolean[] values) {
    byte[] bytes = new byte[values.length];
    for (int at = 0; at < bytes.length; at++) {
      bytes[at] = (byte) (values[at] ? 1 : 0);
    }
    return ByteBuffer.wrap(bytes);
  }

  static <R> NDArray fromRows(DType dtype, R[] rows, Function<R, Buffer> wrap) {
    try (Scope scope = Scope.open()) {
      if (Arrays.asList(rows).contains(null)) {
        throw new NullPointerException("row " + Arrays.asList(rows).indexOf(null) + " is null");
      }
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

  static NDArray fromNumbers(Number[] numbers, long[] shape) {
    DType dtype =
        Stream.of(numbers).map(Creation::dtypeOf).reduce(Creation::common).orElse(DType.FLOAT64);
    Buffer wide = dtype.isFloat()
        ? DoubleBuffer.wrap(Stream.of(numbers).mapToDouble(Creation::exactly).toArray())
        : LongBuffer.wrap(Stream.of(numbers).mapToLong(Number::longValue).toArray());
    return fromBuffer(wide, dtype, shape);
  }

  private static DType dtypeOf(Number number) {
    DType dtype = number instanceof Primitive typed ? typed.dtype() : BOXES.get(number.getClass());
    if (dtype == null) {
      throw new IllegalArgumentException("no dtype holds a " + number.getClass().getName()
          + "; convert it with doubleValue or longValue");
    }
    return dtype;
  }

  private static DType common(DType one, DType other) {
    return one == other ? one : one.isFloat() || other.isFloat() ? DType.FLOAT64 : DType.INT64;
  }

  private static double exactly(Number number) {
    if (number instanceof Long integer) {
      Transfer.requireExactAsDouble(DType.INT64, integer);
    }
    return number.doubleValue();
  }
}
