package org.ndbridge.infer;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import org.ndbridge.DType;
import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Native;
import org.ndbridge.internal.Text;
import org.ndbridge.internal.Zips;

/** Where a model's entries come from. It stays open, so that the other dtype can load later. */
interface Source extends Closeable {
  /** Supplies a native model with every entry that it wants. A null dtype is the model's own. */
  void supply(long model, DType dtype) throws IOException;

  static Source open(String model, Map<String, String> options) throws IOException {
    return options.isEmpty() ? open(Path.of(model), model) : imported(model, options);
  }

  static Source open(Path model) throws IOException {
    return open(model, model.toString());
  }

  static Source open(InputStream stream) throws IOException {
    Source archive = Archive.open(allowance -> Zips.open(stream, allowance), "the stream");
    if (archive != null) {
      return archive;
    }
    throw new IOException("the stream is not a .ndb model, or is cut short. " + remedy("MODEL"));
  }

  private static Source open(Path path, String name) throws IOException {
    boolean namedAsOurs = name.endsWith(".ndb");
    if (Files.isRegularFile(path)) {
      Source archive = Archive.open(path, Text.quoted(name));
      if (archive != null) {
        return archive;
      }
      if (namedAsOurs) {
        throw new IOException(
            Text.quoted(name) + " is not a .ndb model, or is cut short. " + remedy("MODEL"));
      }
    } else if (namedAsOurs && Files.notExists(path)) {
      throw new NoSuchFileException(name);
    }
    return imported(name, Map.of());
  }

  private static Source imported(String model, Map<String, String> options) throws IOException {
    Interop.ModelImporter importer = Interop.getModelImporter();
    if (importer == null) {
      String cause = options.isEmpty() ? Text.quoted(model) + " is not a .ndb file. "
                                       : "the options " + options.keySet() + " need Python. ";
      throw new IOException(cause + remedy(model));
    }
    return new Imported(importer.open(model, Map.copyOf(options)));
  }

  private static String remedy(String model) {
    return "Plain Java loads .ndb files as they are: make one with `ndbridge export "
        + Text.printable(model)
        + " model.ndb`, or start this program with the `ndbridge-java` launcher, under which load "
        + "takes every model that Python does";
  }

  /** The name of the entry that the model wants next, or empty. */
  static String wanted(long model) {
    return Native.text(Native.modelWanted(model));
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
