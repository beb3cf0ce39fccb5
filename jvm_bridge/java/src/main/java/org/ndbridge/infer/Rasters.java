package org.ndbridge.infer;

import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.IndexColorModel;
import java.awt.image.Raster;
import org.ndbridge.NDArray;

/**
 * Reads an image's stored samples as RGB or RGBA. {@code getRGB} would manage their colours, which
 * brightens a grey of 128 to 188.
 */
final class Rasters {
  private Rasters() {}

  static NDArray toPixels(BufferedImage image) {
    ColorModel model = image.getColorModel();
    if (model instanceof IndexColorModel palette) {
      return fromPalette(image.getRaster(), palette);
    }
    ColorSpace space = model.getColorSpace();
    boolean plain = space.getType() == ColorSpace.TYPE_GRAY
        || space.getType() == ColorSpace.TYPE_CMYK
        || (space.getType() == ColorSpace.TYPE_RGB
            && space != ColorSpace.getInstance(ColorSpace.CS_LINEAR_RGB));
    return plain ? fromSamples(image.getRaster(), model) : fromColours(image);
  }

  /** An index past the palette's end is black. */
  private static NDArray fromPalette(Raster raster, IndexColorModel palette) {
    int[] colours = new int[palette.getMapSize()];
    palette.getRGBs(colours);
    Samples samples =
        new Samples(raster.getWidth(), raster.getHeight(), palette.hasAlpha() ? 4 : 3);
    int[] row = new int[samples.width()];
    for (int y = 0; y < samples.height(); y++) {
      raster.getSamples(0, y, samples.width(), 1, 0, row);
      for (int x = 0; x < row.length; x++) {
        samples.setArgb(x, y, row[x] < colours.length ? colours[row[x]] : 0xFF000000);
      }
    }
    return samples.toArray();
  }

  private static NDArray fromSamples(Raster raster, ColorModel model) {
    if (model.getTransferType() == DataBuffer.TYPE_SHORT || model.getComponentSize(0) > 16) {
      throw new IllegalArgumentException(
          "signed, 32-bit and floating-point pixels have no fixed range; convert them to 8 bits");
    }
    int bands = raster.getNumBands();
    Samples samples = new Samples(raster.getWidth(), raster.getHeight(), bands);
    int[] row = new int[samples.width() * bands];
    for (int y = 0; y < samples.height(); y++) {
      raster.getPixels(0, y, samples.width(), 1, row);
      for (int band = 0; band < bands; band++) {
        scaleToBytes(row, band, bands, model.getComponentSize(band));
      }
      samples.setRow(y, row);
    }
    return samples.toPixels(model.getNumColorComponents(), model.isAlphaPremultiplied());
  }

  /** For a colour space such as XYZ or linear RGB, whose samples mean nothing without it. */
  private static NDArray fromColours(BufferedImage image) {
    int bands = image.getColorModel().hasAlpha() ? 4 : 3;
    Samples samples = new Samples(image.getWidth(), image.getHeight(), bands);
    for (int y = 0; y < samples.height(); y++) {
      for (int x = 0; x < samples.width(); x++) {
        samples.setArgb(x, y, image.getRGB(x, y));
      }
    }
    return samples.toArray();
  }

  /** It rounds down, as Pillow does. */
  private static void scaleToBytes(int[] row, int band, int bands, int bits) {
    for (int at = band; bits != 8 && at < row.length; at += bands) {
      row[at] = bits > 8 ? row[at] >> (bits - 8) : row[at] * 255 / ((1 << bits) - 1);
    }
  }
}
