package org.ndbridge.infer;

import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.IndexColorModel;
import java.awt.image.Raster;

/**
 * Reads an image's stored samples. {@code getRGB} would manage their colours, which brightens a
 * grey of 128 to 188.
 */
final class Rasters {
  private Rasters() {}

  static Rgb toRgb(BufferedImage image) {
    ColorModel model = image.getColorModel();
    if (model instanceof IndexColorModel palette) {
      int[] colours = new int[palette.getMapSize()];
      palette.getRGBs(colours);
      return fromPalette(image.getRaster(), colours);
    }
    int space = model.getColorSpace().getType();
    boolean plain = space == ColorSpace.TYPE_GRAY || space == ColorSpace.TYPE_RGB
        || space == ColorSpace.TYPE_CMYK;
    return plain ? fromSamples(image.getRaster(), model) : fromColours(image);
  }

  /** An index past the palette's end is black. */
  static Rgb fromPalette(Raster raster, int[] colours) {
    Rgb rgb = new Rgb(raster.getWidth(), raster.getHeight());
    int[] row = new int[rgb.width()];
    for (int y = 0; y < rgb.height(); y++) {
      raster.getSamples(0, y, rgb.width(), 1, 0, row);
      for (int x = 0; x < row.length; x++) {
        rgb.set(x, y, row[x] < colours.length ? colours[row[x]] : 0);
      }
    }
    return rgb;
  }

  private static Rgb fromSamples(Raster raster, ColorModel model) {
    requireFixedRange(model);
    Rgb rgb = new Rgb(raster.getWidth(), raster.getHeight());
    int bands = raster.getNumBands();
    int colours = model.getNumColorComponents();
    int[] row = new int[rgb.width() * bands];
    for (int y = 0; y < rgb.height(); y++) {
      raster.getPixels(0, y, rgb.width(), 1, row);
      for (int band = 0; band < model.getNumComponents(); band++) {
        scaleToBytes(row, band, bands, model.getComponentSize(band));
      }
      for (int x = 0, at = 0; x < rgb.width(); x++, at += bands) {
        if (model.isAlphaPremultiplied()) {
          divideByAlpha(row, at, colours);
        }
        switch (colours) {
          case 1 -> rgb.set(x, y, row[at], row[at], row[at]);
          case 3 -> rgb.set(x, y, row[at], row[at + 1], row[at + 2]);
          default -> rgb.setInks(x, y, row[at], row[at + 1], row[at + 2], row[at + 3]);
        }
      }
    }
    return rgb;
  }

  /** For a colour space such as Lab, whose samples mean nothing without it. */
  private static Rgb fromColours(BufferedImage image) {
    Rgb rgb = new Rgb(image.getWidth(), image.getHeight());
    for (int y = 0; y < rgb.height(); y++) {
      for (int x = 0; x < rgb.width(); x++) {
        rgb.set(x, y, image.getRGB(x, y));
      }
    }
    return rgb;
  }

  private static void requireFixedRange(ColorModel model) {
    int type = model.getTransferType();
    if (type == DataBuffer.TYPE_SHORT || model.getComponentSize(0) > 16) {
      throw new IllegalArgumentException(
          "signed, 32-bit and floating-point pixels have no fixed range; convert them to 8 bits");
    }
  }

  // The next two round down, as Pillow does.

  private static void scaleToBytes(int[] row, int band, int bands, int bits) {
    for (int at = band; bits != 8 && at < row.length; at += bands) {
      row[at] = bits > 8 ? row[at] >> (bits - 8) : row[at] * 255 / ((1 << bits) - 1);
    }
  }

  private static void divideByAlpha(int[] row, int first, int colours) {
    int alpha = row[first + colours];
    for (int at = first; at < first + colours; at++) {
      row[at] = alpha == 0 ? 0 : Math.min(255, row[at] * 255 / alpha);
    }
  }
}
