package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.awt.image.DirectColorModel;
import java.awt.image.Raster;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.ndbridge.NDArray;

/** A BMP file. ImageIO heeds its mask for alpha where that does not apply, and not in 16 bits. */
final class Bmp {
  // Where the header has them.
  private static final int FILE_BYTES = 2;
  private static final int HEADER_BYTES = 14;
  private static final int COMPRESSION = 30;
  private static final int ALPHA_MASK = 66;

  private static final int SHORTEST_HEADER_WITH_ALPHA = 56;
  private static final int BIT_FIELDS = 3;

  private Bmp() {}

  static NDArray decode(byte[] file) throws IOException {
    // Viewers ignore the length that the file states, and ImageIO refuses a wrong one.
    ByteBuffer header = ByteBuffer.wrap(file.clone()).order(ByteOrder.LITTLE_ENDIAN);
    header.putInt(FILE_BYTES, file.length);
    BufferedImage image = Readers.with(header.array(), Readers::first);
    if (!(image.getColorModel() instanceof DirectColorModel given)) {
      return Rasters.toPixels(image);
    }
    var model = new DirectColorModel(given.getPixelSize(), given.getRedMask(), given.getGreenMask(),
        given.getBlueMask(), alphaMask(header));
    var raster = Raster.createWritableRaster(
        model.createCompatibleSampleModel(image.getWidth(), image.getHeight()),
        image.getRaster().getDataBuffer(), null);
    NDArray pixels = Rasters.toPixels(new BufferedImage(model, raster, false, null));
    // Many writers leave alpha at zero throughout, so viewers then ignore it.
    boolean unused = model.hasAlpha() && !pixels.sliceAxis(2, 3, 4, 1).any().toBooleanScalar();
    return unused ? pixels.sliceAxis(2, 0, 3, 1) : pixels;
  }

  private static int alphaMask(ByteBuffer file) {
    boolean applies = file.getInt(HEADER_BYTES) >= SHORTEST_HEADER_WITH_ALPHA
        && file.getInt(COMPRESSION) == BIT_FIELDS;
    return applies ? file.getInt(ALPHA_MASK) : 0;
  }
}
