package org.ndbridge.infer;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.junit.jupiter.api.Test;
import org.ndbridge.Checks;
import org.ndbridge.NDArray;

class PlugInTest extends Checks {
  private static final String EXIF = "MM\0*\0\0\0\b\0\1\1\22\0\3\0\0\0\1\0\6\0\0";

  @Test
  void aWebpIsTurnedUpright() throws IOException {
    BufferedImage stored = new BufferedImage(2, 1, BufferedImage.TYPE_INT_RGB);
    stored.setRGB(0, 0, 0x010203);
    try (StandInReader reader = new StandInReader("RIFF", () -> stored)) {
      assertArrayEquals(new long[] {1, 2, 3}, Images.read(webp("ICCP", "")).shape());
      NDArray turned = Images.read(webp("EXIF", EXIF));
      assertArrayEquals(new long[] {2, 1, 3}, turned.shape());
      assertValues(turned, 1, 2, 3, 0, 0, 0);
      assertValues(Images.read(webp("XMP ", "<x tiff:Orientation=\"8\"/>")), 0, 0, 0, 1, 2, 3);
    }
  }

  /** The chunk follows one of odd length, which is padded. */
  private static byte[] webp(String type, String data) {
    return ByteBuffer.allocate(30 + data.length())
        .order(ByteOrder.LITTLE_ENDIAN)
        .put(("RIFF\0\0\0\0WEBPVP8L\1\0\0\0/\0" + type).getBytes(ISO_8859_1))
        .putInt(data.length())
        .put(data.getBytes(ISO_8859_1))
        .array();
  }
}
