package org.ndbridge.infer;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.util.Collections;
import java.util.Iterator;
import java.util.Locale;
import java.util.function.Supplier;
import javax.imageio.ImageReadParam;
import javax.imageio.ImageReader;
import javax.imageio.ImageTypeSpecifier;
import javax.imageio.metadata.IIOMetadata;
import javax.imageio.spi.IIORegistry;
import javax.imageio.spi.ImageReaderSpi;
import javax.imageio.stream.ImageInputStream;

/** An ImageIO plug-in, until it is closed, for the files that start with four given letters. */
final class StandInReader extends ImageReaderSpi implements AutoCloseable {
  private final String start;
  private final Supplier<BufferedImage> decode;

  StandInReader(String start, Supplier<BufferedImage> decode) {
    this.start = start;
    this.decode = decode;
    inputTypes = new Class<?>[] {ImageInputStream.class};
    IIORegistry.getDefaultInstance().registerServiceProvider(this);
  }

  @Override
  public void close() {
    IIORegistry.getDefaultInstance().deregisterServiceProvider(this);
  }

  @Override
  public boolean canDecodeInput(Object source) throws IOException {
    byte[] first = new byte[4];
    ((ImageInputStream) source).read(first);
    return new String(first, ISO_8859_1).equals(start);
  }

  @Override
  public String getDescription(Locale locale) {
    return start;
  }

  @Override
  public ImageReader createReaderInstance(Object extension) {
    return new ImageReader(this) {
      public BufferedImage read(int index, ImageReadParam param) {
        return decode.get();
      }

      public int getNumImages(boolean search) {
        return 1;
      }

      public int getWidth(int index) {
        return 1;
      }

      public int getHeight(int index) {
        return 1;
      }

      public Iterator<ImageTypeSpecifier> getImageTypes(int index) {
        return Collections.emptyIterator();
      }

      public IIOMetadata getStreamMetadata() {
        return null;
      }

      public IIOMetadata getImageMetadata(int index) {
        return null;
      }
    };
  }
}
