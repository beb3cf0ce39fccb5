package org.ndbridge.infer;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import org.ndbridge.DType;
import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Native;

/** An image's row-major samples of one byte each, while it is being decoded. */
record Samples(int width, int height, int bands, byte[] bytes) {
  Samples(int width, int height, int bands) {
    this(width, height, bands, new byte[bands * checkedArea(width, height)]);
  }

  static int checkedArea(int width, int height) {
    Native.imageCheckSize(height, width);
    return width * height;
  }

  void setRow(int y, int[] row) {
    for (int at = 0, start = y * width * bands; at < width * bands; at++) {
      bytes[start + at] = (byte) row[at];
    }
  }

  /** For three bands, or for four with alpha. */
  void setArgb(int x, int y, int argb) {
    int at = bands * (y * width + x);
    bytes[at] = (byte) (argb >> 16);
    bytes[at + 1] = (byte) (argb >> 8);
    bytes[at + 2] = (byte) argb;
    if (bands == 4) {
      bytes[at + 3] = (byte) (argb >> 24);
    }
  }

  NDArray toArray() {
    return NDArray.fromBytes(ByteBuffer.wrap(bytes), DType.UINT8, height, width, bands);
  }

  /** RGB or RGBA, from 1, 3 or 4 colours: grey, RGB or CMYK. A band after those is alpha. */
  NDArray toPixels(int colours, boolean premultiplied) {
    String space = colours == 1 ? "grey" : colours == 3 ? "RGB" : "CMYK";
    try (NDArray stored = toArray(); Handles held = new Handles(stored)) {
      return Interop.adopt(Native.imageFromSamples(
          held.get(0), space.getBytes(StandardCharsets.UTF_8), premultiplied));
    }
  }
}
