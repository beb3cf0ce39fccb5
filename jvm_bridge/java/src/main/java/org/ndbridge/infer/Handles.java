package org.ndbridge.infer;

import java.util.Arrays;
import java.util.List;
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

  /** Takes over all of them, or none. */
  static List<NDArray> adoptAll(long[] handles) {
    NDArray[] arrays = new NDArray[handles.length];
    for (int at = 0; at < handles.length; at++) {
      try {
        arrays[at] = Interop.adopt(handles[at]);
      } catch (OutOfMemoryError failure) {
        Arrays.stream(arrays, 0, at).forEach(NDArray::close);
        Arrays.stream(handles, at + 1, handles.length).forEach(Native::release);
        throw failure;
      }
    }
    return List.of(arrays);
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
