package org.ndbridge;

import org.ndbridge.internal.Native;

/** Settings and facts of the process's one engine, which every class loader and Python share. */
public final class Engine {
  private Engine() {}

  /** Sets how many threads one operation may use. Results never depend on it. */
  public static void setNumThreads(int count) {
    Native.setThreads(count);
  }

  /** The number of threads: as set, else NDBRIDGE_NUM_THREADS, else the usable processors. */
  public static int getNumThreads() {
    return (int) Native.runtime()[0];
  }

  /** The native memory that arrays and models hold. */
  public static long liveBytes() {
    return Native.runtime()[1];
  }

  /** The native memory that has been freed and is kept for reuse. */
  public static long cachedBytes() {
    return Native.runtime()[2];
  }

  /** Bounds {@link #cachedBytes}, and gives any excess back to the system now. */
  public static void setCacheLimit(long bytes) {
    Native.setCacheLimit(bytes);
  }

  /** The instruction set whose kernels are in use. */
  public static String isa() {
    return Native.text(Native.isa());
  }
}
