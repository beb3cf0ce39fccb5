package org.ndbridge;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** A .npy or .npz file loads, or is refused with an IOException. */
public final class FuzzArrays {
  private static final Path FILE = Path.of(System.getenv("SCRATCH"), "input");

  private FuzzArrays() {}

  public static void fuzzerTestOneInput(byte[] data) throws IOException {
    Files.write(FILE, data);
    try {
      ArrayFiles.loadAll(FILE).values().forEach(NDArray::close);
    } catch (IOException refused) {
      // As it should be.
    }
  }
}
