package org.ndbridge.infer;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.awt.image.BufferedImage;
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

  @Test
  void alphaIsDropped() {
    assertValues(pixel(BufferedImage.TYPE_INT_ARGB, 10, 20, 30, 0), 10, 20, 30);
    assertValues(pixel(BufferedImage.TYPE_INT_ARGB_PRE, 10, 20, 51, 51), 50, 100, 255);
    assertValues(pixel(BufferedImage.TYPE_4BYTE_ABGR_PRE, 0, 0, 0, 0), 0, 0, 0);
  }

  private static NDArray pixel(int type, int... samples) {
    BufferedImage image = new BufferedImage(1, 1, type);
    image.getRaster().setPixel(0, 0, samples);
    return Images.read(image);
  }
}
