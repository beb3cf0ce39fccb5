package org.ndbridge;

import java.util.List;
import java.util.Objects;

/** Arithmetic with a number on the left, and normalising. */
public sealed interface ArithmeticOps extends ArrayOps permits NDArray {
  /** {@code other - this}. */
  default NDArray rsubtract(double other) {
    return new Call(Table.SUBTRACT).with(other).with((NDArray) this).array();
  }

  /** As {@link #rsubtract(double)}. */
  default NDArray rsubtract(long other) {
    return new Call(Table.SUBTRACT).with(other).with((NDArray) this).array();
  }

  /** As {@link #rsubtract(double)}. */
  default NDArray rsubtract(Primitive other) {
    return new Call(Table.SUBTRACT)
        .with(Objects.requireNonNull(other))
        .with((NDArray) this)
        .array();
  }

  /** {@code other / this}. */
  default NDArray rdiv(double other) {
    return new Call(Table.DIV).with(other).with((NDArray) this).array();
  }

  /** As {@link #rdiv(double)}. */
  default NDArray rdiv(long other) {
    return new Call(Table.DIV).with(other).with((NDArray) this).array();
  }

  /** As {@link #rdiv(double)}. */
  default NDArray rdiv(Primitive other) {
    return new Call(Table.DIV).with(Objects.requireNonNull(other)).with((NDArray) this).array();
  }

  /** {@link #mod(NDArray)} with the operands swapped. */
  default NDArray rmod(double other) {
    return new Call(Table.MOD).with(other).with((NDArray) this).array();
  }

  /** As {@link #rmod(double)}. */
  default NDArray rmod(long other) {
    return new Call(Table.MOD).with(other).with((NDArray) this).array();
  }

  /** As {@link #rmod(double)}. */
  default NDArray rmod(Primitive other) {
    return new Call(Table.MOD).with(Objects.requireNonNull(other)).with((NDArray) this).array();
  }

  /** {@code (this - mean) * scale + shift}, which is batch normalisation at inference. */
  default NDArray normalize(NDArray mean, NDArray scale, NDArray shift) {
    Call call = new Call(Table.INTERNAL_NORMALIZE);
    List.of((NDArray) this, mean, scale, shift).forEach(call::with);
    return call.array();
  }
}
