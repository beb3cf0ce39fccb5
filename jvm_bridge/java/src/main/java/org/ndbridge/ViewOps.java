package org.ndbridge;

/**
 * Indexing. A view shares the array's memory, is closed by itself, and outlives the array. A
 * negative axis or position counts from the end.
 */
public sealed interface ViewOps extends ArrayOps permits NDArray {
  /** A view by Python's notation, such as {@code "1:, ::2"}; a copy if it names one element. */
  default NDArray get(String key) {
    return Keys.get((NDArray) this, key);
  }

  /** A copy of what a bool mask selects, or of the positions of the first axis that it lists. */
  default NDArray get(NDArray maskOrIndices) {
    return Keys.get((NDArray) this, maskOrIndices);
  }

  /**
   * Python's {@code a[key]}, as in {@code a.get(":", columns)}. A part of the key is an integer,
   * text as for {@link #get(String)}, or a mask or indices: an array, a {@code boolean[]}, an
   * {@code int[]}, a {@code long[]} or a collection of integers.
   */
  default NDArray get(Object... key) {
    return Keys.get((NDArray) this, key);
  }

  /** A view of one position on each of the leading axes, even if that is a single element. */
  default NDArray at(long... index) {
    return Keys.at((NDArray) this, index);
  }

  /** A view of a range of the first axis: Python's {@code a[start:stop]}. */
  default NDArray slice(long start, long stop) {
    return sliceAxis(0, start, stop, 1);
  }

  /** A view of Python's {@code start:stop:step} on any axis. The bounds may lie past the ends. */
  default NDArray sliceAxis(int axis, long start, long stop, long step) {
    int before = axis == 0 ? 0 : Layout.normalizeAxis(axis, ndim());
    Call call = new Call(Table.ARRAY_GET_ITEM).with((NDArray) this).list(before + 1);
    for (int whole = 0; whole < before; whole++) {
      call.slice(0, Long.MAX_VALUE, 1);
    }
    return call.slice(start, stop, step).array();
  }
}
