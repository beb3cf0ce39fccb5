package org.ndbridge.infer;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.ndbridge.DType;
import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Native;

/** A TIFF file. The engine interprets it, as it does for Python, and ImageIO only decompresses. */
final class Tiff {
  private Tiff() {}

  static Decoders.Decoded decode(byte[] contents) throws IOException {
    try (Bytes file = Bytes.of(contents)) {
      long[] facts = Native.tiffNumbers(file.address(), file.size());
      List<NDArray> parts =
          Handles.adoptAll(Native.tiffSplit(file.address(), file.size(), (int) facts[0]));
      NDArray[] unpacked = new NDArray[parts.size()];
      try {
        for (int at = 0; at < unpacked.length; at++) {
          unpacked[at] = unpack(parts.get(at).toByteArray());
        }
      } catch (IOException | RuntimeException failure) {
        String compression = Native.text(Native.tiffCompression(file.address(), file.size()));
        throw new IOException(
            "its " + compression + " data cannot be unpacked: " + Decoders.reason(failure));
      }
      try (Handles held = new Handles(unpacked)) {
        NDArray pixels = Interop.adopt(Native.tiffJoin(file.address(), file.size(), held.all()));
        return new Decoders.Decoded(pixels, (int) facts[1]);
      }
    }
  }

  private static NDArray unpack(byte[] part) throws IOException {
    if (part[0] != 'I') {
      return new Jpeg(part).samples().toArray();
    }
    return NDArray.fromBytes(ByteBuffer.wrap(Readers.with(part, TiffPlane::read)), DType.UINT8);
  }
}
