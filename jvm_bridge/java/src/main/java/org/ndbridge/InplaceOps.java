package org.ndbridge;

/**
 * Operations that overwrite an array, and return it.
 *
 * <p>The array keeps its dtype: a number of any precision is rounded to it, and an array whose
 * values would not fit is refused. Only {@code set} and {@code copyTo} convert.
 */
public sealed interface InplaceOps extends ArrayOps permits NDArray {
  /** {@code this += other}. */
  default NDArray addInplace(NDArray other) {
    return Ops.inPlace("add", this, other);
  }

  /** As {@link #addInplace(NDArray)}. */
  default NDArray addInplace(long other) {
    return Ops.inPlace("add", this, other);
  }

  /** As {@link #addInplace(NDArray)}. */
  default NDArray addInplace(double other) {
    return Ops.inPlace("add", this, other);
  }

  /** As {@link #addInplace(NDArray)}. */
  default NDArray addInplace(Primitive other) {
    return Ops.inPlace("add", this, other.data());
  }

  /** {@code this -= other}. */
  default NDArray subtractInplace(NDArray other) {
    return Ops.inPlace("subtract", this, other);
  }

  /** As {@link #subtractInplace(NDArray)}. */
  default NDArray subtractInplace(long other) {
    return Ops.inPlace("subtract", this, other);
  }

  /** As {@link #subtractInplace(NDArray)}. */
  default NDArray subtractInplace(double other) {
    return Ops.inPlace("subtract", this, other);
  }

  /** As {@link #subtractInplace(NDArray)}. */
  default NDArray subtractInplace(Primitive other) {
    return Ops.inPlace("subtract", this, other.data());
  }

  /** {@code this *= other}. */
  default NDArray multiplyInplace(NDArray other) {
    return Ops.inPlace("multiply", this, other);
  }

  /** As {@link #multiplyInplace(NDArray)}. */
  default NDArray multiplyInplace(long other) {
    return Ops.inPlace("multiply", this, other);
  }

  /** As {@link #multiplyInplace(NDArray)}. */
  default NDArray multiplyInplace(double other) {
    return Ops.inPlace("multiply", this, other);
  }

  /** As {@link #multiplyInplace(NDArray)}. */
  default NDArray multiplyInplace(Primitive other) {
    return Ops.inPlace("multiply", this, other.data());
  }

  /** {@code this /= other}. */
  default NDArray divInplace(NDArray other) {
    return Ops.inPlace("divide", this, other);
  }

  /** As {@link #divInplace(NDArray)}. */
  default NDArray divInplace(long other) {
    return Ops.inPlace("divide", this, other);
  }

  /** As {@link #divInplace(NDArray)}. */
  default NDArray divInplace(double other) {
    return Ops.inPlace("divide", this, other);
  }

  /** As {@link #divInplace(NDArray)}. */
  default NDArray divInplace(Primitive other) {
    return Ops.inPlace("divide", this, other.data());
  }

  /** Raises this to the power {@code other}. */
  default NDArray powInplace(NDArray other) {
    return Ops.inPlace("pow", this, other);
  }

  /** As {@link #powInplace(NDArray)}. */
  default NDArray powInplace(long other) {
    return Ops.inPlace("pow", this, other);
  }

  /** As {@link #powInplace(NDArray)}. */
  default NDArray powInplace(double other) {
    return Ops.inPlace("pow", this, other);
  }

  /** As {@link #powInplace(NDArray)}. */
  default NDArray powInplace(Primitive other) {
    return Ops.inPlace("pow", this, other.data());
  }

  /** Replaces this with {@link ArithmeticOps#mod(NDArray)}. */
  default NDArray modInplace(NDArray other) {
    return Ops.inPlace("remainder", this, other);
  }

  /** As {@link #modInplace(NDArray)}. */
  default NDArray modInplace(long other) {
    return Ops.inPlace("remainder", this, other);
  }

  /** As {@link #modInplace(NDArray)}. */
  default NDArray modInplace(double other) {
    return Ops.inPlace("remainder", this, other);
  }

  /** As {@link #modInplace(NDArray)}. */
  default NDArray modInplace(Primitive other) {
    return Ops.inPlace("remainder", this, other.data());
  }

  /** Overwrites every element with {@code value}, broadcast and converted. */
  default NDArray set(NDArray value) {
    return Ops.assign((NDArray) this, value);
  }

  /** As {@link #set(NDArray)}. */
  default NDArray set(long value) {
    return Ops.assign((NDArray) this, value);
  }

  /** As {@link #set(NDArray)}. */
  default NDArray set(double value) {
    return Ops.assign((NDArray) this, value);
  }

  /** As {@link #set(NDArray)}. */
  default NDArray set(Primitive value) {
    return Ops.assign((NDArray) this, value);
  }

  /** Writes these values into {@code target}, broadcast and converted. Returns {@code target}. */
  default NDArray copyTo(NDArray target) {
    return Ops.assign(target, this);
  }
}
