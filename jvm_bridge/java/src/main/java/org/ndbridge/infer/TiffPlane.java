package org.ndbridge.infer;

import java.awt.Rectangle;
import java.awt.image.BufferedImage;
import java.awt.image.DataBufferByte;
import java.io.IOException;
import java.util.Arrays;
import javax.imageio.ImageReadParam;
import javax.imageio.ImageReader;

/** Decompresses one of the engine's grey TIFFs, and refuses the damage that ImageIO passes over. */
final class TiffPlane {
  /** Any byte would do. One that is rare in pictures saves second readings. */
  private static final byte BLANK = (byte) 0xE5;

  private TiffPlane() {}

  static byte[] read(ImageReader reader) throws IOException {
    reader.addIIOReadWarningListener((source, warning) -> {
      if (!warning.contains("should begin with EOL")) { // which it also says of a fax's padding
        throw new IllegalArgumentException(warning);
      }
    });
    boolean isFax = reader.getRawImageType(0).getBitsPerBand(0) == 1;
    return isFax ? bytesOf(reader.read(0)) : wholeStrips(reader);
  }

  /** ImageIO leaves the rest of a short strip as it was, so its last byte follows the blank. */
  private static byte[] wholeStrips(ImageReader reader) throws IOException {
    int width = reader.getWidth(0);
    int height = reader.getHeight(0);
    int stripRows = reader.getTileHeight(0);
    byte[] plane = rows(reader, 0, height, BLANK);
    for (int top = 0, count; top < height; top += count) {
      count = Math.min(stripRows, height - top);
      if (plane[(top + count) * width - 1] == BLANK
          && rows(reader, top, count, (byte) ~BLANK)[count * width - 1] != BLANK) {
        throw new IOException("a strip or tile has too few samples");
      }
    }
    return plane;
  }

  private static byte[] rows(ImageReader reader, int top, int count, byte blank)
      throws IOException {
    BufferedImage image = reader.getRawImageType(0).createBufferedImage(reader.getWidth(0), count);
    Arrays.fill(bytesOf(image), blank);
    ImageReadParam into = reader.getDefaultReadParam();
    into.setSourceRegion(new Rectangle(0, top, image.getWidth(), count));
    into.setDestination(image);
    return bytesOf(reader.read(0, into));
  }

  private static byte[] bytesOf(BufferedImage image) {
    return ((DataBufferByte) image.getRaster().getDataBuffer()).getData();
  }
}
