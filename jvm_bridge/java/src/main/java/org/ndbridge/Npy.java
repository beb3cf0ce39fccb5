package org.ndbridge;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.ndbridge.internal.Native;

/** NumPy's .npy, a piece at a time. The engine parses the header and converts the elements. */
final class Npy {
  private static final int PREFIX_BYTES = 12;
  private static final int CHUNK_BYTES = 1 << 20;

  private Npy() {}

  /** Reads a file of {@code size} bytes. One in Fortran order keeps that layout. */
  static NDArray read(InputStream file, long size) throws IOException {
    byte[] prefix = readExactly(file, Math.min(PREFIX_BYTES, size));
    byte[] rest = readExactly(file, Native.npyDescribe(prefix, size)[0] - prefix.length);
    byte[] header = ByteBuffer.allocate(prefix.length + rest.length).put(prefix).put(rest).array();
    long[] facts = Native.npyDescribe(header, size);
    boolean fortranOrder = facts[2] != 0;
    long[] shape = Arrays.copyOfRange(facts, 3, facts.length);
    long count = LongStream.of(shape).reduce(1, (a, b) -> a * b);

    try (Scope scope = Scope.open()) {
      NDArray flat = readElements(file, facts[1], count, size - header.length);
      return scope.keep(
          fortranOrder ? flat.reshape(reversed(shape)).transpose() : flat.reshape(shape));
    }
  }

  static void write(OutputStream file, NDArray array) throws IOException {
    long handle = array.acquire();
    try (NDArray header = new NDArray(Native.npyHeader(handle))) {
      file.write(header.toByteArray());
    } finally {
      array.release();
    }
    if (!array.dtype().isComplex()) {
      writeElements(file, array);
      return;
    }
    try (NDArray pairs = Complex.pairs(array)) {
      writeElements(file, pairs);
    }
  }

  private static void writeElements(OutputStream file, NDArray array) throws IOException {
    int width = array.dtype().byteSize();
    long size = array.size();
    ByteBuffer chunk = ByteBuffer.allocate((int) Math.min(CHUNK_BYTES / width, size) * width);
    chunk.order(ByteOrder.LITTLE_ENDIAN);
    for (long done = 0; done < size; done += CHUNK_BYTES / width) {
      chunk.limit((int) Math.min(CHUNK_BYTES / width, size - done) * width);
      Transfer.read(array, done, Transfer.viewAs(chunk, array.dtype()));
      file.write(chunk.array(), 0, chunk.limit());
    }
  }

  private static NDArray readElements(InputStream file, long encoding, long count, long bytes)
      throws IOException {
    NDArray flat =
        NDArray.empty(new NDArray(Native.decode(encoding, 0, new byte[0])).dtype(), count);
    for (long done = 0; done < count;) {
      long width = bytes / count;
      long length = Math.min(CHUNK_BYTES / width, count - done);
      byte[] stored = readExactly(file, length * width);
      try (NDArray piece = new NDArray(Native.decode(encoding, length, stored));
          NDArray place = flat.slice(done, done + length)) {
        place.set(piece);
      }
      done += length;
    }
    return flat;
  }

  private static byte[] readExactly(InputStream file, long count) throws IOException {
    byte[] bytes = new byte[Math.toIntExact(count)];
    if (file.readNBytes(bytes, 0, bytes.length) < count) {
      throw new EOFException("the .npy file is cut short");
    }
    return bytes;
  }

  private static long[] reversed(long[] values) {
    return IntStream.range(0, values.length)
        .mapToLong(at -> values[values.length - 1 - at])
        .toArray();
  }
}
