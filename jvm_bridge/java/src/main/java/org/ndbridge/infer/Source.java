package org.ndbridge.infer;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import org.ndbridge.DType;
import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Native;
import org.ndbridge.internal.Zips;

/** Where a model's entries come from. It stays open, so that the other dtype can load later. */
interface Source extends Closeable {
  String MANIFEST = "manifest.txt";

  /** Supplies a native model with every entry that it wants. A null dtype is the model's own. */
  void supply(long model, DType dtype) throws IOException;

  static Source open(String model, Map<String, String> options) throws IOException {
    return options.isEmpty() ? open(Path.of(model), model) : imported(model, options);
  }

  static Source open(Path model) throws IOException {
    return open(model, model.toString());
  }

  static Source open(InputStream stream) throws IOException {
    try {
      ZipFile zip = Zips.open(stream);
      if (zip.getEntry(MANIFEST) != null) {
        return new Archive(zip, "the stream");
      }
      zip.close();
    } catch (ZipException notAZip) {
      // The message below covers both.
    }
    throw new IOException("the stream is not a .ndb model, or is cut short. " + remedy("MODEL"));
  }

  private static Source open(Path path, String name) throws IOException {
    boolean namedAsOurs = name.endsWith(".ndb");
    if (Files.isRegularFile(path)) {
      try {
        ZipFile zip = Zips.open(path);
        if (zip.getEntry(MANIFEST) != null) {
          return new Archive(zip, "'" + name + "'");
        }
        zip.close();
      } catch (ZipException notAZip) {
        if (namedAsOurs) {
          throw new IOException(
              "'" + name + "' is not a .ndb model, or is cut short. " + remedy("MODEL"), notAZip);
        }
      }
    } else if (namedAsOurs && Files.notExists(path)) {
      throw new NoSuchFileException(name);
    }
    return imported(name, Map.of());
  }

  private static Source imported(String model, Map<String, String> options) throws IOException {
    Interop.ModelImporter importer = Interop.getModelImporter();
    if (importer == null) {
      String cause = options.isEmpty() ? "'" + model + "' is not a .ndb file. "
                                       : "the options " + options.keySet() + " need Python. ";
      throw new IOException(cause + remedy(model));
    }
    return new Imported(importer.open(model, Map.copyOf(options)));
  }

  private static String remedy(String model) {
    return "Plain Java loads .ndb files as they are: make one with `ndbridge export " + model
        + " model.ndb`, or start this program with the `ndbridge-java` launcher, under which load "
        + "takes every model that Python does";
  }

  /** The name of the entry that the model wants next, or empty. */
  private static String wanted(long model) {
    return Native.text(Native.modelWanted(model));
  }

  /** A {@code .ndb} file. */
  record Archive(ZipFile zip, String name) implements Source {
    @Override
    public void supply(long model, DType dtype) throws IOException {
      for (String next = wanted(model); !next.isEmpty(); next = wanted(model)) {
        ZipEntry entry = zip.getEntry(next);
        if (entry == null) {
          throw new IOException(name + " is not a whole .ndb model: it has no '" + next + "'");
        }
        try (InputStream stream = Zips.read(zip, entry);
            Bytes bytes = Bytes.read(stream, entry.getSize())) {
          Native.modelSupply(model, bytes.address(), bytes.size());
        } catch (IOException failure) {
          throw new IOException(name + " is damaged: " + failure.getMessage(), failure);
        }
      }
    }

    @Override
    public void close() throws IOException {
      zip.close();
    }
  }

  /** Any other model, through Python's importers. */
  record Imported(Interop.ImportedModel imported) implements Source {
    @Override
    public void supply(long model, DType dtype) throws IOException {
      try (Interop.ModelEntries entries = imported.export(dtype)) {
        for (String next = wanted(model); !next.isEmpty(); next = wanted(model)) {
          if (next.endsWith(".npy")) {
            try (NDArray array = entries.array(next); Handles held = new Handles(array)) {
              Native.modelSupplyArray(model, held.get(0));
            }
          } else {
            try (Bytes bytes = Bytes.of(entries.bytes(next))) {
              Native.modelSupply(model, bytes.address(), bytes.size());
            }
          }
        }
      }
    }

    @Override
    public void close() throws IOException {
      imported.close();
    }
  }
}
