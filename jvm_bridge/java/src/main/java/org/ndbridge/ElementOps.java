package org.ndbridge;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/**
 * Copying elements to and from Java, in row-major order.
 *
 * <p>Reading widens but never narrows: {@link #toArray} refuses float64, and {@link
 * NDArray#asType(DType)} is the way to ask for rounding. An unsigned dtype and the Java type of the
 * same width exchange bits, so a uint8 of 255 is the {@code byte} -1 and the {@code int} 255.
 * Complex elements are read by {@link #toInterleavedDoubleArray}, or through their two parts.
 */
public sealed interface ElementOps extends ArrayOps permits NDArray {
  /** The elements of any real dtype as doubles. It refuses an integer that a double would round. */
  default double[] toFloat64Array() {
    double[] values = new double[length()];
    read(0, DoubleBuffer.wrap(values));
    return values;
  }

  /** The elements as floats. It refuses float64, and integers of 32 bits or more. */
  default float[] toArray() {
    float[] values = new float[length()];
    read(0, FloatBuffer.wrap(values));
    return values;
  }

  /** Integer or bool elements as longs. */
  default long[] toLongArray() {
    long[] values = new long[length()];
    read(0, LongBuffer.wrap(values));
    return values;
  }

  /** Integer or bool elements of up to 32 bits as ints. */
  default int[] toIntArray() {
    int[] values = new int[length()];
    read(0, IntBuffer.wrap(values));
    return values;
  }

  /** Integer or bool elements of up to 16 bits as shorts. */
  default short[] toShortArray() {
    short[] values = new short[length()];
    read(0, ShortBuffer.wrap(values));
    return values;
  }

  /** Integer or bool elements of 8 bits as bytes. */
  default byte[] toByteArray() {
    byte[] values = new byte[length()];
    read(0, ByteBuffer.wrap(values));
    return values;
  }

  /** Whether each element is other than zero. */
  default boolean[] toBooleanArray() {
    boolean[] values = new boolean[length()];
    byte[] bytes = new byte[values.length];
    Transfer.read((NDArray) this, 0, ByteBuffer.wrap(bytes), DType.BOOL);
    for (int at = 0; at < values.length; at++) {
      values[at] = bytes[at] != 0;
    }
    return values;
  }

  /** {@link #toFloat64Array}, by Java's name for the type. */
  default double[] toDoubleArray() {
    return toFloat64Array();
  }

  /** {@link #toArray}, by Java's name for the type. */
  default float[] toFloatArray() {
    return toArray();
  }

  /** Complex elements as doubles: each real part, and then its imaginary one. */
  default double[] toInterleavedDoubleArray() {
    try (NDArray pairs = Complex.pairs((NDArray) this)) {
      return pairs.toDoubleArray();
    }
  }

  /** As {@link #toInterleavedDoubleArray}, but as floats. It refuses complex128. */
  default float[] toInterleavedFloatArray() {
    try (NDArray pairs = Complex.pairs((NDArray) this)) {
      return pairs.toFloatArray();
    }
  }

  /** The rows of a matrix, read as by {@link #toDoubleArray}. */
  default double[][] toDoubleMatrix() {
    return rows(this::toDoubleArray, double[][] ::new, double[] ::new);
  }

  /** The rows of a matrix, read as by {@link #toFloatArray}. */
  default float[][] toFloatMatrix() {
    return rows(this::toFloatArray, float[][] ::new, float[] ::new);
  }

  /** The rows of a matrix, read as by {@link #toLongArray}. */
  default long[][] toLongMatrix() {
    return rows(this::toLongArray, long[][] ::new, long[] ::new);
  }

  /** The rows of a matrix, read as by {@link #toIntArray}. */
  default int[][] toIntMatrix() {
    return rows(this::toIntArray, int[][] ::new, int[] ::new);
  }

  /** The rows of a matrix, read as by {@link #toBooleanArray}. */
  default boolean[][] toBooleanMatrix() {
    return rows(this::toBooleanArray, boolean[][] ::new, boolean[] ::new);
  }

  /** The element at these positions, one for each axis. It refuses an integer that would round. */
  default double getDouble(long... index) {
    return Elements.asDouble(dtype(), Elements.bits((NDArray) this, index));
  }

  /** An element of a vector, as by {@link #getDouble(long...)}. */
  default double getDouble(long i) {
    return Elements.asDouble(dtype(), Elements.bits((NDArray) this, i));
  }

