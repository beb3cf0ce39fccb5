package org.ndbridge;

/** Elementwise logic, on truth values and on the bits of integers. */
public sealed interface LogicOps extends ArrayOps permits NDArray {
  /** Whether both are other than zero. */
  default NDArray logicalAnd(NDArray other) {
    return Ops.binary("logical_and", this, other);
  }

  /** Whether either is other than zero. */
  default NDArray logicalOr(NDArray other) {
    return Ops.binary("logical_or", this, other);
  }

  /** Whether just one is other than zero. */
  default NDArray logicalXor(NDArray other) {
    return Ops.binary("logical_xor", this, other);
  }

  /** Whether this is zero. */
  default NDArray logicalNot() {
    return Ops.unary("logical_not", this);
  }

  /** {@code this & other}. */
  default NDArray bitwiseAnd(NDArray other) {
    return Ops.binary("bitwise_and", this, other);
  }

  /** As {@link #bitwiseAnd(NDArray)}. */
  default NDArray bitwiseAnd(long other) {
    return Ops.binary("bitwise_and", this, other);
  }

  /** {@code this | other}. */
  default NDArray bitwiseOr(NDArray other) {
    return Ops.binary("bitwise_or", this, other);
  }

  /** As {@link #bitwiseOr(NDArray)}. */
  default NDArray bitwiseOr(long other) {
    return Ops.binary("bitwise_or", this, other);
  }

  /** {@code this ^ other}. */
  default NDArray bitwiseXor(NDArray other) {
    return Ops.binary("bitwise_xor", this, other);
  }

  /** As {@link #bitwiseXor(NDArray)}. */
  default NDArray bitwiseXor(long other) {
    return Ops.binary("bitwise_xor", this, other);
  }

  /** {@code ~this}. */
  default NDArray bitwiseInvert() {
    return Ops.unary("bitwise_invert", this);
  }

  /** {@code this << other}. A count that is negative, or not below the width, gives 0. */
  default NDArray bitwiseLeftShift(NDArray other) {
    return Ops.binary("bitwise_left_shift", this, other);
  }

  /** As {@link #bitwiseLeftShift(NDArray)}. */
  default NDArray bitwiseLeftShift(long other) {
    return Ops.binary("bitwise_left_shift", this, other);
  }

  /** {@code this >> other}. A count that is negative, or not below the width, gives 0 or -1. */
  default NDArray bitwiseRightShift(NDArray other) {
    return Ops.binary("bitwise_right_shift", this, other);
  }

  /** As {@link #bitwiseRightShift(NDArray)}. */
  default NDArray bitwiseRightShift(long other) {
    return Ops.binary("bitwise_right_shift", this, other);
  }
}
