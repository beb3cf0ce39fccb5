package org.ndbridge;

/**
 * An immutable number that carries its precision: a {@link Float32} or a {@link Float64}.
 *
 * <p>A plain Java number takes the dtype of the float array that it meets. A primitive promotes as
 * an array does, so a float32 array times {@code new Float64(0.1)} is float64. Primitives compare
 * and hash by their exact values, across the two types; the zeros are equal, and NaN equals itself
 * and is above every number.
 */
public abstract sealed class Primitive
    extends Number implements Comparable<Primitive> permits Float32, Float64 {
  private static final long serialVersionUID = 1;

  private final double data;

  Primitive(double data) {
    this.data = data;
  }

  /** The value, exactly. */
  public final double data() {
    return data;
  }

  /** The precision. */
  public abstract DType dtype();

  /** The value with the other sign, in the same precision. */
  public abstract Primitive negate();

  @Override
  public final double doubleValue() {
    return data;
  }

  @Override
  public final float floatValue() {
    return (float) data;
  }

  @Override
  public final long longValue() {
    return (long) data;
  }

  @Override
  public final int intValue() {
    return (int) data;
  }

  @Override
  public final int compareTo(Primitive other) {
    return data == other.data ? 0 : Double.compare(data, other.data);
  }

  @Override
  public final boolean equals(Object other) {
    return other instanceof Primitive primitive && compareTo(primitive) == 0;
  }

  @Override
  public final int hashCode() {
    return data == 0 ? 0 : Double.hashCode(data);
  }
}
