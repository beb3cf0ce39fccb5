package org.ndbridge.infer;

import java.util.Arrays;
import java.util.Objects;
import org.ndbridge.DType;
import org.ndbridge.internal.Text;

/**
 * Describes an input or an output of a model.
 *
 * @param name its name
 * @param shape its lengths, with {@link #ANY} for one that may vary
 * @param dtype the type of its elements
 * @param layout what its axes mean, such as {@code NCHW}, or empty if the model does not say
 */
public record DataDesc(String name, long[] shape, DType dtype, String layout) {
  /** A length that may vary. */
  public static final long ANY = -1;

  /** Copies the shape. */
  public DataDesc {
    shape = shape.clone();
  }

  /** A copy of the lengths. */
  @Override
  public long[] shape() {
    return shape.clone();
  }

  /** Whether an array of this shape fits the description. */
  public boolean accepts(long... lengths) {
    boolean fits = lengths.length == shape.length;
    for (int axis = 0; fits && axis < shape.length; axis++) {
      fits = shape[axis] == ANY || shape[axis] == lengths[axis];
    }
    return fits;
  }

  int rank() {
    return shape.length;
  }

  long length(int axis) {
    return shape[axis];
  }

  /** With this first length. */
  DataDesc withSamples(long count) {
    long[] lengths = shape();
    lengths[0] = count;
    return withShape(lengths);
  }

  DataDesc withShape(long[] lengths) {
    return new DataDesc(name, lengths, dtype, layout);
  }

  /** The lengths after the first, for a message. */
  String sampleShape() {
    return Arrays.toString(Arrays.stream(shape).skip(1).toArray());
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof DataDesc desc && Objects.equals(name, desc.name)
        && Arrays.equals(shape, desc.shape) && dtype == desc.dtype
        && Objects.equals(layout, desc.layout);
  }

  @Override
  public int hashCode() {
    return Objects.hash(name, Arrays.hashCode(shape), dtype, layout);
  }

  @Override
  public String toString() {
    return "DataDesc[name=" + Text.printable(name) + ", shape=" + Arrays.toString(shape)
        + ", dtype=" + dtype + ", layout=" + Text.printable(layout) + "]";
  }
}
