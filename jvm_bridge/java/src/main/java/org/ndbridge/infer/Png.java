package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.awt.image.Raster;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.zip.CRC32;
import org.ndbridge.NDArray;

/** A PNG file. Its transparent colour is applied here, since ImageIO misses it in some depths. */
final class Png {
  /** {@code start} is where its data begins. */
  record Chunk(String type, int start, int length) {}

  private static final int SIGNATURE_BYTES = 8;
  private static final int DEPTH = 24;
  private static final int COLOUR_TYPE = 25;
  private static final int GREY = 0;
  private static final int RGB = 2;
  /** What the samples mean. ImageIO checks no chunk. */
  private static final Set<String> CHECKED = Set.of("IHDR", "PLTE", "tRNS");

  private Png() {}

  /** Those that are whole. */
  static List<Chunk> chunks(byte[] file) {
    List<Chunk> chunks = new ArrayList<>();
    ByteBuffer bytes = ByteBuffer.wrap(file);
    for (int at = SIGNATURE_BYTES; at + 12 <= file.length;) {
      int length = bytes.getInt(at);
      if (length < 0 || length > file.length - at - 12) {
        break;
      }
      chunks.add(
          new Chunk(new String(file, at + 4, 4, StandardCharsets.ISO_8859_1), at + 8, length));
      at += 12 + length;
    }
    return chunks;
  }

  static NDArray decode(byte[] file) throws IOException {
    List<Chunk> chunks = chunks(file);
    for (Chunk chunk : chunks) {
      if (CHECKED.contains(chunk.type()) && !isIntact(file, chunk)) {
        throw new IOException("its " + chunk.type() + " chunk has a bad checksum");
      }
    }
    Chunk key =
        chunks.stream().filter(chunk -> chunk.type().equals("tRNS")).findFirst().orElse(null);
    if (key == null || (file[COLOUR_TYPE] != GREY && file[COLOUR_TYPE] != RGB)) {
      return Rasters.toPixels(Readers.with(file, Readers::first));
    }
    int end = key.start() + key.length() + 4;
    byte[] opaque = ByteBuffer.allocate(file.length - key.length() - 12)
                        .put(file, 0, key.start() - 8)
                        .put(file, end, file.length - end)
                        .array();
    BufferedImage image = Readers.with(opaque, Readers::first);
    Samples alpha = alphaOf(
        image.getRaster(), ByteBuffer.wrap(file).slice(key.start(), key.length()), file[DEPTH]);
    return NDArray.concatenate(List.of(Rasters.toPixels(image), alpha.toArray()), 2);
  }

  private static boolean isIntact(byte[] file, Chunk chunk) {
    CRC32 checksum = new CRC32();
    checksum.update(file, chunk.start() - 4, chunk.length() + 4);
    return (int) checksum.getValue()
        == ByteBuffer.wrap(file).getInt(chunk.start() + chunk.length());
  }

  private static Samples alphaOf(Raster raster, ByteBuffer key, int depth) {
    Samples alpha = new Samples(raster.getWidth(), raster.getHeight(), 1);
    int bands = raster.getNumBands();
    int[] row = new int[alpha.width() * bands];
    for (int y = 0; y < alpha.height(); y++) {
      raster.getPixels(0, y, alpha.width(), 1, row);
      for (int at = 0; at < row.length; at++) {
        if (row[at] != (key.getChar(at % bands * 2) & ((1 << depth) - 1))) {
          alpha.bytes()[y * alpha.width() + at / bands] = (byte) 255;
        }
      }
    }
    return alpha;
  }
}
