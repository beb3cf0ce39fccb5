package org.ndbridge;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Collection;
import java.util.function.LongConsumer;
import org.ndbridge.internal.Native;
import org.ndbridge.internal.Resource;

/**
 * An n-dimensional array in native memory.
 *
 * <pre>{@code
 * try (Scope scope = Scope.open()) {
 *   NDArray a = NDArray.array(new double[] {1, 2, 3, 4}, 2, 2);
 *   double[] values = a.matmul(a.transpose()).add(0.1).toFloat64Array();
 * }
 * }</pre>
 *
 * <p><b>Functions.</b> Each of Python's is here in camel case. One whose first argument is an array
 * is a method of that array, declared in {@link ArrayOps}, and the others are static.
 *
 * <p><b>Dtypes.</b> Two arrays broadcast and promote as in NumPy. A {@code long} or a {@code
 * double} takes a float array's dtype, and a {@link Primitive} promotes as an array does.
 *
 * <p><b>Memory.</b> Every result is a new object that the caller owns. Its memory is freed by
 * {@link #close}, by its {@link Scope}, or else once it is garbage. A view keeps its memory alive.
 *
 * <p><b>Threads.</b> Any thread may use or close any array. A write during another thread's use
 * leaves the values undefined, but nothing worse.
 *
 * <p><b>Failures.</b> A wrong shape, dtype or value throws {@link IllegalArgumentException}, a
 * wrong index or axis {@link IndexOutOfBoundsException}, a number that does not fit {@link
 * ArithmeticException}, and use after closing {@link IllegalStateException}.
 */
