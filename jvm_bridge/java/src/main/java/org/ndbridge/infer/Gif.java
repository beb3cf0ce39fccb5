package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.awt.image.IndexColorModel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import javax.imageio.ImageReader;
import javax.imageio.metadata.IIOMetadata;
import javax.imageio.metadata.IIOMetadataNode;
import org.ndbridge.NDArray;
import org.w3c.dom.Element;

/** A GIF file's first frame, in its place on the screen. Nothing shows around it. */
final class Gif {
  private Gif() {}

  static NDArray decode(byte[] file) throws IOException {
    return Readers.with(
        file, reader -> onScreen(reader, ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN)));
  }

  private static NDArray onScreen(ImageReader reader, ByteBuffer header) throws IOException {
    BufferedImage frame = Readers.first(reader);
    IIOMetadata metadata = reader.getImageMetadata(0);
    var tree = (IIOMetadataNode) metadata.getAsTree(metadata.getNativeMetadataFormatName());
    var place = (Element) tree.getElementsByTagName("ImageDescriptor").item(0);
    int left = Integer.parseInt(place.getAttribute("imageLeftPosition"));
    int top = Integer.parseInt(place.getAttribute("imageTopPosition"));
    int width = Math.max(header.getChar(6), left + frame.getWidth());
    int height = Math.max(header.getChar(8), top + frame.getHeight());
    if (width == frame.getWidth() && height == frame.getHeight()) {
      return Rasters.toPixels(frame);
    }

    Samples screen = new Samples(width, height, 4);
    var palette = (IndexColorModel) frame.getColorModel();
    // The colour beneath the alpha of 0 is the one that Pillow leaves there.
    int around = palette.getRGB(Math.max(palette.getTransparentPixel(), 0)) & 0xFFFFFF;
    for (int y = 0; y < height; y++) {
      for (int x = 0; x < width; x++) {
        boolean covered = frame.getRaster().getBounds().contains(x - left, y - top);
        screen.setArgb(x, y, covered ? frame.getRGB(x - left, y - top) : around);
      }
    }
    return screen.toArray();
  }
}
