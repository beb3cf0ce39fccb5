package org.ndbridge.infer;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.awt.Transparency;
import java.awt.color.ColorSpace;
import java.awt.image.BufferedImage;
import java.awt.image.ColorModel;
import java.awt.image.ComponentColorModel;
import java.awt.image.DataBuffer;
import java.awt.image.IndexColorModel;
import java.awt.image.WritableRaster;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.ndbridge.Checks;
import org.ndbridge.NDArray;

class BufferedImageTest extends Checks {
  @ParameterizedTest
  @ValueSource(
      ints = {BufferedImage.TYPE_INT_RGB, BufferedImage.TYPE_INT_ARGB,
          BufferedImage.TYPE_INT_ARGB_PRE, BufferedImage.TYPE_INT_BGR, BufferedImage.TYPE_3BYTE_BGR,
          BufferedImage.TYPE_4BYTE_ABGR, BufferedImage.TYPE_4BYTE_ABGR_PRE,
          BufferedImage.TYPE_BYTE_BINARY, BufferedImage.TYPE_BYTE_INDEXED})
  void aPartOfAColourImageGivesItsColours(int type) {
    BufferedImage whole = new BufferedImage(19, 9, type);
    whole.setRGB(
        0, 0, 19, 9, new Random(0).ints(19 * 9).map(rgb -> rgb | 0xFF << 24).toArray(), 0, 19);
    NDArray pixels = Images.read(whole.getSubimage(3, 2, 13, 5));
    assertArrayEquals(new long[] {5, 13, 3}, pixels.shape());
    for (int y = 0; y < 5; y++) {
      for (int x = 0; x < 13; x++) {
        int[] rgb = pixels.at(y, x).toIntArray();
        assertEquals(whole.getRGB(x + 3, y + 2) & 0xFFFFFF, rgb[0] << 16 | rgb[1] << 8 | rgb[2]);
      }
    }
  }

  @Test
  void greyIsNotBrightened() {
    assertValues(pixel(BufferedImage.TYPE_BYTE_GRAY, 128), 128, 128, 128);
    assertValues(pixel(BufferedImage.TYPE_USHORT_GRAY, 0x80FF), 128, 128, 128);
  }

  @Test
  void narrowSamplesAreStretched() {
    assertValues(pixel(BufferedImage.TYPE_USHORT_565_RGB, 31, 21, 0), 255, 85, 0);
    assertValues(pixel(BufferedImage.TYPE_USHORT_555_RGB, 0, 31, 16), 0, 255, 131);
  }

  @ParameterizedTest
  @ValueSource(ints = {BufferedImage.TYPE_INT_ARGB, BufferedImage.TYPE_INT_ARGB_PRE,
                   BufferedImage.TYPE_4BYTE_ABGR, BufferedImage.TYPE_4BYTE_ABGR_PRE})
  void transparentPixelsAreLaidOverWhite(int type) {
    BufferedImage image = new BufferedImage(3, 1, type);
    image.setRGB(0, 0, 3, 1, new int[] {0x000A141E, 0x333264FF, 0xFF010203}, 0, 3);
    assertValues(Images.read(image), 255, 255, 255, 214, 224, 255, 1, 2, 3);
    assertValues(Images.readWithAlpha(image).at(0, 1), 50, 100, 255, 51);
  }

  @Test
  void soAreThoseOfAPaletteAndOfGrey() {
    var palette =
        new IndexColorModel(8, 1, new int[] {0x333264FF}, 0, true, -1, DataBuffer.TYPE_BYTE);
    assertValues(pixel(palette, 0), 214, 224, 255);
    assertValues(
        pixel(components(ColorSpace.CS_GRAY, true, DataBuffer.TYPE_USHORT), 0x3200, 0x3300), 214,
        214, 214);
  }

  @Test
  void linearLightIsNotDarkened() {
    assertValues(
        pixel(components(ColorSpace.CS_LINEAR_RGB, false, DataBuffer.TYPE_BYTE), 0, 128, 255), 0,
        188, 255);
  }

  private static ColorModel components(int space, boolean alpha, int type) {
    int transparency = alpha ? Transparency.TRANSLUCENT : Transparency.OPAQUE;
    return new ComponentColorModel(ColorSpace.getInstance(space), alpha, false, transparency, type);
  }

  private static NDArray pixel(ColorModel model, int... samples) {
    WritableRaster raster = model.createCompatibleWritableRaster(1, 1);
    raster.setPixel(0, 0, samples);
    return Images.read(new BufferedImage(model, raster, false, null));
  }

  private static NDArray pixel(int type, int... samples) {
    BufferedImage image = new BufferedImage(1, 1, type);
    image.getRaster().setPixel(0, 0, samples);
    return Images.read(image);
  }
}
