package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;
import org.ndbridge.internal.Native;
import org.ndbridge.internal.Text;

/**
 * Decodes images into the pixels that ndbridge for Python sees: upright uint8 RGB, of shape
 * (height, width, 3).
 *
 * <p>A file is known by its contents: JPEG, PNG, GIF, BMP, TIFF, or whatever an ImageIO plug-in on
 * the class path reads. Its EXIF orientation is applied, transparent pixels are laid over white,
 * 16-bit samples are scaled, and colour profiles are ignored.
 *
 * <p>A model also takes pixels as an array of uint8 or uint16, of shape (height, width) or (height,
 * width, channels), with grey or RGB and then perhaps alpha.
 */
public final class Images {
  private Images() {}

  /** The pixels of a file. */
  public static NDArray read(Path file) throws IOException {
    return overWhite(readWithAlpha(file));
  }

  /** The pixels of a file's bytes. */
  public static NDArray read(byte[] file) throws IOException {
    return overWhite(readWithAlpha(file));
  }

  /**
   * The pixels of an image of any type. Prefer the file where there is one: {@code ImageIO.read}
   * applies a JPEG's colour profile and drops its orientation.
   */
  public static NDArray read(BufferedImage image) {
    return overWhite(readWithAlpha(image));
  }

  /**
   * As {@link #read(Path)}, but an image that has alpha keeps it, as a fourth channel that is not
   * premultiplied. A model's own preprocessing then decides what becomes of it.
   */
  public static NDArray readWithAlpha(Path file) throws IOException {
    String name = Text.quoted(file);
    if (Files.isDirectory(file)) {
      throw new IOException(name + " is a folder, not an image");
    }
    if (Files.size(file) > Integer.MAX_VALUE - 8) {
      throw new IOException(name + " is too large to be read as an image");
    }
    return decode(Files.readAllBytes(file), name);
  }

  /** As {@link #readWithAlpha(Path)}, for a file's bytes. */
  public static NDArray readWithAlpha(byte[] file) throws IOException {
    return decode(file, "the data");
  }

  /** As {@link #readWithAlpha(Path)}, for an image of any type. */
  public static NDArray readWithAlpha(BufferedImage image) {
    return Rasters.toPixels(image);
  }

  /** It closes the pixels that it is given. */
  private static NDArray overWhite(NDArray pixels) {
    try (pixels; Handles held = new Handles(pixels)) {
      return Interop.adopt(
          Native.imageToRgb(held.get(0), "white".getBytes(StandardCharsets.UTF_8)));
    }
  }

  private static NDArray decode(byte[] file, String name) throws IOException {
    try (Scope scope = Scope.open()) {
      Decoders.Decoded decoded = Decoders.decode(file, name);
      return scope.keep(upright(decoded.pixels(), decoded.orientation()));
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
