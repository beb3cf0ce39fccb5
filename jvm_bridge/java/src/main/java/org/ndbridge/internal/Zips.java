package org.ndbridge.internal;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.ZipFile;

/** Opens a zip from anywhere, though {@link ZipFile} takes only a local file. */
public final class Zips {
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
}
