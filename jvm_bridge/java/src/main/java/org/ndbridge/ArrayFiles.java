package org.ndbridge;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.zip.CRC32;
import java.util.zip.CheckedOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.ndbridge.internal.Text;
import org.ndbridge.internal.Zips;

/**
 * Saves and loads NumPy's {@code .npy} and {@code .npz} files, with the same dtype and bits.
 *
 * <p>Saving is atomic: after a failure or a crash the old file is whole. Loading goes by a file's
 * contents, and widens float16 to float32. A damaged or foreign file throws {@link IOException}.
 */
public final class ArrayFiles {
  private static final String NPY = ".npy";
  /** Equal arrays give equal files. A zip's very first date would bring in the time zone. */
  private static final LocalDateTime UNDATED = LocalDateTime.of(1980, 1, 2, 0, 0);

  /** Files of arrays are often masks and other near-empty things, which shrink a thousandfold. */
  private static final long UNPACKED_BYTES = 4L << 30;

  private ArrayFiles() {}

  /** Saves one array in a {@code .npy} file. */
  public static void save(Path file, NDArray array) throws IOException {
    requireSuffix(file, NPY, "one array");
    AtomicFiles.write(file, stream -> Npy.write(stream, array));
  }

  /** Saves named arrays in an uncompressed {@code .npz} file, in the map's order. */
  public static void save(Path file, Map<String, NDArray> arrays) throws IOException {
    requireSuffix(file, ".npz", "a map of arrays");
    AtomicFiles.write(file, stream -> {
      ZipOutputStream zip = new ZipOutputStream(stream);
      for (Map.Entry<String, NDArray> named : arrays.entrySet()) {
        zip.putNextEntry(storedEntry(named.getKey(), named.getValue()));
        Npy.write(zip, named.getValue());
      }
      zip.finish();
    });
  }

  /** The array in a {@code .npy} file, or the only one in a {@code .npz} file. */
  public static NDArray load(Path file) throws IOException {
    try (Scope scope = Scope.open()) {
      Map<String, NDArray> arrays = loadAll(file);
      if (arrays.size() != 1) {
        throw new IOException(
            Text.quoted(file) + " holds " + arrays.size() + " arrays; use loadAll");
      }
      return scope.keep(arrays.values().iterator().next());
    }
  }

  /** The arrays in a {@code .npz} file, in order. A {@code .npy} file's is named {@code arr_0}. */
  public static Map<String, NDArray> loadAll(Path file) throws IOException {
    try (Scope scope = Scope.open()) {
      Map<String, NDArray> arrays = isZip(file) ? readZip(file) : readSingle(file);
      arrays.values().forEach(scope::keep);
      return arrays;
    } catch (FileSystemException alreadyNamed) {
      throw alreadyNamed;
    } catch (IOException | IllegalArgumentException failure) {
      throw new IOException(
          "cannot load " + Text.quoted(file) + ": " + failure.getMessage(), failure);
    }
  }

  private static void requireSuffix(Path file, String suffix, String contents) {
    if (!file.toString().endsWith(suffix)) {
      throw new IllegalArgumentException(
          contents + " is saved as " + suffix + ", not as " + Text.quoted(file));
    }
  }

  /**
   * The size and checksum of an uncompressed entry precede it, so they take a pass of their own.
   */
  private static ZipEntry storedEntry(String name, NDArray array) throws IOException {
    if (name.contains("\0")) {
      throw new IllegalArgumentException("a zip cannot hold a name with a zero character");
    }
    ZipEntry entry = new ZipEntry(name + NPY);
    entry.setMethod(ZipEntry.STORED);
    entry.setTimeLocal(UNDATED);
    entry.setSize(0);
    var measure = new CheckedOutputStream(OutputStream.nullOutputStream(), new CRC32()) {
      @Override
      public void write(byte[] bytes, int start, int count) throws IOException {
        super.write(bytes, start, count);
        entry.setSize(entry.getSize() + count);
      }
    };
    Npy.write(measure, array);
    entry.setCrc(measure.getChecksum().getValue());
    return entry;
  }

  private static boolean isZip(Path file) throws IOException {
    try (InputStream stream = Files.newInputStream(file)) {
      return stream.read() == 'P' && stream.read() == 'K';
    }
  }

  private static Map<String, NDArray> readSingle(Path file) throws IOException {
    try (InputStream stream = Files.newInputStream(file)) {
      return new LinkedHashMap<>(Map.of("arr_0", Npy.read(stream, Files.size(file))));
    }
  }

  private static Map<String, NDArray> readZip(Path file) throws IOException {
    Map<String, NDArray> arrays = new LinkedHashMap<>();
    try (ZipFile zip = Zips.open(file, UNPACKED_BYTES)) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        if (entry.isDirectory()) {
          continue;
        }
        if (!entry.getName().endsWith(NPY)) {
          throw new IOException("it is a zip, but " + Text.quoted(entry) + " is not a .npy file");
        }
        String name = entry.getName().substring(0, entry.getName().length() - NPY.length());
        try (InputStream stream = Zips.read(zip, entry)) {
          arrays.put(name, Npy.read(stream, entry.getSize()));
        }
      }
    }
    return arrays;
  }
}
