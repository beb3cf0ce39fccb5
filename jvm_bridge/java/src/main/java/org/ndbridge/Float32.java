package org.ndbridge;

/** A number rounded to single precision. */
public final class Float32 extends Primitive {
  private static final long serialVersionUID = 1;

  /** Rounds {@code value} to the nearest float32. */
  public Float32(double value) {
    super((float) value);
  }

  @Override
  public DType dtype() {
    return DType.FLOAT32;
  }

  @Override
  public Float32 negate() {
    return new Float32(-data());
  }

  @Override
  public String toString() {
    return Float.toString(floatValue());
  }
}
