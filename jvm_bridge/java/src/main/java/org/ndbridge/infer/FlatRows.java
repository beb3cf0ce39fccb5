package org.ndbridge.infer;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.ndbridge.DType;
import org.ndbridge.NDArray;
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
    List<DataDesc> inputs = model.inputs;
    List<DataDesc> outputs = model.outputs;
    // The shim trusts the types, so it gets rows that no other thread can replace.
    Object[] crossing = new Object[rows.length + results.length];
    long[] types = new long[2 * rows.length + model.inputAxes + results.length];
    int next = 0;
    for (int at = 0; at < rows.length; at++) {
      DataDesc desc = inputs.get(at);
      Object row = Objects.requireNonNull(rows[at], "a row is null");
      types[next++] = crossingAs(desc, dtype).ordinal();
      types[next++] = desc.rank();
      settleShape(desc, Array.getLength(row), types, next);
      next += desc.rank();
      crossing[at] = desc.dtype().isFloat() ? row : toIntegers(row, desc);
    }
    for (int at = 0; at < results.length; at++) {
      DataDesc desc = outputs.get(at);
      if (desc.dtype() == DType.FLOAT64 && dtype == DType.FLOAT32) {
        throw new IllegalArgumentException("output " + Text.quoted(desc.name())
            + " is float64, which float[] "
            + "would round; pass double[][], or load the model in DType.FLOAT32");
      }
      types[next++] = crossingAs(desc, dtype).ordinal();
    }
    model.runRows(crossing, types);
    for (int at = 0; at < results.length; at++) {
      Object row = crossing[rows.length + at];
      results[at] =
          row instanceof long[] integers ? toFloats(integers, dtype, outputs.get(at)) : row;
    }
  }

  /** The row in the shape of an input. The caller's scope owns it. */
  static NDArray asInput(Object row, DataDesc desc) {
    long[] shape = new long[desc.rank()];
    settleShape(desc, Array.getLength(row), shape, 0);
    if (!desc.dtype().isFloat()) {
      return NDArray.array(toIntegers(row, desc), shape).asType(desc.dtype());
    }
    return row instanceof float[] floats ? NDArray.array(floats, shape)
                                         : NDArray.array((double[]) row, shape);
  }

  /** Writes the input's shape from {@code start} on. The count settles the one free length. */
  private static void settleShape(DataDesc desc, int count, long[] shape, int start) {
    int free = -1;
    long fixed = 1;
    for (int axis = 0; axis < desc.rank(); axis++) {
      shape[start + axis] = desc.length(axis);
      if (desc.length(axis) != DataDesc.ANY) {
        fixed *= desc.length(axis);
      } else if (free < 0) {
        free = axis;
      } else {
        throw wrongShape(desc, "a flat row cannot settle; pass an NDArray");
      }
    }
    if (free < 0 || fixed == 0 ? count != fixed : count % fixed != 0) {
      throw wrongShape(desc, count + " values do not fill");
    }
    if (free >= 0) {
      shape[start + free] = fixed == 0 ? 0 : count / fixed;
    }
  }

  private static DType crossingAs(DataDesc desc, DType rows) {
    if (desc.dtype().isFloat()) {
      return rows;
    }
    return desc.dtype() == DType.UINT64 ? DType.UINT64 : DType.INT64;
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
