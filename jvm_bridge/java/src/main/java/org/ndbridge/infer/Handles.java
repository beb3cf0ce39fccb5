package org.ndbridge.infer;

import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Native;

/** References to some arrays, which outlast a close on another thread. */
final class Handles implements AutoCloseable {
  private final long[] handles;

  Handles(NDArray... arrays) {
    handles = new long[arrays.length];
    try {
      for (int at = 0; at < arrays.length; at++) {
        handles[at] = Interop.retain(arrays[at]);
      }
    } catch (RuntimeException failure) {
      close();
      throw failure;
    }
  }

  long get(int position) {
    return handles[position];
  }

  long[] all() {
    return handles;
  }

  /** Releasing a handle that was never taken, which is 0, does nothing. */
  @Override
  public void close() {
    for (long handle : handles) {
      Native.release(handle);
    }
  }
}
