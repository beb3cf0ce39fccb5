package org.ndbridge.infer;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.ndbridge.DType;
import org.ndbridge.internal.Native;

/** A file's contents in native memory, where they may pass 2 GiB. One thread uses and closes it. */
final class Bytes implements AutoCloseable {
  private static final int CHUNK = 1 << 16;

  private final long handle;
  private final long size;

  private Bytes(long size) {
    this.handle = Native.emptyVector(DType.UINT8.ordinal(), size);
    this.size = size;
  }

  static Bytes of(byte[] contents) throws IOException {
    return read(new ByteArrayInputStream(contents), contents.length);
  }

  /** Reads exactly {@code size} bytes. */
  static Bytes read(InputStream stream, long size) throws IOException {
    Bytes bytes = new Bytes(size);
    try {
      bytes.fill(stream);
      return bytes;
    } catch (Throwable failure) {
      bytes.close();
      throw failure;
    }
  }

  long address() {
    long[] first = new long[1];
    Native.describe(handle, first, 1);
    return first[0];
  }

  long size() {
    return size;
  }

  @Override
  public void close() {
    Native.release(handle);
  }

  private void fill(InputStream stream) throws IOException {
    long start = address();
    byte[] chunk = new byte[(int) Math.min(size, CHUNK)];
    for (long done = 0; done < size; done += chunk.length) {
      int count = (int) Math.min(chunk.length, size - done);
      if (stream.readNBytes(chunk, 0, count) < count) {
        throw new IOException("it ends before its " + size + " bytes");
      }
      Native.window(start + done, count).put(chunk, 0, count);
    }
  }
}
