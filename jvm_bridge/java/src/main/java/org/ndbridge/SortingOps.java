package org.ndbridge;

/** Additions to the sorting and searching of {@link ArrayOps}. */
public sealed interface SortingOps extends ArrayOps permits NDArray {
  /** The best values along an axis, best first, and their positions. Closing it closes both. */
  record TopK(NDArray values, NDArray indices) implements AutoCloseable {
    @Override
    public void close() {
      values.close();
      indices.close();
    }
  }

  /** Where each value would go in this sorted vector: before equal ones, or else after them. */
  default NDArray searchSorted(NDArray values, boolean after) {
    return searchSorted(values, after ? "right" : "left");
  }
}
