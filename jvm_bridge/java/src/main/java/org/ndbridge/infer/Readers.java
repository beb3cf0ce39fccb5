package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.util.Iterator;
import javax.imageio.ImageIO;
import javax.imageio.ImageReader;
import javax.imageio.stream.ImageInputStream;
import javax.imageio.stream.MemoryCacheImageInputStream;

/** Finds and drives ImageIO's readers. */
final class Readers {
  /** What is done with a reader whose input is set. */
  interface Use<T> {
    T apply(ImageReader reader) throws IOException;
  }

  /** No reader accepts the file. */
  static final class NoReader extends IOException {
    private static final long serialVersionUID = 1;
  }

  private Readers() {}

  static <T> T with(byte[] file, Use<T> use) throws IOException {
    ImageReader reader = readerFor(file);
    try {
      reader.setInput(stream(file), true, true);
      return use.apply(reader);
    } finally {
      reader.dispose();
    }
  }

  /** The first picture, unless it is too large. */
  static BufferedImage first(ImageReader reader) throws IOException {
    Samples.checkedArea(reader.getWidth(0), reader.getHeight(0));
    return reader.read(0);
  }

  /** The JDK's own where there is one, so that a plug-in does not change the pixels. */
  private static ImageReader readerFor(byte[] file) throws NoReader {
    ImageReader chosen = null;
    for (Iterator<ImageReader> all = ImageIO.getImageReaders(stream(file)); all.hasNext();) {
      ImageReader reader = all.next();
      if (reader.getClass().getModule() == ImageIO.class.getModule()) {
        return reader;
      }
      chosen = chosen == null ? reader : chosen;
    }
    if (chosen == null) {
      throw new NoReader();
    }
    return chosen;
  }

  /** ImageIO's own choice of stream would write a temporary file. */
  private static ImageInputStream stream(byte[] file) {
    return new MemoryCacheImageInputStream(new ByteArrayInputStream(file));
  }
}
