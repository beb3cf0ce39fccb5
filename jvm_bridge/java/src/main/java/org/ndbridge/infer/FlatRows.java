package org.ndbridge.infer;

import java.util.Arrays;
import java.util.stream.LongStream;
import org.ndbridge.DType;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Text;

/** Inputs and outputs as flat rows of floats. The caller's scope owns every result. */
final class FlatRows {
  private FlatRows() {}

  /** The vector in the shape of an input, where its length settles the one length that may vary. */
  static NDArray asInput(NDArray row, DataDesc desc) {
    long[] shape = desc.shape();
    long free = LongStream.of(shape).filter(length -> length == DataDesc.ANY).count();
    long fixed = Math.abs(LongStream.of(shape).reduce(1, (a, b) -> a * b));
    if (free > 1) {
      throw new IllegalArgumentException("input " + Text.quoted(desc.name()) + " has shape "
          + Arrays.toString(shape) + ", which a flat row cannot settle; pass an NDArray");
    }
    if (free == 0 || fixed == 0 ? row.size() != fixed : row.size() % fixed != 0) {
      throw new IllegalArgumentException("input " + Text.quoted(desc.name()) + " has shape "
          + Arrays.toString(shape) + ", which " + row.size() + " values do not fill");
    }
    NDArray shaped = row.reshape(shape);
    return desc.dtype().isFloat() ? shaped : exactly(shaped, desc.dtype(), desc);
  }

  /** The output in the rows' dtype, which must lose nothing. */
  static NDArray asOutput(NDArray output, DType dtype, DataDesc desc) {
    if (output.dtype() == DType.FLOAT64 && dtype == DType.FLOAT32) {
      throw new IllegalArgumentException("output " + Text.quoted(desc.name())
          + " is float64, which float[] "
          + "would round; pass double[][], or load the model in DType.FLOAT32");
    }
    return output.dtype().isFloat() ? output : exactly(output, dtype, desc);
  }

  private static NDArray exactly(NDArray values, DType dtype, DataDesc desc) {
    NDArray converted = values.asType(dtype);
    if (NDArray.notEqual(converted.asType(values.dtype()), values).any().toBooleanScalar()
        || (dtype.isFloat() ? exceeds(converted, values.dtype()) : exceeds(values, dtype))) {
      throw new IllegalArgumentException(Text.quoted(desc.name()) + " has " + values.dtype()
          + " values that " + dtype + " cannot hold; use NDArrays");
    }
    return converted;
  }

  /** A cast saturates, so the float just past the largest integer would survive a round trip. */
  private static boolean exceeds(NDArray floats, DType integers) {
    int bits = Byte.SIZE * integers.byteSize() - (integers.isUnsigned() ? 0 : 1);
    return floats.greaterEqual(Math.scalb(1.0, bits)).any().toBooleanScalar();
  }
}
