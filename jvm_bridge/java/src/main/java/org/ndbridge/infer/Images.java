package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;

/**
 * Decodes images into the pixels that ndbridge for Python sees: upright uint8 RGB, of shape
 * (height, width, 3).
 *
 * <p>A file is known by its contents: JPEG, PNG, GIF, BMP, TIFF, or whatever an ImageIO plug-in on
 * the class path reads. Its EXIF orientation is applied. Colour profiles and alpha are ignored, and
 * 16-bit samples are scaled.
 */
public final class Images {
  private Images() {}

  /** The pixels of a file. */
  public static NDArray read(Path file) throws IOException {
    if (Files.size(file) > Integer.MAX_VALUE - 8) {
      throw new IOException("'" + file + "' is too large to be read as an image");
    }
    return decode(Files.readAllBytes(file), "'" + file + "'");
  }

  /** The pixels of a file's bytes. */
  public static NDArray read(byte[] file) throws IOException {
    return decode(file, "the data");
  }

  /**
   * The pixels as they are stored, in an image of any type. Prefer the file where there is one:
   * {@code ImageIO.read} applies a JPEG's colour profile and drops its orientation.
   */
  public static NDArray read(BufferedImage image) {
    return Rasters.toRgb(image).toArray();
  }

  /** A new array, from any kind of image. */
  static NDArray readAny(Object image) throws IOException {
    if (image instanceof Path file) {
      return read(file);
    } else if (image instanceof byte[] bytes) {
      return read(bytes);
    } else if (image instanceof BufferedImage decoded) {
      return read(decoded);
    } else if (image instanceof NDArray pixels) {
      return pixels.reshape(pixels.shape());
    }
    throw new IllegalArgumentException("an image is a Path, a byte[], a BufferedImage or an "
        + "NDArray, not " + (image == null ? null : image.getClass().getName()));
  }

  private static NDArray decode(byte[] file, String name) throws IOException {
    try (Scope scope = Scope.open()) {
      Decoders.Decoded decoded = Decoders.decode(file, name);
      return scope.keep(upright(decoded.pixels().toArray(), decoded.orientation()));
    }
  }

  private static NDArray upright(NDArray stored, int orientation) {
    return switch (orientation) {
      case 2 -> stored.flip(1);
      case 3 -> stored.flip(0).flip(1);
      case 4 -> stored.flip(0);
      case 5 -> stored.swapAxes(0, 1);
      case 6 -> stored.swapAxes(0, 1).flip(1);
      case 7 -> stored.swapAxes(0, 1).flip(0).flip(1);
      case 8 -> stored.swapAxes(0, 1).flip(0);
      default -> stored;
    };
  }
}
