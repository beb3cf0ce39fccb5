package org.ndbridge.infer;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.zip.InflaterInputStream;

/** Finds how an image is to be turned: from its EXIF data, or failing that its XMP. */
final class Orientation {
  static final int UPRIGHT = 1;

  private static final int ABSENT = -1;
  private static final int ORIENTATION_TAG = 0x0112;
  private static final int LONG_TYPE = 4;
  private static final int MOST_TEXT_BYTES = 1 << 20;
  private static final Pattern IN_XMP = Pattern.compile("tiff:Orientation(?:=\"|>)([0-9])");

  private Orientation() {}

  /** {@code exif} has the form of a TIFF file. Either may be null. */
  static int of(byte[] exif, String xmp) {
    int found = exif == null ? ABSENT : inExif(exif);
    if (found != ABSENT) {
      return found;
    }
    Matcher mention = IN_XMP.matcher(xmp == null ? "" : xmp);
    return mention.find() ? Integer.parseInt(mention.group(1)) : UPRIGHT;
  }

  static int ofPng(byte[] file) {
    byte[] exif = null;
    // The last of each counts, and only that is inflated.
    Supplier<String> exifAsText = () -> "";
    Supplier<String> xmp = () -> "";
    for (Png.Chunk chunk : Png.chunks(file)) {
      String type = chunk.type();
      if (type.equals("eXIf")) {
        exif = Arrays.copyOfRange(file, chunk.start(), chunk.start() + chunk.length());
      } else if (type.equals("tEXt") || type.equals("zTXt") || type.equals("iTXt")) {
        String[] parts = latin1(file, chunk.start(), chunk.length()).split("\0", 2);
        if (parts.length == 2 && parts[0].equals("XML:com.adobe.xmp")) {
          xmp = () -> pngText(type, parts[1]);
        } else if (parts.length == 2 && parts[0].equals("Raw profile type exif")) {
          exifAsText = () -> pngText(type, parts[1]);
        }
      }
    }
    return of(exif != null ? exif : fromRawProfile(exifAsText.get()), xmp.get());
  }

  static int ofWebp(byte[] file) {
    byte[] exif = null;
    String xmp = null;
    ByteBuffer bytes = ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN);
    for (int at = 12; at <= file.length - 8;) {
      int length = bytes.getInt(at + 4);
      if (length < 0 || length > file.length - at - 8) {
        break;
      }
      String type = latin1(file, at, 4);
      if (type.equals("EXIF")) {
        exif = Arrays.copyOfRange(file, at + 8, at + 8 + length);
      } else if (type.equals("XMP ")) {
        xmp = latin1(file, at + 8, length);
      }
      at += 8 + length + length % 2;
    }
    return of(exif, xmp);
  }

  /** Damaged metadata is common, and does not spoil the picture. */
  private static int inExif(byte[] exif) {
    int start = latin1(exif, 0, Math.min(exif.length, 6)).equals("Exif\0\0") ? 6 : 0;
    try {
      ByteBuffer tiff = ByteBuffer.wrap(exif).slice(start, exif.length - start);
      tiff.order(tiff.get(0) == 'I' ? ByteOrder.LITTLE_ENDIAN : ByteOrder.BIG_ENDIAN);
      int directory = tiff.getInt(4);
      for (int entry = 0; entry < tiff.getChar(directory); entry++) {
        int at = directory + 2 + 12 * entry;
        if (tiff.getChar(at) == ORIENTATION_TAG) {
          return tiff.getChar(at + 2) == LONG_TYPE ? tiff.getInt(at + 8) : tiff.getChar(at + 8);
        }
      }
      return ABSENT;
    } catch (IndexOutOfBoundsException damaged) {
      return ABSENT;
    }
  }

  /** The text of a chunk, from what follows its keyword; empty if it is damaged. */
  private static String pngText(String type, String rest) {
    try {
      return switch (type) {
        case "tEXt" -> rest;
        case "zTXt" -> inflate(rest.substring(1));
        default -> {
          String text = rest.substring(2).split("\0", 3)[2];
          yield rest.charAt(0) == 0 ? text : inflate(text);
        }
      };
    } catch (IOException | IndexOutOfBoundsException damaged) {
      return "";
    }
  }

  /** ImageMagick's form: three lines of heading, then hexadecimal digits. */
  private static byte[] fromRawProfile(String text) {
    try {
      return HexFormat.of().parseHex(text.split("\n", 4)[3].replaceAll("\\s", ""));
    } catch (IllegalArgumentException | IndexOutOfBoundsException damaged) {
      return null;
    }
  }

  private static String inflate(String packed) throws IOException {
    byte[] bytes = packed.getBytes(StandardCharsets.ISO_8859_1);
    try (InputStream stream = new InflaterInputStream(new ByteArrayInputStream(bytes))) {
      return new String(stream.readNBytes(MOST_TEXT_BYTES), StandardCharsets.ISO_8859_1);
    }
  }

  private static String latin1(byte[] bytes, int start, int length) {
    return new String(bytes, start, length, StandardCharsets.ISO_8859_1);
  }
}
