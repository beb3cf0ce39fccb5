package org.ndbridge.infer;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.ndbridge.DType;
import org.ndbridge.internal.Text;

/**
 * Inputs and outputs as flat rows, each a {@code float[]} or a {@code double[]}. An NDArray costs
 * as much as a small model does, so rows go through the engine in one call that makes none.
 * Integers cross as a {@code long[]}, which for uint64 holds their bits.
 */
final class FlatRows {
  private FlatRows() {}

  /** Fills {@code results}. It and {@code rows} are arrays of rows of {@code dtype}. */
  static void run(NativeModel model, Object[] rows, Object[] results, DType dtype) {
    // The shim trusts the lengths, so it gets rows that no other thread can replace.
    Object[] crossing = new Object[Math.max(rows.length, results.length)];
    long[] image = null;
    for (int at = 0; at < rows.length; at++) {
      DataDesc desc = model.inputs.get(at);
      if (at == 0 && (image = imageShape(model, desc)) != null) {
        desc = desc.withShape(image);
      }
      crossing[at] = asInput(rows[at], desc);
    }
    for (int at = 0; at < results.length; at++) {
      requireReal(model.outputs.get(at));
    }
    for (int at = 0; dtype == DType.FLOAT32 && at < results.length; at++) {
      if (model.outputs.get(at).dtype() == DType.FLOAT64) {
        throw new IllegalArgumentException("output " + Text.quoted(model.outputs.get(at).name())
            + " is float64, which float[] "
            + "would round; pass double[][], or load the model in DType.FLOAT32");
      }
    }
    model.runRows(dtype, crossing, image);
    for (int at = 0; at < results.length; at++) {
      results[at] = crossing[at] instanceof long[] integers
          ? toFloats(integers, dtype, model.outputs.get(at))
          : crossing[at];
    }
  }

  /** The best classes for one sample, whose length settles one length that may vary. */
  static List<Prediction> classify(NativeModel model, Object row, DType dtype, int topK) {
    DataDesc batch = model.inputs.get(0).withSamples(1);
    long[] image = imageShape(model, batch);
    batch = image == null ? batch : batch.withShape(image);
    int count = Array.getLength(Objects.requireNonNull(row, "the sample is null"));
    if (freeCount(batch) == 0 && count != fixedCount(batch)) {
      throw new IllegalArgumentException("one sample has shape " + batch.sampleShape()
          + ", but there are " + count + " values; give a batch to classifyBatch");
    }
    return model.classifyRow(dtype, asInput(row, batch), image, topK);
  }

  /** Where a row's length cannot settle the shape, the row may still be one prepared image. */
  private static long[] imageShape(NativeModel model, DataDesc first) {
    long[] shape = freeCount(first) > 1 ? model.imageShape() : null;
    return shape != null && first.accepts(shape) ? shape : null;
  }

  private static void requireReal(DataDesc desc) {
    if (desc.dtype().isComplex()) {
      throw new IllegalArgumentException(Text.quoted(desc.name()) + " is " + desc.dtype()
          + ", which a row of real numbers cannot hold; give predict NDArrays");
    }
  }

  private static Object asInput(Object row, DataDesc desc) {
    requireReal(desc);
    requireFit(desc, Array.getLength(Objects.requireNonNull(row, "a row is null")));
    return desc.dtype().isFloat() ? row : toIntegers(row, desc);
  }

  /** The product of the lengths that cannot vary. */
  private static long fixedCount(DataDesc desc) {
    long count = 1;
    for (int axis = 0; axis < desc.rank(); axis++) {
      count *= Math.abs(desc.length(axis));
    }
    return count;
  }

  private static int freeCount(DataDesc desc) {
    int free = 0;
    for (int axis = 0; axis < desc.rank(); axis++) {
      free += desc.length(axis) == DataDesc.ANY ? 1 : 0;
    }
    return free;
  }

  /** A row's length settles the one length that may vary. */
  private static void requireFit(DataDesc desc, int count) {
    int free = freeCount(desc);
    long fixed = fixedCount(desc);
    if (free > 1) {
      throw wrongShape(
          desc, "a flat row cannot settle, as several lengths may vary; pass an NDArray");
    }
    if (count != fixed && (free == 0 || fixed == 0 || count % fixed != 0)) {
      throw wrongShape(desc, count + " values do not fill");
    }
  }

  private static long[] toIntegers(Object row, DataDesc desc) {
    DType dtype = desc.dtype();
    boolean signed = dtype.isInteger() && !dtype.isUnsigned();
    int bits = dtype == DType.BOOL ? 1 : Byte.SIZE * dtype.byteSize() - (signed ? 1 : 0);
    double end = Math.scalb(1.0, bits);
    long[] integers = new long[Array.getLength(row)];
    for (int at = 0; at < integers.length; at++) {
      double value = row instanceof float[] floats ? floats[at] : ((double[]) row)[at];
      if (value != Math.rint(value) || value < (signed ? -end : 0) || value >= end) {
        throw inexact(desc, row instanceof float[] ? DType.FLOAT32 : DType.FLOAT64, dtype);
      }
      integers[at] = (long) (value < 0x1p63 ? value : value - 0x1p64);
    }
    return integers;
  }

  private static Object toFloats(long[] integers, DType dtype, DataDesc desc) {
    boolean unsigned = desc.dtype() == DType.UINT64;
    float[] floats = dtype == DType.FLOAT32 ? new float[integers.length] : null;
    double[] doubles = floats == null ? new double[integers.length] : null;
    int digits = floats == null ? 53 : 24;
    for (int at = 0; at < integers.length; at++) {
      long integer = integers[at];
      long magnitude = unsigned ? integer : Math.abs(integer);
      if (magnitude >>> Long.numberOfTrailingZeros(magnitude) >>> digits != 0) {
        throw inexact(desc, desc.dtype(), dtype);
      }
      double value = unsigned&& integer < 0 ? integer + 0x1p64 : integer;
      if (floats == null) {
        doubles[at] = value;
      } else {
        floats[at] = (float) value;
      }
    }
    return floats == null ? doubles : floats;
  }

  private static IllegalArgumentException wrongShape(DataDesc desc, String reason) {
    return new IllegalArgumentException("input " + Text.quoted(desc.name()) + " has shape "
        + Arrays.toString(desc.shape()) + ", which " + reason);
  }

  private static IllegalArgumentException inexact(DataDesc desc, DType from, DType to) {
    return new IllegalArgumentException(Text.quoted(desc.name()) + " has " + from + " values that "
        + to + " cannot hold; use NDArrays");
  }
}