public final class NDArray implements AutoCloseable, ArithmeticOps, ComparisonOps, ElementOps,
                                      InplaceOps, LogicOps, MathOps, MatrixOps, ReductionOps,
                                      SortingOps, ViewOps {
  private final Resource resource;
  /** Found on first use. Threads may race to do so, since it is immutable. */
  private Layout layout;

  /** Takes over a handle. */
  NDArray(long handle) {
    this(handle, Native::release);
  }

  NDArray(long handle, LongConsumer free) {
    resource = Resource.of(this, "array", handle, free, Native.size(handle) * Double.BYTES);
    Scope.register(resource);
  }

  // ---- From Java's values ----

  /** A float64 copy of row-major values. Without a shape, it is a vector. */
  public static NDArray array(double[] values, long... shape) {
    return array(DoubleBuffer.wrap(values), shape);
  }

  /** A float32 copy of row-major values. */
  public static NDArray array(float[] values, long... shape) {
    return array(FloatBuffer.wrap(values), shape);
  }

  /** An int64 copy of row-major values. */
  public static NDArray array(long[] values, long... shape) {
    return array(LongBuffer.wrap(values), shape);
  }

  /** An int32 copy of row-major values. */
  public static NDArray array(int[] values, long... shape) {
    return array(IntBuffer.wrap(values), shape);
  }

  /** An int16 copy of row-major values. */
  public static NDArray array(short[] values, long... shape) {
    return array(ShortBuffer.wrap(values), shape);
  }

  /** An int8 copy of row-major values. */
  public static NDArray array(byte[] values, long... shape) {
    return array(ByteBuffer.wrap(values), shape);
  }

  /** A bool copy of row-major values. */
  public static NDArray array(boolean[] values, long... shape) {
    return Creation.fromBooleans(values, shape);
  }

  /** A float64 matrix of rows that have one length. */
  public static NDArray array(double[][] rows) {
    return Creation.fromRows(DType.FLOAT64, rows, DoubleBuffer::wrap);
  }

  /** A float32 matrix of rows that have one length. */
  public static NDArray array(float[][] rows) {
    return Creation.fromRows(DType.FLOAT32, rows, FloatBuffer::wrap);
  }

  /** An int64 matrix of rows that have one length. */
  public static NDArray array(long[][] rows) {
    return Creation.fromRows(DType.INT64, rows, LongBuffer::wrap);
  }

  /** An int32 matrix of rows that have one length. */
  public static NDArray array(int[][] rows) {
    return Creation.fromRows(DType.INT32, rows, IntBuffer::wrap);
  }

  /** A bool matrix of rows that have one length. */
  public static NDArray array(boolean[][] rows) {
    return Creation.fromRows(DType.BOOL, rows, Creation::asBytes);
  }

  /**
   * A copy of row-major numbers, in the dtype of their class. A mixture is int64 if all are
   * integers, and otherwise float64. It refuses a number that this would round.
   */
  public static NDArray array(Collection<? extends Number> values, long... shape) {
    return Creation.fromNumbers(values.toArray(new Number[0]), shape);
  }

  /** A copy of a buffer's remaining elements, in the dtype of its type. Its position stays. */
  public static NDArray array(Buffer values, long... shape) {
    return Creation.fromBuffer(values, Transfer.dtypeOf(values), shape);
  }

  /**
   * A copy of the elements that a buffer's remaining bytes encode. They are read in the buffer's
   * byte order, which is big-endian unless it was set. Its position stays.
   */
  public static NDArray fromBytes(ByteBuffer bytes, DType dtype, long... shape) {
    return Creation.fromBuffer(Transfer.viewAs(bytes, dtype), dtype, shape);
  }

  /** A complex128 copy of row-major elements: each real part, and then its imaginary one. */
  public static NDArray complex(double[] interleaved, long... shape) {
    return Complex.fromInterleaved(DoubleBuffer.wrap(interleaved), DType.COMPLEX128, shape);
  }

  /** As {@link #complex(double[], long...)}, in complex64. */
  public static NDArray complex(float[] interleaved, long... shape) {
    return Complex.fromInterleaved(FloatBuffer.wrap(interleaved), DType.COMPLEX64, shape);
  }

  /** A complex128 array with these row-major parts. Without a shape, it is a vector. */
  public static NDArray complex(double[] real, double[] imag, long... shape) {
    return Complex.fromParts(DoubleBuffer.wrap(real), DoubleBuffer.wrap(imag), shape);
  }

  /** As {@link #complex(double[], double[], long...)}, in complex64. */
  public static NDArray complex(float[] real, float[] imag, long... shape) {
    return Complex.fromParts(FloatBuffer.wrap(real), FloatBuffer.wrap(imag), shape);
  }

  /** A complex array with these parts, which broadcast and promote as in arithmetic. */
  public static NDArray complex(NDArray real, NDArray imag) {
    return Complex.fromParts(real, imag);
  }

  /** A complex128 array without axes. */
  public static NDArray complex(double real, double imag) {
    try (NDArray first = scalar(real); NDArray second = scalar(imag)) {
      return complex(first, second);
    }
  }

  /** A float64 array without axes. */
  public static NDArray scalar(double value) {
    return full(new long[0], value);
  }

  /** An int64 array without axes. */
  public static NDArray scalar(long value) {
    return full(new long[0], value);
  }

  /** An array without axes, in the primitive's dtype. */
  public static NDArray scalar(Primitive value) {
    return full(new long[0], value);
  }

  // ---- The array itself ----

  @Override
  public DType dtype() {
    return layout().dtype();
  }

  @Override
  public long[] shape() {
    return layout().shape().clone();
  }

  @Override
  public int ndim() {
    return layout().shape().length;
  }

  @Override
  public long size() {
    return layout().size();
  }

  /** The length of one axis. A negative axis counts from the last. */
  public long size(int axis) {
    long[] shape = layout().shape();
    return shape[Layout.normalizeAxis(axis, shape.length)];
  }

  /** The bytes in the elements, if each were stored apart. */
  public long nbytes() {
    return size() * dtype().byteSize();
  }

  /** Where the elements are. */
  public Device device() {
    return layout().device();
  }

  /** False for a broadcast view, and for memory that another language lent read-only. */
  public boolean isWritable() {
    return layout().writable();
  }

  /** A copy on {@code device}, or a view of the same memory if it is there already. */
  public NDArray toDevice(Device device) {
    long handle = acquire();
    try {
      return new NDArray(Native.toDevice(handle, device.number()));
    } finally {
      release();
    }
  }

  /** As {@link #resizeImage(long, long, String)}, with the bicubic filter. */
  public NDArray resizeImage(long height, long width) {
    return resizeImage(height, width, "bicubic");
  }

  /**
   * These uint8 pixels of shape (height, width, channels), resized exactly as Pillow does.
   *
   * @param filter "nearest", "box", "bilinear", "hamming", "bicubic" or "lanczos"; or "java2d",
   *     which resizes as {@code Graphics2D.drawImage} does by default
   */
  public NDArray resizeImage(long height, long width, String filter) {
    long handle = acquire();
    try {
      byte[] name = filter.getBytes(StandardCharsets.UTF_8);
      return new NDArray(Native.imageResize(handle, height, width, name));
    } finally {
      release();
    }
  }

  /** Whether it has been closed, by itself or by its scope. */
  public boolean isClosed() {
    return resource.isClosed();
  }

  /** Frees the array, once the calls that are using it end. Closing it again does nothing. */
  @Override
  public void close() {
    resource.close();
  }

  /** The values, cut short if there are many, and the dtype. */
  @Override
  public String toString() {
    return isClosed() ? "NDArray(closed)" : Printing.describe(this);
  }

  Resource resource() {
    return resource;
  }

  /** The handle, which stays valid until {@link #release}. */
  long acquire() {
    long handle = resource.acquire();
    Reference.reachabilityFence(this);
    return handle;
  }

  void release() {
    resource.release();
  }

  Layout layout() {
    Layout known = layout;
    return known == null || isClosed() ? describe() : known;
  }

  private Layout describe() {
    long handle = acquire();
    try {
      Layout found = Layout.of(handle);
      layout = found;
      return found;
    } finally {
      release();
    }
  }

  // The table's functions go here.
}
