package org.ndbridge.infer;

import java.awt.image.Raster;
import java.awt.image.WritableRaster;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * A JPEG file. ImageIO sees it without its metadata and only decompresses it, because it would
 * apply a colour profile, guess the colour space in its own way, and refuse CMYK.
 */
final class Jpeg {
  private static final int END = 0xD9;
  private static final int SCAN = 0xDA;
  private static final int APP0 = 0xE0;
  private static final int APP1 = 0xE1;
  private static final int APP14 = 0xEE;
  private static final int COMMENT = 0xFE;
  /** Each scan is a pass over all the pixels. */
  private static final int MOST_SCANS = 256;
  private static final String EXIF = "Exif\0\0";
  private static final String XMP = "http://ns.adobe.com/xap/1.0/\0";

  private final ByteArrayOutputStream bare = new ByteArrayOutputStream();
  private final ByteArrayOutputStream exif = new ByteArrayOutputStream();
  private String xmp;
  private boolean isJfif;
  private int adobeTransform = -1;
  /** For each component: its name, its two sampling factors in one byte, and its table. */
  private byte[] components = {};

  Jpeg(byte[] file) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(file);
    int copied = 0;
    int scans = 0;
    for (int at = 2; at + 1 < file.length;) {
      int marker = file[at + 1] & 0xFF;
      if (file[at] != (byte) 0xFF || !startsSegment(marker)) {
        at++;
        continue;
      }
      if (marker == END) {
        bare.write(file, copied, at + 2 - copied);
        return;
      }
      if (at + 4 > file.length || bytes.getChar(at + 2) > file.length - at - 2) {
        break;
      }
      if (marker == SCAN && ++scans > MOST_SCANS) {
        throw new IOException("it has more scans than the limit of " + MOST_SCANS);
      }
      int end = at + 2 + Math.max(bytes.getChar(at + 2), 2);
      note(marker, Arrays.copyOfRange(file, at + 4, end));
      if (marker >= APP0 && marker <= COMMENT) {
        bare.write(file, copied, at - copied);
        copied = end;
      }
      at = end;
    }
    // ImageIO would fill the rest with grey.
    throw new IOException("the file is cut short");
  }

  Decoders.Decoded decode() throws IOException {
    Samples samples = samples();
    if (samples.bands() == 4) { // its inks are stored inverted
      for (int at = 0; at < samples.bytes().length; at++) {
        samples.bytes()[at] ^= -1;
      }
    }
    return new Decoders.Decoded(
        samples.toPixels(samples.bands(), false), Orientation.of(exif.toByteArray(), xmp));
  }

  /** Grey, RGB or four others, as libjpeg gives them. */
  Samples samples() throws IOException {
    Raster raster = Readers.with(bare.toByteArray(), reader -> {
      Samples.checkedArea(reader.getWidth(0), reader.getHeight(0));
      return reader.readRaster(0, null);
    });
    int bands = raster.getNumBands();
    if (bands == 2 || bands > 4) {
      throw new IOException("it has " + bands + " colour components");
    }
    for (int band = 0; band < bands; band++) {
      if (hasHalfTheRowsOnly(band)) {
        interpolateRows((WritableRaster) raster, band);
      }
    }
    return untransformed(raster);
  }

  /** Not an escaped byte, a restart, the start of the image, or padding. */
  private static boolean startsSegment(int marker) {
    return marker >= 0xC0 && marker != 0xFF && (marker < 0xD0 || marker >= END);
  }

  private void note(int marker, byte[] segment) {
    String text = new String(segment, StandardCharsets.ISO_8859_1);
    if (marker == APP0 && text.startsWith("JFIF\0")) {
      isJfif = true;
    } else if (marker == APP1 && text.startsWith(EXIF)) {
      exif.write(segment, EXIF.length(), segment.length - EXIF.length());
    } else if (marker == APP1 && text.startsWith(XMP)) {
      xmp = text;
    } else if (marker == APP14 && text.startsWith("Adobe") && segment.length >= 12) {
      adobeTransform = segment[11] & 0xFF;
    } else if (marker < 0xD0 && marker != 0xC4 && marker != 0xCC && segment.length > 6) {
      components = Arrays.copyOfRange(segment, 6, segment.length);
    }
  }

  /** Whether the first three components are YCbCr, by libjpeg's rules. */
  private boolean isLumaAndChroma(int bands) {
    if (bands != 3) {
      return bands == 4 && adobeTransform > 0;
    }
    boolean namedRgb = components[0] == 'R' && components[3] == 'G' && components[6] == 'B';
    return isJfif || (adobeTransform >= 0 ? adobeTransform != 0 : !namedRgb);
  }

  private Samples untransformed(Raster raster) {
    int bands = raster.getNumBands();
    Samples samples = new Samples(raster.getWidth(), raster.getHeight(), bands);
    boolean transformed = isLumaAndChroma(bands);
    int[] row = new int[samples.width() * bands];
    for (int y = 0; y < samples.height(); y++) {
      raster.getPixels(0, y, samples.width(), 1, row);
      for (int at = 0; transformed && at < row.length; at += bands) {
        undoTransform(row, at);
        // Of four components, the first three were inverted before the transform.
        for (int band = 0; bands == 4 && band < 3; band++) {
          row[at + band] ^= 255;
        }
      }
      samples.setRow(y, row);
    }
    return samples;
  }

  /** YCbCr to RGB, with JFIF's coefficients in libjpeg's 16-bit fixed point. */
  private static void undoTransform(int[] row, int at) {
    int luma = (row[at] << 16) + (1 << 15);
    int blue = row[at + 1] - 128;
    int red = row[at + 2] - 128;
    row[at] = toByte(luma + 91881 * red);
    row[at + 1] = toByte(luma - 22554 * blue - 46802 * red);
    row[at + 2] = toByte(luma + 116130 * blue);
  }

  private static int toByte(int fixed) {
    return Math.max(0, Math.min(255, fixed >> 16));
  }

  /** As in 4:4:0, which comes of turning a camera's 4:2:2 without recompressing it. */
  private boolean hasHalfTheRowsOnly(int band) {
    int across = 0;
    int down = 0;
    for (int at = 1; at < components.length; at += 3) {
      across = Math.max(across, components[at] >> 4);
      down = Math.max(down, components[at] & 15);
    }
    int own = components[3 * band + 1];
    return own >> 4 == across && 2 * (own & 15) == down;
  }

  /** Pillow's libjpeg interpolates such rows. The one in most JDKs repeats them, as shows here. */
  private static void interpolateRows(WritableRaster raster, int band) {
    int width = raster.getWidth();
    int height = raster.getHeight();
    int[][] stored = new int[(height + 1) / 2][];
    for (int y = 0; y < height; y++) {
      int[] row = raster.getSamples(0, y, width, 1, band, (int[]) null);
      if (y % 2 == 1 && !Arrays.equals(row, stored[y / 2])) {
        return;
      }
      stored[y / 2] = row;
    }
    int[] row = new int[width];
    for (int y = 0; y < height; y++) {
      int[] near = stored[y / 2];
      int[] far =
          stored[y % 2 == 0 ? Math.max(y / 2 - 1, 0) : Math.min(y / 2 + 1, stored.length - 1)];
      for (int x = 0; x < width; x++) {
        row[x] = (3 * near[x] + far[x] + 1 + y % 2) >> 2;
      }
      raster.setSamples(0, y, width, 1, band, row);
    }
  }
}
