package org.ndbridge.internal;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import org.ndbridge.DType;
import org.ndbridge.Device;

/** A file's contents in native memory, where they may pass 2 GiB. One thread uses and closes it. */
public final class Bytes implements AutoCloseable {
  private static final int CHUNK = 1 << 16;
  /** No stream that a zip may hold inflates by more. */
  private static final long MOST_INFLATION = 1032;

  private final long handle;
  private final long size;

  private Bytes(long size) {
    this.handle = Native.empty(DType.UINT8.ordinal(), new long[] {size}, Device.CPU.ordinal());
    this.size = size;
  }

  public static Bytes of(byte[] contents) throws IOException {
    return read(new ByteArrayInputStream(contents), contents.length);
  }

  /** Reads exactly {@code size} bytes. */
  public static Bytes read(InputStream stream, long size) throws IOException {
    Bytes bytes = new Bytes(size);
    try {
      bytes.fill(stream);
      return bytes;
    } catch (Throwable failure) {
      bytes.close();
      throw failure;
    }
  }

  /** Reads an entry and verifies its checksum, which {@link ZipFile} does not. */
  public static Bytes read(ZipFile zip, ZipEntry entry) throws IOException {
    if (entry.getSize() / MOST_INFLATION > entry.getCompressedSize()) {
      throw new ZipException("the size of '" + entry + "' is impossible");
    }
    try (var stream = new CheckedInputStream(zip.getInputStream(entry), new CRC32())) {
      Bytes bytes = read(stream, entry.getSize());
      if (stream.getChecksum().getValue() != entry.getCrc()) {
        bytes.close();
        throw new ZipException("the checksum of '" + entry + "' is wrong");
      }
      return bytes;
    }
  }

  public long address() {
    return Native.describe(handle)[0];
  }

  public long size() {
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
