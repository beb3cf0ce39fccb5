package org.ndbridge;

/**
 * Sorting, searching and picking. Sorts are stable, NaN is the largest, and positions are int64.
 */
public sealed interface SortingOps extends ArrayOps permits NDArray {
  /** The best values along an axis, best first, and their positions. Closing it closes both. */
  record TopK(NDArray values, NDArray indices) implements AutoCloseable {
    @Override
    public void close() {
      values.close();
      indices.close();
    }
  }

  /** A copy in ascending order along the last axis. */
  default NDArray sort() {
    return sort(-1, false);
  }

  /** A copy in order along an axis. */
  default NDArray sort(int axis, boolean descending) {
    return Ops.run("sort", ordering(axis, descending), this);
  }

  /** The positions that would give {@link #sort()}. */
  default NDArray argsort() {
    return argsort(-1, false);
  }

  /** The positions that would give {@link #sort(int, boolean)}. */
  default NDArray argsort(int axis, boolean descending) {
    return Ops.run("argsort", ordering(axis, descending), this);
  }

  /** The {@code k} largest values along the last axis. Ties go to the lower position. */
  default TopK topK(long k) {
    return topK(k, -1, true);
  }

  /** The {@code k} largest or smallest values along an axis. */
  default TopK topK(long k, int axis, boolean largest) {
    NDArray indices = Ops.run("argsort", ordering(axis, largest) + " count=" + k, this);
    return new TopK(takeAlongAxis(indices, axis), indices);
  }

  /** The row-major position of the first largest element, or of the first NaN. */
  default NDArray argmax() {
    try (NDArray flat = ((NDArray) this).reshape(-1)) {
      return flat.argmax(0);
    }
  }

  /** As {@link #argmax()}, along an axis. */
  default NDArray argmax(int axis) {
    return Ops.run("argmax", "axis=" + axis, this);
  }

  /** The row-major position of the first smallest element, or of the first NaN. */
  default NDArray argmin() {
    try (NDArray flat = ((NDArray) this).reshape(-1)) {
      return flat.argmin(0);
    }
  }

  /** As {@link #argmin()}, along an axis. */
  default NDArray argmin(int axis) {
    return Ops.run("argmin", "axis=" + axis, this);
  }

  /** Where each value would go in this sorted vector: before equal ones, or else after them. */
  default NDArray searchSorted(NDArray values, boolean after) {
    return Ops.run("searchsorted", "right=" + Ops.flag(after), this, values);
  }

  /** A copy of the given positions of an axis, which the shape of {@code indices} replaces. */
  default NDArray take(NDArray indices, int axis) {
    return Ops.run("gather", "axis=" + axis, this, indices);
  }

  /** For each index, the element at that position along an axis; the other axes broadcast. */
  default NDArray takeAlongAxis(NDArray indices, int axis) {
    return Ops.run("take_along", "axis=" + axis, this, indices);
  }

  private static String ordering(int axis, boolean descending) {
    return "axis=" + axis + " descending=" + Ops.flag(descending);
  }
}
