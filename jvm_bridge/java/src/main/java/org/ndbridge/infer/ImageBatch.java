package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Text;

/** Images of any kinds. A failure has the image's position, and its path if it has one. */
final class ImageBatch {
  interface Work<T> {
    T run() throws IOException;
  }

  private final List<?> images;

  ImageBatch(List<?> images) {
    this.images = new ArrayList<>(images);
  }

  int size() {
    return images.size();
  }

  /** The result of {@code work} for one image's pixels, which are closed afterwards. */
  <T> T with(int position, Function<NDArray, T> work) throws IOException {
    return naming(position, () -> {
      try (NDArray pixels = pixelsOf(images.get(position))) {
        return work.apply(pixels);
      }
    });
  }

  /** For work that concerns one image. */
  <T> T naming(int position, Work<T> work) throws IOException {
    Object image = images.get(position);
    String place = "images[" + position + "]";
    try {
      return work.run();
    } catch (NoSuchFileException absent) {
      throw new NoSuchFileException(absent.getFile(), null, place + " does not exist");
    } catch (AccessDeniedException denied) {
      throw new AccessDeniedException(denied.getFile(), null, place + " may not be read");
    } catch (IOException failure) {
      throw new IOException(named(place, image, failure), failure);
    } catch (IllegalArgumentException failure) {
      throw new IllegalArgumentException(named(place, image, failure), failure);
    } catch (IllegalStateException failure) {
      throw new IllegalStateException(named(place, image, failure), failure);
    }
  }

  private static String named(String place, Object image, Exception failure) {
    String reason = Text.printable(String.valueOf(failure.getMessage()));
    String path = image instanceof Path ? Text.quoted(image) : "";
    return place + ": " + (reason.contains(path) ? reason : path + ": " + reason);
  }

  private static NDArray pixelsOf(Object image) throws IOException {
    if (image instanceof Path file) {
      return Images.readWithAlpha(file);
    } else if (image instanceof byte[] bytes) {
      return Images.readWithAlpha(bytes);
    } else if (image instanceof BufferedImage decoded) {
      return Images.readWithAlpha(decoded);
    } else if (image instanceof NDArray pixels) {
      return pixels.reshape(pixels.shape());
    }
    throw new IllegalArgumentException("an image is a Path, a byte[], a BufferedImage or an "
        + "NDArray, not " + (image == null ? null : image.getClass().getName()));
  }
}
