package org.ndbridge;

/** Elementwise functions. Integers become the narrowest float that holds them. */
public sealed interface MathOps extends ArrayOps permits NDArray {
  /** The square root, correctly rounded. */
  default NDArray sqrt() {
    return Ops.unary("sqrt", this);
  }

  /** {@code 1 / sqrt(this)}. */
  default NDArray rsqrt() {
    return Ops.unary("rsqrt", this);
  }

  /** e to this power. */
  default NDArray exp() {
    return Ops.unary("exp", this);
  }

  /** {@code exp(this) - 1}, accurate near zero. */
  default NDArray expm1() {
    return Ops.unary("expm1", this);
  }

  /** The natural logarithm. */
  default NDArray log() {
    return Ops.unary("log", this);
  }

  /** {@code log(1 + this)}, accurate near zero. */
  default NDArray log1p() {
    return Ops.unary("log1p", this);
  }

  /** The logarithm to base 2. */
  default NDArray log2() {
    return Ops.unary("log2", this);
  }

  /** The logarithm to base 10. */
  default NDArray log10() {
    return Ops.unary("log10", this);
  }

  /** The sine, accurate for arguments of any size. */
  default NDArray sin() {
    return Ops.unary("sin", this);
  }

  /** The cosine, accurate for arguments of any size. */
  default NDArray cos() {
    return Ops.unary("cos", this);
  }

  /** The tangent, accurate for arguments of any size. */
  default NDArray tan() {
    return Ops.unary("tan", this);
  }

  /** The inverse sine, from -pi/2 to pi/2. */
  default NDArray asin() {
    return Ops.unary("asin", this);
  }

  /** The inverse cosine, from 0 to pi. */
  default NDArray acos() {
    return Ops.unary("acos", this);
  }

  /** The inverse tangent, from -pi/2 to pi/2. */
  default NDArray atan() {
    return Ops.unary("atan", this);
  }

  /** The hyperbolic sine. */
  default NDArray sinh() {
    return Ops.unary("sinh", this);
  }

  /** The hyperbolic cosine. */
  default NDArray cosh() {
    return Ops.unary("cosh", this);
  }

  /** The hyperbolic tangent. */
  default NDArray tanh() {
    return Ops.unary("tanh", this);
  }

  /** The inverse hyperbolic sine. */
  default NDArray asinh() {
    return Ops.unary("asinh", this);
  }

  /** The inverse hyperbolic cosine. */
  default NDArray acosh() {
    return Ops.unary("acosh", this);
  }

  /** The inverse hyperbolic tangent. */
  default NDArray atanh() {
    return Ops.unary("atanh", this);
  }

  /** The error function. */
  default NDArray erf() {
    return Ops.unary("erf", this);
  }

  /** {@code 1 - erf(this)}, accurate for large arguments. */
  default NDArray erfc() {
    return Ops.unary("erfc", this);
  }

  /** The standard normal distribution function, accurate in its lower tail. */
  default NDArray ndtr() {
    return Ops.unary("ndtr", this);
  }

  /** {@code this * ndtr(this)}. */
  default NDArray gelu() {
    return Ops.unary("gelu", this);
  }

  /** {@code 1 / (1 + exp(-this))}, accurate for large negative arguments. */
  default NDArray sigmoid() {
    return Ops.unary("sigmoid", this);
  }

  /** {@code maximum(this, 0)}, in this array's dtype. */
  default NDArray relu() {
    return Ops.each("maximum", this, false);
  }

  /** The angle of the point whose y is this and whose x is {@code other}, from -pi to pi. */
  default NDArray atan2(NDArray other) {
    return Ops.binary("atan2", this, other);
  }

  /** As {@link #atan2(NDArray)}. */
  default NDArray atan2(long other) {
    return Ops.binary("atan2", this, other);
  }

  /** As {@link #atan2(NDArray)}. */
  default NDArray atan2(double other) {
    return Ops.binary("atan2", this, other);
  }

  /** As {@link #atan2(NDArray)}. */
  default NDArray atan2(Primitive other) {
    return Ops.each("atan2", this, other);
  }

  /** {@code sqrt(this * this + other * other)}, with no overflow or underflow on the way. */
  default NDArray hypot(NDArray other) {
    return Ops.binary("hypot", this, other);
  }

  /** As {@link #hypot(NDArray)}. */
  default NDArray hypot(long other) {
    return Ops.binary("hypot", this, other);
  }

  /** As {@link #hypot(NDArray)}. */
  default NDArray hypot(double other) {
    return Ops.binary("hypot", this, other);
  }

  /** As {@link #hypot(NDArray)}. */
  default NDArray hypot(Primitive other) {
    return Ops.each("hypot", this, other);
  }

  /** {@code log(exp(this) + exp(other))}, with no overflow or underflow on the way. */
  default NDArray logAddExp(NDArray other) {
    return Ops.binary("logaddexp", this, other);
  }

  /** As {@link #logAddExp(NDArray)}. */
  default NDArray logAddExp(long other) {
    return Ops.binary("logaddexp", this, other);
  }

  /** As {@link #logAddExp(NDArray)}. */
  default NDArray logAddExp(double other) {
    return Ops.binary("logaddexp", this, other);
  }

  /** As {@link #logAddExp(NDArray)}. */
  default NDArray logAddExp(Primitive other) {
    return Ops.each("logaddexp", this, other);
  }

  /** This with the sign bit of {@code other}. */
  default NDArray copySign(NDArray other) {
    return Ops.binary("copysign", this, other);
  }

  /** As {@link #copySign(NDArray)}. */
  default NDArray copySign(long other) {
    return Ops.binary("copysign", this, other);
  }

  /** As {@link #copySign(NDArray)}. */
  default NDArray copySign(double other) {
    return Ops.binary("copysign", this, other);
  }

  /** As {@link #copySign(NDArray)}. */
  default NDArray copySign(Primitive other) {
    return Ops.each("copysign", this, other);
  }

  /** The next float in the direction of {@code other}, or {@code other} if they are equal. */
  default NDArray nextAfter(NDArray other) {
    return Ops.binary("nextafter", this, other);
  }

  /** As {@link #nextAfter(NDArray)}. */
  default NDArray nextAfter(long other) {
    return Ops.binary("nextafter", this, other);
  }

  /** As {@link #nextAfter(NDArray)}. */
  default NDArray nextAfter(double other) {
    return Ops.binary("nextafter", this, other);
  }

  /** As {@link #nextAfter(NDArray)}. */
  default NDArray nextAfter(Primitive other) {
    return Ops.each("nextafter", this, other);
  }
}
