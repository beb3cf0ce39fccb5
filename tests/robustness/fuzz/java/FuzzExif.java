package org.ndbridge.infer;

import java.io.IOException;
import java.nio.charset.StandardCharsets;

/** No metadata may spoil a picture, so the only failure allowed is that of a broken JPEG. */
public final class FuzzExif {
  private FuzzExif() {}

  public static void fuzzerTestOneInput(byte[] data) {
    Orientation.of(data, new String(data, StandardCharsets.ISO_8859_1));
    Orientation.ofPng(data);
    Orientation.ofWebp(data);
    try {
      new Jpeg(data);
    } catch (IOException refused) {
      // As it should be.
    }
  }
}