  /** An element of a matrix, as by {@link #getDouble(long...)}. */
  default double getDouble(long i, long j) {
    return Elements.asDouble(dtype(), Elements.bits((NDArray) this, i, j));
  }

  /** The element at these positions. It refuses what {@link #toArray} does. */
  default float getFloat(long... index) {
    return Elements.asFloat(dtype(), Elements.bits((NDArray) this, index));
  }

  /** The integer or bool element at these positions. */
  default long getLong(long... index) {
    Transfer.requireReadable(dtype(), DType.INT64);
    return Elements.bits((NDArray) this, index);
  }

  /** The integer or bool element of up to 32 bits at these positions. */
  default int getInt(long... index) {
    Transfer.requireReadable(dtype(), DType.INT32);
    return (int) Elements.bits((NDArray) this, index);
  }

  /** Whether the element at these positions is other than zero. */
  default boolean getBoolean(long... index) {
    if (dtype().isComplex()) {
      Elements.requireIndices(((NDArray) this).layout(), index.length);
      try (NDArray element = ((NDArray) this).at(index);
          NDArray truth = element.asType(DType.BOOL)) {
        return truth.toBooleanScalar();
      }
    }
    long bits = Elements.bits((NDArray) this, index);
    return dtype().isFloat() ? Elements.asDouble(dtype(), bits) != 0 : bits != 0;
  }

  /** The only element, as a double. It refuses what {@link #toFloat64Array} does. */
  default double toFloat64Scalar() {
    return getDouble(onlyIndex());
  }

  /** The only element, as a float. It refuses what {@link #toArray} does. */
  default float toScalar() {
    return getFloat(onlyIndex());
  }

  /** The only element of an integer or bool array, as a long. */
  default long toLongScalar() {
    return getLong(onlyIndex());
  }

  /** Whether the only element is other than zero. */
  default boolean toBooleanScalar() {
    return getBoolean(onlyIndex());
  }

  /** The only element, as a {@link Float32} from float32 and otherwise as a {@link Float64}. */
  default Primitive toPrimitive() {
    return dtype() == DType.FLOAT32 ? new Float32(toScalar()) : new Float64(toFloat64Scalar());
  }

  /**
   * Fills what remains of a buffer with the elements from row-major position {@code start} on, and
   * advances it. This serves arrays of any size: {@code read(start, DoubleBuffer.wrap(chunk))}.
   */
  default void read(long start, Buffer target) {
    Transfer.read((NDArray) this, start, target);
    target.position(target.limit());
  }

  /**
   * Overwrites the elements from row-major position {@code start} on with what remains of a buffer,
   * converted as by {@link #set(NDArray)}, and advances it.
   */
  default void write(long start, Buffer source) {
    Transfer.write((NDArray) this, start, source);
    source.position(source.limit());
  }

  /** Overwrites every element, from as many row-major values, converted. Returns this array. */
  default NDArray set(double[] values) {
    return setAll(DoubleBuffer.wrap(values));
  }

  /** As {@link #set(double[])}. */
  default NDArray set(float[] values) {
    return setAll(FloatBuffer.wrap(values));
  }

  private NDArray setAll(Buffer values) {
    if (values.remaining() != size()) {
      throw new IllegalArgumentException(
          "the array has " + size() + " elements, but there are " + values.remaining() + " values");
    }
    write(0, values);
    return (NDArray) this;
  }

  private int length() {
    // The JVM's own limit lies a little below the largest int.
    if (size() > Integer.MAX_VALUE - 8) {
      throw new IllegalArgumentException(
          size() + " elements do not fit in a Java array; copy ranges with read(start, buffer)");
    }
    return (int) size();
  }

  private long[] onlyIndex() {
    if (size() != 1) {
      throw new IllegalArgumentException(
          "only an array of one element is a scalar; this one has " + size());
    }
    return new long[ndim()];
  }

  private <R> R[] rows(Supplier<R> elements, IntFunction<R[]> newRows, IntFunction<R> newRow) {
    long[] shape = shape();
    if (shape.length != 2) {
      throw new IllegalArgumentException("a matrix has 2 axes; this array has " + shape.length);
    }
    if (shape[0] > Integer.MAX_VALUE) {
      throw new IllegalArgumentException(shape[0] + " rows do not fit in a Java array");
    }
    R flat = elements.get();
    R[] rows = newRows.apply((int) shape[0]);
    for (int at = 0; at < rows.length; at++) {
      int width = (int) shape[1];
      rows[at] = newRow.apply(width);
      System.arraycopy(flat, at * width, rows[at], 0, width);
    }
    return rows;
  }
}
