package org.ndbridge;

/** Elementwise arithmetic. Integers wrap, and an integer divided by zero gives zero. */
public sealed interface ArithmeticOps extends ArrayOps permits NDArray {
  /** {@code this + other}. */
  default NDArray add(NDArray other) {
    return Ops.binary("add", this, other);
  }

  /** As {@link #add(NDArray)}. */
  default NDArray add(long other) {
    return Ops.binary("add", this, other);
  }

  /** As {@link #add(NDArray)}. */
  default NDArray add(double other) {
    return Ops.binary("add", this, other);
  }

  /** As {@link #add(NDArray)}. */
  default NDArray add(Primitive other) {
    return Ops.each("add", this, other);
  }

  /** {@code this - other}. */
  default NDArray subtract(NDArray other) {
    return Ops.binary("subtract", this, other);
  }

  /** As {@link #subtract(NDArray)}. */
  default NDArray subtract(long other) {
    return Ops.binary("subtract", this, other);
  }

  /** As {@link #subtract(NDArray)}. */
  default NDArray subtract(double other) {
    return Ops.binary("subtract", this, other);
  }

  /** As {@link #subtract(NDArray)}. */
  default NDArray subtract(Primitive other) {
    return Ops.each("subtract", this, other);
  }

  /** {@code this * other}. */
  default NDArray multiply(NDArray other) {
    return Ops.binary("multiply", this, other);
  }

  /** As {@link #multiply(NDArray)}. */
  default NDArray multiply(long other) {
    return Ops.binary("multiply", this, other);
  }

  /** As {@link #multiply(NDArray)}. */
  default NDArray multiply(double other) {
    return Ops.binary("multiply", this, other);
  }

  /** As {@link #multiply(NDArray)}. */
  default NDArray multiply(Primitive other) {
    return Ops.each("multiply", this, other);
  }

  /** {@code this / other}; float64 for integers. */
  default NDArray div(NDArray other) {
    return Ops.binary("divide", this, other);
  }

  /** As {@link #div(NDArray)}. */
  default NDArray div(long other) {
    return Ops.binary("divide", this, other);
  }

  /** As {@link #div(NDArray)}. */
  default NDArray div(double other) {
    return Ops.binary("divide", this, other);
  }

  /** As {@link #div(NDArray)}. */
  default NDArray div(Primitive other) {
    return Ops.each("divide", this, other);
  }

  /** This to the power {@code other}. */
  default NDArray pow(NDArray other) {
    return Ops.binary("pow", this, other);
  }

  /** As {@link #pow(NDArray)}. */
  default NDArray pow(long other) {
    return Ops.binary("pow", this, other);
  }

  /** As {@link #pow(NDArray)}. */
  default NDArray pow(double other) {
    return Ops.binary("pow", this, other);
  }

  /** As {@link #pow(NDArray)}. */
  default NDArray pow(Primitive other) {
    return Ops.each("pow", this, other);
  }

  /** The remainder that has the sign of {@code other}, as in {@link Math#floorMod}. */
  default NDArray mod(NDArray other) {
    return Ops.binary("remainder", this, other);
  }

  /** As {@link #mod(NDArray)}. */
  default NDArray mod(long other) {
    return Ops.binary("remainder", this, other);
  }

  /** As {@link #mod(NDArray)}. */
  default NDArray mod(double other) {
    return Ops.binary("remainder", this, other);
  }

  /** As {@link #mod(NDArray)}. */
  default NDArray mod(Primitive other) {
    return Ops.each("remainder", this, other);
  }

  /** The remainder that has the sign of this, as with Java's {@code %}. */
  default NDArray fmod(NDArray other) {
    return Ops.binary("fmod", this, other);
  }

  /** As {@link #fmod(NDArray)}. */
  default NDArray fmod(long other) {
    return Ops.binary("fmod", this, other);
  }

  /** As {@link #fmod(NDArray)}. */
  default NDArray fmod(double other) {
    return Ops.binary("fmod", this, other);
  }

  /** As {@link #fmod(NDArray)}. */
  default NDArray fmod(Primitive other) {
    return Ops.each("fmod", this, other);
  }

  /** {@code this / other}, rounded towards minus infinity. */
  default NDArray floorDiv(NDArray other) {
    return Ops.binary("floor_divide", this, other);
  }

  /** As {@link #floorDiv(NDArray)}. */
  default NDArray floorDiv(long other) {
    return Ops.binary("floor_divide", this, other);
  }

  /** As {@link #floorDiv(NDArray)}. */
  default NDArray floorDiv(double other) {
    return Ops.binary("floor_divide", this, other);
  }

  /** As {@link #floorDiv(NDArray)}. */
  default NDArray floorDiv(Primitive other) {
    return Ops.each("floor_divide", this, other);
  }

  /** {@code other - this}. */
  default NDArray rsubtract(double other) {
    return Ops.each("subtract", other, this);
  }

  /** As {@link #rsubtract(double)}. */
  default NDArray rsubtract(long other) {
    return Ops.each("subtract", other, this);
  }

  /** As {@link #rsubtract(double)}. */
  default NDArray rsubtract(Primitive other) {
    return Ops.each("subtract", other, this);
  }

  /** {@code other / this}. */
  default NDArray rdiv(double other) {
    return Ops.each("divide", other, this);
  }

  /** As {@link #rdiv(double)}. */
  default NDArray rdiv(long other) {
    return Ops.each("divide", other, this);
  }

  /** As {@link #rdiv(double)}. */
  default NDArray rdiv(Primitive other) {
    return Ops.each("divide", other, this);
  }

  /** {@link #mod(NDArray)} with the operands swapped. */
  default NDArray rmod(double other) {
    return Ops.each("remainder", other, this);
  }

  /** As {@link #rmod(double)}. */
  default NDArray rmod(long other) {
    return Ops.each("remainder", other, this);
  }

  /** As {@link #rmod(double)}. */
  default NDArray rmod(Primitive other) {
    return Ops.each("remainder", other, this);
  }

  /** {@code +this}, as a new array. */
  default NDArray positive() {
    return Ops.unary("positive", this);
  }

  /** {@code -this}. */
  default NDArray negative() {
    return Ops.unary("negative", this);
  }

  /** The absolute value. */
  default NDArray abs() {
    return Ops.unary("abs", this);
  }

  /** -1, 0 or 1, and NaN for NaN. */
  default NDArray sign() {
    return Ops.unary("sign", this);
  }

  /** {@code this * this}. */
  default NDArray square() {
    return Ops.unary("square", this);
  }

  /** {@code 1 / this}; float64 for integers. */
  default NDArray reciprocal() {
    return Ops.unary("reciprocal", this);
  }

  /** The largest whole number that is not above this. */
  default NDArray floor() {
    return Ops.unary("floor", this);
  }

  /** The smallest whole number that is not below this. */
  default NDArray ceil() {
    return Ops.unary("ceil", this);
  }

  /** This without its fraction. */
  default NDArray trunc() {
    return Ops.unary("trunc", this);
  }

  /** The nearest whole number; a tie goes to the even one. */
  default NDArray round() {
    return Ops.unary("round", this);
  }

  /** {@code this * factor + addend}, rounded once. */
  default NDArray fma(NDArray factor, NDArray addend) {
    return Ops.each("fma", this, factor, addend);
  }

  /** {@code (this - mean) * scale + shift}, which is batch normalisation at inference. */
  default NDArray normalize(NDArray mean, NDArray scale, NDArray shift) {
    return Ops.each("normalize", this, mean, scale, shift);
  }
}
