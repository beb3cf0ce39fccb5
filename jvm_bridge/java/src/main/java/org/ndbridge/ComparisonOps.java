package org.ndbridge;

/** Elementwise comparing, classifying and bounding. A test gives an array of bool. */
public sealed interface ComparisonOps extends ArrayOps permits NDArray {
  /** {@code this > other}. */
  default NDArray greater(NDArray other) {
    return Ops.binary("greater", this, other);
  }

  /** As {@link #greater(NDArray)}. */
  default NDArray greater(long other) {
    return Ops.binary("greater", this, other);
  }

  /** As {@link #greater(NDArray)}. */
  default NDArray greater(double other) {
    return Ops.binary("greater", this, other);
  }

  /** As {@link #greater(NDArray)}. */
  default NDArray greater(Primitive other) {
    return Ops.each("greater", this, other);
  }

  /** {@code this >= other}. */
  default NDArray greaterEqual(NDArray other) {
    return Ops.binary("greater_equal", this, other);
  }

  /** As {@link #greaterEqual(NDArray)}. */
  default NDArray greaterEqual(long other) {
    return Ops.binary("greater_equal", this, other);
  }

  /** As {@link #greaterEqual(NDArray)}. */
  default NDArray greaterEqual(double other) {
    return Ops.binary("greater_equal", this, other);
  }

  /** As {@link #greaterEqual(NDArray)}. */
  default NDArray greaterEqual(Primitive other) {
    return Ops.each("greater_equal", this, other);
  }

  /** {@code this < other}. */
  default NDArray lesser(NDArray other) {
    return Ops.binary("less", this, other);
  }

  /** As {@link #lesser(NDArray)}. */
  default NDArray lesser(long other) {
    return Ops.binary("less", this, other);
  }

  /** As {@link #lesser(NDArray)}. */
  default NDArray lesser(double other) {
    return Ops.binary("less", this, other);
  }

  /** As {@link #lesser(NDArray)}. */
  default NDArray lesser(Primitive other) {
    return Ops.each("less", this, other);
  }

  /** {@code this <= other}. */
  default NDArray lesserEqual(NDArray other) {
    return Ops.binary("less_equal", this, other);
  }

  /** As {@link #lesserEqual(NDArray)}. */
  default NDArray lesserEqual(long other) {
    return Ops.binary("less_equal", this, other);
  }

  /** As {@link #lesserEqual(NDArray)}. */
  default NDArray lesserEqual(double other) {
    return Ops.binary("less_equal", this, other);
  }

  /** As {@link #lesserEqual(NDArray)}. */
  default NDArray lesserEqual(Primitive other) {
    return Ops.each("less_equal", this, other);
  }

  /** Whether this is NaN. */
  default NDArray isNaN() {
    return Ops.unary("isnan", this);
  }

  /** Whether this is infinite, of either sign. */
  default NDArray isInf() {
    return Ops.unary("isinf", this);
  }

  /** Whether this is neither infinite nor NaN. */
  default NDArray isFinite() {
    return Ops.unary("isfinite", this);
  }

  /** Whether the sign bit is set, as it is in -0.0. */
  default NDArray signBit() {
    return Ops.unary("signbit", this);
  }

  /**
   * {@code minimum(maximum(this, low), high)}, in this array's dtype. Only a bound of a higher kind
   * promotes it, as a float does an integer array.
   */
  default NDArray clip(NDArray low, NDArray high) {
    try (Scope scope = Scope.open()) {
      return scope.keep(Ops.each("clip", this, asBound(low), asBound(high)));
    }
  }

  /** As {@link #clip(NDArray, NDArray)}. */
  default NDArray clip(long low, long high) {
    // A bound beyond the dtype's range binds nothing, and would not convert.
    DType dtype = dtype();
    return dtype.isInteger()
        ? Ops.each("clip", this, Math.max(low, dtype.minimum()), Math.min(high, dtype.maximum()))
        : Ops.each("clip", this, low, high);
  }

  /** As {@link #clip(NDArray, NDArray)}. */
  default NDArray clip(double low, double high) {
    return Ops.each("clip", this, low, high);
  }

  /** As {@link #clip(NDArray, NDArray)}. */
  default NDArray clip(Primitive low, Primitive high) {
    try (NDArray floor = NDArray.scalar(low); NDArray ceiling = NDArray.scalar(high)) {
      return clip(floor, ceiling);
    }
  }

  private NDArray asBound(NDArray bound) {
    DType dtype = dtype();
    if (dtype.isInteger() && bound.dtype().isInteger() && dtype != bound.dtype()) {
      return bound.clip(dtype.minimum(), dtype.maximum()).asType(dtype);
    }
    return dtype.isFloat() ? bound.asType(dtype) : bound;
  }
}
