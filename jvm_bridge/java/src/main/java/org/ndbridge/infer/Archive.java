package org.ndbridge.infer;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.FileSystemException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import org.ndbridge.DType;
import org.ndbridge.internal.Native;
import org.ndbridge.internal.Text;
import org.ndbridge.internal.Zips;

/** A {@code .ndb} file. Its model loads one dtype at a time. */
final class Archive implements Source {
  /** Opens a zip that may unpack to so many bytes. */
  interface Opener {
    ZipFile open(long allowance) throws IOException;
  }

  private static final String MANIFEST = "manifest.txt";
  /** Weights barely shrink, so a model needs less than a file of other arrays. */
  private static final long UNPACKED_BYTES = 256 << 20;

  private static final long LONGEST_TEXT = 64 << 20;

  private final ZipFile zip;
  private final String name;
  private final Set<String> checked = new HashSet<>();
  /** Kept, since it is all that refusing an absent dtype takes. */
  private final byte[] manifest;

  private Archive(ZipFile zip, String name) throws IOException {
    this.zip = zip;
    this.name = name;
    try (InputStream stream = Zips.read(zip, entry(MANIFEST))) {
      manifest = stream.readAllBytes();
    }
  }

  /**
   * A file of two dtypes is read from a private copy, since {@code cp} could overwrite it before
   * the second is needed. One of a single dtype is never read again.
   */
  static Archive open(Path file, String name) throws IOException {
    Archive original = open(allowance -> Zips.open(file, allowance), name);
    if (original == null || !original.holdsTwoDtypes()
        || file.getFileSystem() != FileSystems.getDefault()) { // which Zips has copied
      return original;
    }
    Archive copy;
    try (InputStream stream = Files.newInputStream(file)) {
      copy = open(allowance -> Zips.open(stream, allowance), name);
    } catch (IOException noRoom) {
      // The model still serves. Should the file change, its checksums refuse the second dtype.
      return original;
    }
    original.close();
    return copy;
  }

  /** Null for a file that is no zip, or one without a manifest. */
  static Archive open(Opener opener, String name) throws IOException {
    ZipFile zip;
    try {
      zip = opener.open(UNPACKED_BYTES);
    } catch (ZipException notAZip) {
      return null;
    } catch (FileSystemException alreadyNamed) {
      throw alreadyNamed;
    } catch (IOException failure) {
      throw refusal(name, failure);
    }
    if (zip.getEntry(MANIFEST) == null) {
      zip.close();
      return null;
    }
    try {
      return new Archive(zip, name);
    } catch (IOException failure) {
      zip.close();
      throw refusal(name, failure);
    }
  }

  @Override
  public void supply(long model, DType dtype) throws IOException {
    try {
      for (String next = Source.wanted(model); !next.isEmpty(); next = Source.wanted(model)) {
        try (Bytes bytes = read(next)) {
          Native.modelSupply(model, bytes.address(), bytes.size());
        }
      }
      checkUnread();
    } catch (IOException failure) {
      throw refusal(name, failure);
    }
  }

  @Override
  public void close() throws IOException {
    zip.close();
  }

  private boolean holdsTwoDtypes() throws IOException {
    try (Bytes text = Bytes.of(manifest)) {
      return Native.manifestCountDtypes(text.address(), text.size()) > 1;
    }
  }

  private Bytes read(String path) throws IOException {
    if (path.equals(MANIFEST)) {
      return Bytes.of(manifest);
    }
    ZipEntry entry = entry(path);
    try (InputStream stream = Zips.read(zip, entry)) {
      return Bytes.read(stream, entry.getSize());
    }
  }

  /** One that is about to be read. */
  private ZipEntry entry(String path) throws IOException {
    ZipEntry entry = zip.getEntry(path);
    if (entry == null) {
      throw new IOException("it is not a whole .ndb model: it has no " + Text.quoted(path));
    }
    if (entry.getSize() > LONGEST_TEXT && !path.endsWith(".npy")) {
      throw new IOException(Text.quoted(path) + " has " + entry.getSize()
          + " bytes, and the limit is " + LONGEST_TEXT);
    }
    checked.add(path);
    return entry;
  }

  /** Damage to the other dtype's entries must not wait for the first call that needs them. */
  private void checkUnread() throws IOException {
    for (ZipEntry entry : Collections.list(zip.entries())) {
      if (checked.add(entry.getName())) {
        try (InputStream stream = Zips.read(zip, entry)) {
          stream.transferTo(OutputStream.nullOutputStream());
        }
      }
    }
  }

  private static IOException refusal(String name, IOException cause) {
    return new IOException("cannot load " + name + ": " + cause.getMessage(), cause);
  }
}
