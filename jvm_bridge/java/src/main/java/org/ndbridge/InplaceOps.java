package org.ndbridge;

import java.util.Objects;

/** Assignment, which broadcasts and converts the values, and returns the array written to. */
public sealed interface InplaceOps extends ArrayOps permits NDArray {
  /**
   * Python's {@code a[key] = value}. The key is one part of what {@link ViewOps#get(Object...)}
   * takes, such as a mask or {@code "1:, ::2"}, or an {@code Object[]} of several.
   */
  default NDArray set(Object key, NDArray value) {
    return Keys.set((NDArray) this, key, call -> call.with(Objects.requireNonNull(value)));
  }

  /** As {@link #set(Object, NDArray)}. */
  default NDArray set(Object key, long value) {
    return Keys.set((NDArray) this, key, call -> call.with(value));
  }

  /** As {@link #set(Object, NDArray)}. */
  default NDArray set(Object key, double value) {
    return Keys.set((NDArray) this, key, call -> call.with(value));
  }

  /** As {@link #set(Object, NDArray)}. */
  default NDArray set(Object key, Primitive value) {
    return Keys.set((NDArray) this, key, call -> call.with(Objects.requireNonNull(value)));
  }

  /** Overwrites the element at these positions, one for each axis. */
  default NDArray setDouble(double value, long... index) {
    return Keys.setElement((NDArray) this, index, Call.REAL, Double.doubleToRawLongBits(value));
  }

  /** Overwrites the element at these positions, one for each axis. */
  default NDArray setLong(long value, long... index) {
    return Keys.setElement((NDArray) this, index, Call.SIGNED, value);
  }

  /** Writes these values into {@code target}, and returns that. */
  default NDArray copyTo(NDArray target) {
    return target.set((NDArray) this);
  }
}
