package org.ndbridge.internal;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/**
 * What {@link ZipFile} lacks: opening more than local files, checking what it reads, and limits on
 * what a small file may ask for. Python has the same ones.
 */
public final class Zips {
  /** The most that deflate can make of one byte. */
  private static final long MOST_INFLATION = 1032;

  private static final long MOST_GROWTH = 100;
  private static final long LONGEST_DIRECTORY = 32 << 20;
  private static final int END_SIGNATURE = 0x06054B50;
  private static final int LOCATOR_SIGNATURE = 0x07064B50;
  private static final int END_BYTES = 22;
  private static final int LOCATOR_BYTES = 20;
  /** The 64-bit form of the end record, and its locator. */
  private static final int WIDE_END_BYTES = 56 + LOCATOR_BYTES;

  private static final int SHORTEST_ENTRY = 46;

  private Zips() {}

  /**
   * A file of any size may unpack to {@code allowance} bytes. Throws {@link ZipException} for one
   * that is no zip, and another {@link IOException} for one that is refused.
   */
  public static ZipFile open(Path path, long allowance) throws IOException {
    if (path.getFileSystem() != FileSystems.getDefault()) {
      try (InputStream stream = Files.newInputStream(path)) {
        return open(stream, allowance);
      }
    }
    long size = Files.size(path);
    long count = entryCount(path, size);
    ZipFile zip = new ZipFile(path.toFile());
    try {
      require(zip.size() == count, "it should have " + count + " entries, but has " + zip.size());
      checkEntries(zip, size, allowance);
      return zip;
    } catch (IOException | IllegalArgumentException refusal) { // or a name that is not UTF-8
      zip.close();
      throw new IOException(refusal.getMessage(), refusal);
    }
  }

  /** Goes through a private temporary file, whose name is gone when this returns. */
  public static ZipFile open(InputStream stream, long allowance) throws IOException {
    Path copy = Files.createTempFile("ndbridge-", ".zip");
    try {
      try (OutputStream file = Files.newOutputStream(copy)) {
        stream.transferTo(file);
      }
      return open(copy, allowance);
    } finally {
      Files.delete(copy);
    }
  }

  /** As the end of the file gives it. ZipFile would make room for any number. */
  private static long entryCount(Path path, long size) throws IOException {
    ByteBuffer tail;
    try (InputStream stream = Files.newInputStream(path)) {
      stream.skipNBytes(Math.max(size - WIDE_END_BYTES - END_BYTES - 0xFFFF, 0));
      tail = ByteBuffer.wrap(stream.readAllBytes()).order(ByteOrder.LITTLE_ENDIAN);
    }
    int end = tail.limit() - END_BYTES;
    while (end >= 0 && tail.getInt(end) != END_SIGNATURE) {
      end--;
    }
    if (end < 0) {
      throw new ZipException("the zip is cut short or damaged: it has no directory");
    }
    boolean wide = end >= WIDE_END_BYTES && tail.getInt(end - LOCATOR_BYTES) == LOCATOR_SIGNATURE;
    long count = wide ? tail.getLong(end - WIDE_END_BYTES + 32) : tail.getChar(end + 10);
    long length = wide ? tail.getLong(end - WIDE_END_BYTES + 40)
                       : Integer.toUnsignedLong(tail.getInt(end + 12));
    require(length >= 0 && length <= size && count >= 0 && count <= length / SHORTEST_ENTRY,
        "its directory is damaged");
    require(length <= LONGEST_DIRECTORY,
        "its directory has " + length + " bytes, and the limit is " + LONGEST_DIRECTORY);
    return count;
  }

  private static void checkEntries(ZipFile zip, long size, long allowance) throws IOException {
    Set<String> names = new HashSet<>();
    long room = size;
    long unpacked = 0;
    for (ZipEntry entry : Collections.list(zip.entries())) {
      long stored = entry.getCompressedSize();
      long most = entry.getMethod() == ZipEntry.STORED ? stored : stored * MOST_INFLATION;
      if (stored < 0 || stored > room || entry.getSize() < 0 || entry.getSize() > most) {
        throw new IOException(Text.quoted(entry) + " claims more bytes than it can hold");
      }
      if (!names.add(entry.getName())) {
        throw new IOException("the name " + Text.quoted(entry) + " occurs twice");
      }
      room -= stored;
      unpacked += entry.getSize();
    }
    require(unpacked <= Math.max(allowance, MOST_GROWTH * size),
        "its " + size + " bytes would unpack to " + unpacked + "; the limit is " + allowance
            + " bytes, or " + MOST_GROWTH + " times the file's size if that is more");
  }

  private static void require(boolean valid, String otherwise) throws IOException {
    if (!valid) {
      throw new IOException(otherwise);
    }
  }

  /** An entry's bytes. The read that reaches the last of them fails if the checksum is wrong. */
  public static InputStream read(ZipFile zip, ZipEntry entry) throws IOException {
    return new CheckedInputStream(zip.getInputStream(entry), new CRC32()) {
      private long left = entry.getSize();

      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
      }

      @Override
      public int read(byte[] bytes, int start, int most) throws IOException {
        int count = super.read(bytes, start, most);
        left -= Math.max(count, 0);
        if (left < 0 || (count < 0 && left > 0)) {
          throw new ZipException(Text.quoted(entry) + " does not have the length that it claims");
        }
        if (left == 0 && getChecksum().getValue() != entry.getCrc()) {
          throw new ZipException("the checksum of " + Text.quoted(entry) + " is wrong");
        }
        return count;
      }
    };
  }
}
