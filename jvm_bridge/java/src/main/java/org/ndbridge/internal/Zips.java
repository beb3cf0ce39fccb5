package org.ndbridge.internal;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** What {@link ZipFile} lacks: opening more than local files, and checking what it reads. */
public final class Zips {
  /** The most that deflate can make of one byte. */
  private static final long MOST_INFLATION = 1032;

  private Zips() {}

  public static ZipFile open(Path path) throws IOException {
    if (path.getFileSystem() == FileSystems.getDefault()) {
      return new ZipFile(path.toFile());
    }
    try (InputStream stream = Files.newInputStream(path)) {
      return open(stream);
    }
  }

  /** Goes through a private temporary file, whose name is gone when this returns. */
  public static ZipFile open(InputStream stream) throws IOException {
    Path copy = Files.createTempFile("ndbridge-", ".zip");
    try {
      try (OutputStream file = Files.newOutputStream(copy)) {
        stream.transferTo(file);
      }
      return new ZipFile(copy.toFile());
    } finally {
      Files.delete(copy);
    }
  }

  /** An entry's bytes. The read that reaches the last of them fails if the checksum is wrong. */
  public static InputStream read(ZipFile zip, ZipEntry entry) throws IOException {
    if (entry.getSize() / MOST_INFLATION > entry.getCompressedSize()) {
      throw new ZipException("'" + entry + "' claims more bytes than it can hold");
    }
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
        if (left <= 0 && getChecksum().getValue() != entry.getCrc()) {
          throw new ZipException("the checksum of '" + entry + "' is wrong");
        }
        return count;
      }
    };
  }
}
