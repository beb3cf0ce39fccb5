package org.ndbridge;

import java.lang.ref.Reference;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.List;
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

  // ---- Filled arrays ----

  /** An array whose elements are not set. */
  public static NDArray empty(DType dtype, long... shape) {
    return empty(Device.CPU, dtype, shape);
  }

  /** An array on {@code device} whose elements are not set. */
  public static NDArray empty(Device device, DType dtype, long... shape) {
    return new NDArray(Native.empty(dtype.ordinal(), shape.clone(), device.number()));
  }

  /** Zeros in float64. */
  public static NDArray zeros(long... shape) {
    return zeros(DType.FLOAT64, shape);
  }

  /** Zeros. */
  public static NDArray zeros(DType dtype, long... shape) {
    return full(dtype, shape, 0);
  }

  /** Ones in float64. */
  public static NDArray ones(long... shape) {
    return ones(DType.FLOAT64, shape);
  }

  /** Ones. */
  public static NDArray ones(DType dtype, long... shape) {
    return full(dtype, shape, 1);
  }

  /** One value throughout, in float64. */
  public static NDArray full(long[] shape, double value) {
    return full(DType.FLOAT64, shape, value);
  }

  /** One value throughout, in int64. */
  public static NDArray full(long[] shape, long value) {
    return full(DType.INT64, shape, value);
  }

  /** One value throughout, in its own dtype. */
  public static NDArray full(long[] shape, Primitive value) {
    return Creation.full(value.dtype(), shape, value);
  }

  /** One value throughout, converted to {@code dtype}. */
  public static NDArray full(DType dtype, long[] shape, double value) {
    return Creation.full(dtype, shape, value);
  }

  /** One value throughout, converted to {@code dtype}. */
  public static NDArray full(DType dtype, long[] shape, long value) {
    return Creation.full(dtype, shape, value);
  }

  /** The int64 values from 0 that stay short of {@code stop}. */
  public static NDArray arange(long stop) {
    return arange(0, stop, 1);
  }

  /** {@code start + i * step} for each i that stays short of {@code stop}, in int64. */
  public static NDArray arange(long start, long stop, long step) {
    return Creation.range(start, stop, step);
  }

  /** As {@link #arange(long, long, long)}, in float64. */
  public static NDArray arange(double start, double stop, double step) {
    return arange(DType.FLOAT64, start, stop, step);
  }

  /** As {@link #arange(long, long, long)}, in the widest dtype of the three. */
  public static NDArray arange(Primitive start, Primitive stop, Primitive step) {
    boolean single = start instanceof Float32 && stop instanceof Float32 && step instanceof Float32;
    return arange(single ? DType.FLOAT32 : DType.FLOAT64, start.data(), stop.data(), step.data());
  }

  /** As {@link #arange(long, long, long)}, worked out exactly and then converted. */
  public static NDArray arange(DType dtype, long start, long stop, long step) {
    return Creation.range(dtype, start, stop, step);
  }

  /** As {@link #arange(long, long, long)}, worked out in float64 and then converted. */
  public static NDArray arange(DType dtype, double start, double stop, double step) {
    return Creation.range(dtype, start, stop, step);
  }

  // ---- Functions of several arrays ----

  /** The arrays joined along an axis, in the dtype that they promote to. */
  public static NDArray concatenate(List<NDArray> arrays, int axis) {
    return Ops.run("concat", "axis=" + axis, arrays.toArray());
  }

  /** The arrays joined along their first axis. */
  public static NDArray concatenate(NDArray... arrays) {
    return concatenate(List.of(arrays), 0);
  }

  /** Arrays of one shape, joined along a new axis. */
  public static NDArray stack(List<NDArray> arrays, int axis) {
    try (Scope scope = Scope.open()) {
      return scope.keep(concatenate(arrays.stream().map(x -> x.expandDims(axis)).toList(), axis));
    }
  }

  /** {@code a} where the condition holds, and {@code b} elsewhere. */
  public static NDArray where(NDArray condition, NDArray a, NDArray b) {
    return Ops.each("where", condition, a, b);
  }

  /** {@code a} to the power {@code b}. */
  public static NDArray power(NDArray a, NDArray b) {
    return Ops.binary("pow", a, b);
  }

  /** As {@link #power(NDArray, NDArray)}. */
  public static NDArray power(NDArray a, long b) {
    return Ops.binary("pow", a, b);
  }

  /** As {@link #power(NDArray, NDArray)}. */
  public static NDArray power(long a, NDArray b) {
    return Ops.each("pow", a, b);
  }

  /** As {@link #power(NDArray, NDArray)}. */
  public static NDArray power(NDArray a, double b) {
    return Ops.binary("pow", a, b);
  }

  /** As {@link #power(NDArray, NDArray)}. */
  public static NDArray power(double a, NDArray b) {
    return Ops.each("pow", a, b);
  }

  /** As {@link #power(NDArray, NDArray)}. */
  public static NDArray power(NDArray a, Primitive b) {
    return Ops.each("pow", a, b);
  }

  /** As {@link #power(NDArray, NDArray)}. */
  public static NDArray power(Primitive a, NDArray b) {
    return Ops.each("pow", a, b);
  }

  /** The larger of the two. NaN wins, and -0.0 is below 0.0. */
  public static NDArray maximum(NDArray a, NDArray b) {
    return Ops.binary("maximum", a, b);
  }

  /** As {@link #maximum(NDArray, NDArray)}. */
  public static NDArray maximum(NDArray a, long b) {
    return Ops.binary("maximum", a, b);
  }

  /** As {@link #maximum(NDArray, NDArray)}. */
  public static NDArray maximum(long a, NDArray b) {
    return Ops.each("maximum", a, b);
  }

  /** As {@link #maximum(NDArray, NDArray)}. */
  public static NDArray maximum(NDArray a, double b) {
    return Ops.binary("maximum", a, b);
  }

  /** As {@link #maximum(NDArray, NDArray)}. */
  public static NDArray maximum(double a, NDArray b) {
    return Ops.each("maximum", a, b);
  }

  /** As {@link #maximum(NDArray, NDArray)}. */
  public static NDArray maximum(NDArray a, Primitive b) {
    return Ops.each("maximum", a, b);
  }

  /** As {@link #maximum(NDArray, NDArray)}. */
  public static NDArray maximum(Primitive a, NDArray b) {
    return Ops.each("maximum", a, b);
  }

  /** The smaller of the two. NaN wins, and -0.0 is below 0.0. */
  public static NDArray minimum(NDArray a, NDArray b) {
    return Ops.binary("minimum", a, b);
  }

  /** As {@link #minimum(NDArray, NDArray)}. */
  public static NDArray minimum(NDArray a, long b) {
    return Ops.binary("minimum", a, b);
  }

  /** As {@link #minimum(NDArray, NDArray)}. */
  public static NDArray minimum(long a, NDArray b) {
    return Ops.each("minimum", a, b);
  }

  /** As {@link #minimum(NDArray, NDArray)}. */
  public static NDArray minimum(NDArray a, double b) {
    return Ops.binary("minimum", a, b);
  }

  /** As {@link #minimum(NDArray, NDArray)}. */
  public static NDArray minimum(double a, NDArray b) {
    return Ops.each("minimum", a, b);
  }

  /** As {@link #minimum(NDArray, NDArray)}. */
  public static NDArray minimum(NDArray a, Primitive b) {
    return Ops.each("minimum", a, b);
  }

  /** As {@link #minimum(NDArray, NDArray)}. */
  public static NDArray minimum(Primitive a, NDArray b) {
    return Ops.each("minimum", a, b);
  }

  /** {@code a == b}, as bool. */
  public static NDArray equal(NDArray a, NDArray b) {
    return Ops.binary("equal", a, b);
  }

  /** As {@link #equal(NDArray, NDArray)}. */
  public static NDArray equal(NDArray a, long b) {
    return Ops.binary("equal", a, b);
  }

  /** As {@link #equal(NDArray, NDArray)}. */
  public static NDArray equal(long a, NDArray b) {
    return Ops.each("equal", a, b);
  }

  /** As {@link #equal(NDArray, NDArray)}. */
  public static NDArray equal(NDArray a, double b) {
    return Ops.binary("equal", a, b);
  }

  /** As {@link #equal(NDArray, NDArray)}. */
  public static NDArray equal(double a, NDArray b) {
    return Ops.each("equal", a, b);
  }

  /** As {@link #equal(NDArray, NDArray)}. */
  public static NDArray equal(NDArray a, Primitive b) {
    return Ops.each("equal", a, b);
  }

  /** As {@link #equal(NDArray, NDArray)}. */
  public static NDArray equal(Primitive a, NDArray b) {
    return Ops.each("equal", a, b);
  }

  /** {@code a != b}, as bool. */
  public static NDArray notEqual(NDArray a, NDArray b) {
    return Ops.binary("not_equal", a, b);
  }

  /** As {@link #notEqual(NDArray, NDArray)}. */
  public static NDArray notEqual(NDArray a, long b) {
    return Ops.binary("not_equal", a, b);
  }

  /** As {@link #notEqual(NDArray, NDArray)}. */
  public static NDArray notEqual(long a, NDArray b) {
    return Ops.each("not_equal", a, b);
  }

  /** As {@link #notEqual(NDArray, NDArray)}. */
  public static NDArray notEqual(NDArray a, double b) {
    return Ops.binary("not_equal", a, b);
  }

  /** As {@link #notEqual(NDArray, NDArray)}. */
  public static NDArray notEqual(double a, NDArray b) {
    return Ops.each("not_equal", a, b);
  }

  /** As {@link #notEqual(NDArray, NDArray)}. */
  public static NDArray notEqual(NDArray a, Primitive b) {
    return Ops.each("not_equal", a, b);
  }

  /** As {@link #notEqual(NDArray, NDArray)}. */
  public static NDArray notEqual(Primitive a, NDArray b) {
    return Ops.each("not_equal", a, b);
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

  /** Where the elements are. */
  public Device device() {
    return layout().device();
  }

  /** False for a broadcast view, and for memory that another language lent read-only. */
  public boolean isWritable() {
    return layout().writable();
  }

  /** A new row-major array with the same values. */
  public NDArray copy() {
    return Ops.run("copy", "", this);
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

  /** A converted copy. A float outside an integer dtype's range saturates, and NaN becomes 0. */
  public NDArray asType(DType dtype) {
    return Ops.run("cast", "dtype=" + dtype.ordinal(), this);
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
    long handle = acquire();
    try {
      Layout known = layout;
      if (known == null) {
        known = Layout.of(handle);
        layout = known;
      }
      return known;
    } finally {
      release();
    }
  }
}
