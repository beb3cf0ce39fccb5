package org.ndbridge;

/** A number in double precision. */
public final class Float64 extends Primitive {
  private static final long serialVersionUID = 1;

  /** Holds {@code value} as it is. */
  public Float64(double value) {
    super(value);
  }

  @Override
  public DType dtype() {
    return DType.FLOAT64;
  }

  @Override
  public Float64 negate() {
    return new Float64(-data());
  }

  @Override
  public String toString() {
    return Double.toString(data());
  }
}
