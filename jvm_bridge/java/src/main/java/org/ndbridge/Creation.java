package org.ndbridge;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.LongBuffer;
import java.util.Arrays;
import java.util.Map;
import java.util.function.Function;
import org.ndbridge.internal.Native;

/** Arrays from Java's values. */
final class Creation {
  private static final Map<Class<?>, DType> BOXES =
      Map.of(Double.class, DType.FLOAT64, Float.class, DType.FLOAT32, Long.class, DType.INT64,
          Integer.class, DType.INT32, Short.class, DType.INT16, Byte.class, DType.INT8);

  private Creation() {}

  static NDArray fromBuffer(Buffer values, DType dtype, long[] shape) {
    if (dtype.isComplex()) {
      return Complex.fromInterleaved(values, dtype, shape);
    }
    return fromBuffer(values, Transfer.travelling(dtype, Transfer.dtypeOf(values)), dtype, shape);
  }

  static NDArray fromBooleans(boolean[] values, long[] shape) {
    return fromBuffer(asBytes(values), DType.BOOL, DType.BOOL, shape);
  }

  private static NDArray fromBuffer(Buffer values, DType held, DType dtype, long[] shape) {
    int count = values.remaining();
    NDArray array = shape.length == 0 ? new NDArray(Native.emptyVector(dtype.ordinal(), count))
                                      : NDArray.empty(dtype, shape);
    try {
      if (array.size() != count) {
        throw new IllegalArgumentException("shape " + Arrays.toString(shape) + " has "
            + array.size() + " elements, but there are " + count + " values");
      }
      Transfer.fill(array, 0, values, held);
      return array;
    } catch (RuntimeException | Error failure) {
      array.close();
      throw failure;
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
    long width = rows.length == 0 ? 0 : wrap.apply(row(rows, 0)).remaining();
    NDArray matrix = NDArray.empty(dtype, rows.length, width);
    try {
      for (int at = 0; at < rows.length; at++) {
        Buffer row = wrap.apply(row(rows, at));
        if (row.remaining() != width) {
          throw new IllegalArgumentException(
              "row " + at + " has " + row.remaining() + " values, but row 0 has " + width);
        }
        Transfer.fill(matrix, at * width, row, dtype);
      }
      return matrix;
    } catch (RuntimeException | Error failure) {
      matrix.close();
      throw failure;
    }
  }

  private static <R> R row(R[] rows, int at) {
    if (rows[at] == null) {
      throw new NullPointerException("row " + at + " is null");
    }
    return rows[at];
  }

  static NDArray fromNumbers(Number[] numbers, long[] shape) {
    DType dtype = numbers.length == 0 ? DType.FLOAT64 : dtypeOf(numbers[0]);
    for (int at = 1; at < numbers.length; at++) {
      if (numbers[at].getClass() != numbers[at - 1].getClass()) {
        dtype = common(dtype, dtypeOf(numbers[at]));
      }
    }
    if (dtype.isFloat()) {
      double[] values = new double[numbers.length];
      for (int at = 0; at < values.length; at++) {
        values[at] = exactly(numbers[at]);
      }
      return fromBuffer(DoubleBuffer.wrap(values), dtype, shape);
    }
    long[] values = new long[numbers.length];
    for (int at = 0; at < values.length; at++) {
      values[at] = numbers[at].longValue();
    }
    return fromBuffer(LongBuffer.wrap(values), dtype, shape);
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
