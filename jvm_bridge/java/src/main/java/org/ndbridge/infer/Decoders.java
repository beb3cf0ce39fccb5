package org.ndbridge.infer;

import java.io.IOException;
import java.util.Arrays;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Native;
import org.ndbridge.internal.Text;

/** Decodes a file of any format, or refuses it by name. The caller's scope owns every array. */
final class Decoders {
  /** RGB or RGBA as it is stored, and the EXIF orientation that is still to be applied. */
  record Decoded(NDArray pixels, int orientation) {
    Decoded(NDArray pixels) {
      this(pixels, Orientation.UPRIGHT);
    }
  }

  /** {@code NDB_IMAGE_START_BYTES}. */
  private static final int START_BYTES = 4096;

  private static final String REMEDY = "convert it to an 8-bit PNG or JPEG";

  private Decoders() {}

  static Decoded decode(byte[] file, String name) throws IOException {
    String format =
        Native.text(Native.imageFormat(Arrays.copyOf(file, Math.min(file.length, START_BYTES))));
    try {
      return switch (format) {
        case "JPEG" -> new Jpeg(file).decode();
        case "PNG" -> new Decoded(Png.decode(file), Orientation.ofPng(file));
        case "GIF" -> new Decoded(Gif.decode(file));
        case "BMP" -> new Decoded(Bmp.decode(file));
        case "TIFF" -> Tiff.decode(file);
        case "WebP" -> new Decoded(asImageIoHasIt(file), Orientation.ofWebp(file));
        default -> new Decoded(asImageIoHasIt(file));
      };
    } catch (Readers.NoReader none) {
      if (format.isEmpty()) {
        throw new IOException(name + " is not an image in a known format: JPEG, PNG, GIF, BMP, "
            + "TIFF, or one that an ImageIO plug-in adds");
      }
      throw new IOException(name + " cannot be decoded: ImageIO has no reader that accepts it. Its "
          + "format is " + format + "; " + REMEDY + ", or add an ImageIO plug-in");
    } catch (IOException | RuntimeException failure) {
      String advice = format.isEmpty()
          ? "If it is sound, "
          : "Its format is " + format + "; if other programs open it, ";
      throw new IOException(
          name + " cannot be decoded: " + reason(failure) + ". " + advice + REMEDY, failure);
    } catch (OutOfMemoryError full) {
      throw new IOException(name + " has more pixels than Java's heap can hold; see -Xmx", full);
    }
  }

  /** The readers throw many kinds for a damaged file. */
  static String reason(Exception failure) {
    Throwable cause = failure.getCause() == null ? failure : failure.getCause();
    return cause.getMessage() == null
        ? "it is damaged or cut short"
        : Text.printable(cause.getMessage()).replaceFirst("[.!]$", "");
  }

  private static NDArray asImageIoHasIt(byte[] file) throws IOException {
    return Rasters.toPixels(Readers.with(file, Readers::first));
  }
}
