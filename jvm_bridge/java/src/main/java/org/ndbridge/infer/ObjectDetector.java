package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.DoubleBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.ndbridge.DType;
import org.ndbridge.Device;
import org.ndbridge.NDArray;

/**
 * Gives the objects that score at least a threshold from 0 to 1, best first. One instance serves
 * any number of threads.
 *
 * <pre>{@code
 * try (ObjectDetector detector = ObjectDetector.load("detr.ndb")) {
 *   for (Detection found : detector.detectObjects(Path.of("street.jpg"), 0.9)) {
 *     System.out.println(found.label() + " " + found.box());
 *   }
 * }
 * }</pre>
 *
 * <p>A call may name a dtype that the file holds, which is loaded on first use; null stands for the
 * usual choice. Images are decoded as {@link Images} describes.
 */
public final class ObjectDetector extends LoadedModel {
  /** The least score of an object, where a call names none. */
  public static final double DEFAULT_THRESHOLD = 0.5;

  private ObjectDetector(Source source, DType dtype, Device device) throws IOException {
    super(source, dtype, device, Convolution.WINOGRAD);
    if (!primary.givesBoxes) {
      close();
      throw new IllegalArgumentException("the model does not say how its outputs describe boxes. "
          + "If it is a detector, export it with its boxes picked by the outputs option, or with "
          + "their form named by the boxes option: detr, gluoncv or multibox");
    }
  }

  /** As {@link Predictor#load(String)}. */
  public static ObjectDetector load(String model) throws IOException {
    return load(model, null);
  }

  /** As {@link Predictor#load(String, DType)}. */
  public static ObjectDetector load(String model, DType dtype) throws IOException {
    return load(model, dtype, Map.of());
  }

  /** As {@link Predictor#load(String, DType, Map)}. */
  public static ObjectDetector load(String model, DType dtype, Map<String, String> options)
      throws IOException {
    return load(model, dtype, Device.CPU, options);
  }

  /** As {@link Predictor#load(String, DType, Device)}. */
  public static ObjectDetector load(String model, DType dtype, Device device) throws IOException {
    return load(model, dtype, device, Map.of());
  }

  /** As {@link Predictor#load(String, DType, Device, Map)}. */
  public static ObjectDetector load(
      String model, DType dtype, Device device, Map<String, String> options) throws IOException {
    return new ObjectDetector(Source.open(model, options), dtype, device);
  }

  /** As {@link Predictor#load(Path)}. */
  public static ObjectDetector load(Path model) throws IOException {
    return load(model, null);
  }

  /** As {@link Predictor#load(Path, DType)}. */
  public static ObjectDetector load(Path model, DType dtype) throws IOException {
    return load(model, dtype, Device.CPU);
  }

  /** As {@link Predictor#load(Path, DType, Device)}. */
  public static ObjectDetector load(Path model, DType dtype, Device device) throws IOException {
    return new ObjectDetector(Source.open(model), dtype, device);
  }

  /** As {@link Predictor#load(InputStream)}. */
  public static ObjectDetector load(InputStream model) throws IOException {
    return load(model, null);
  }

  /** As {@link Predictor#load(InputStream, DType)}. */
  public static ObjectDetector load(InputStream model, DType dtype) throws IOException {
    return load(model, dtype, Device.CPU);
  }

  /** As {@link Predictor#load(InputStream, DType, Device)}. */
  public static ObjectDetector load(InputStream model, DType dtype, Device device)
      throws IOException {
    return new ObjectDetector(Source.open(model), dtype, device);
  }

  /** The names by class index, or an empty list if the model has none. */
  public List<String> labels() {
    return primary.labels;
  }

  /** The objects in one prepared sample, at the {@link #DEFAULT_THRESHOLD}. */
  public List<Detection> detect(NDArray sample) {
    return detect(sample, DEFAULT_THRESHOLD);
  }

  /** The objects in one prepared sample, which has no sample axis. Boxes are in its pixels. */
  public List<Detection> detect(NDArray sample, double threshold) {
    return detect(sample, threshold, null);
  }

  /** As {@link #detect(NDArray, double)}, in {@code dtype}. */
  public List<Detection> detect(NDArray sample, double threshold, DType dtype) {
    if (sample.ndim() + 1 != inputs().get(0).shape().length) {
      throw new IllegalArgumentException("one sample has shape " + inputs().get(0).sampleShape()
          + ", got " + Arrays.toString(sample.shape()) + "; give a batch to detectBatch");
    }
    try (Call call = begin()) {
      return detected(call.choose(dtype, sample), sample, true, threshold);
    }
  }

  /** As {@link #detect(NDArray, double)} for each prepared sample along the first axis. */
  public List<List<Detection>> detectBatch(NDArray samples, double threshold) {
    return detectBatch(samples, threshold, null);
  }

  /** As {@link #detectBatch(NDArray, double)}, in {@code dtype}. */
  public List<List<Detection>> detectBatch(NDArray samples, double threshold, DType dtype) {
    if (samples.ndim() == 0 || samples.ndim() != inputs().get(0).shape().length) {
      throw new IllegalArgumentException("a batch holds samples of shape "
          + inputs().get(0).sampleShape() + ", got " + Arrays.toString(samples.shape())
          + "; give one sample to detect");
    }
    try (Call call = begin()) {
      List<List<Detection>> results = new ArrayList<>();
      for (long at = 0; at < samples.shape()[0]; at++) {
        try (NDArray sample = samples.at(at)) {
          results.add(detected(call.choose(dtype, sample), sample, true, threshold));
        }
      }
      return List.copyOf(results);
    }
  }

  /**
   * The sample that {@code detectObjects} would give to the model for {@linkplain Images pixels}.
   */
  public NDArray prepareImage(NDArray pixels) {
    return prepareImage(pixels, null);
  }

  /** As {@link #prepareImage(NDArray)}, in {@code dtype}. */
  public NDArray prepareImage(NDArray pixels, DType dtype) {
    try (Call call = begin()) {
      return call.choose(dtype).preprocess(pixels);
    }
  }

  /** The objects in an image file, at the {@link #DEFAULT_THRESHOLD}. */
  public List<Detection> detectObjects(Path image) throws IOException {
    return detectObjects(image, DEFAULT_THRESHOLD);
  }

  /** The objects in an image file that score at least {@code threshold}. */
  public List<Detection> detectObjects(Path image, double threshold) throws IOException {
    return detectObjects(image, threshold, null);
  }

  /** As {@link #detectObjects(Path, double)}, in {@code dtype}. */
  public List<Detection> detectObjects(Path image, double threshold, DType dtype)
      throws IOException {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return detected(call.choose(dtype), pixels, false, threshold);
    }
  }

  /** The objects in an image file's bytes, at the {@link #DEFAULT_THRESHOLD}. */
  public List<Detection> detectObjects(byte[] image) throws IOException {
    return detectObjects(image, DEFAULT_THRESHOLD);
  }

  /** The objects in an image file's bytes that score at least {@code threshold}. */
  public List<Detection> detectObjects(byte[] image, double threshold) throws IOException {
    return detectObjects(image, threshold, null);
  }

  /** As {@link #detectObjects(byte[], double)}, in {@code dtype}. */
  public List<Detection> detectObjects(byte[] image, double threshold, DType dtype)
      throws IOException {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return detected(call.choose(dtype), pixels, false, threshold);
    }
  }

  /** The objects in an image of any type, at the {@link #DEFAULT_THRESHOLD}. */
  public List<Detection> detectObjects(BufferedImage image) {
    return detectObjects(image, DEFAULT_THRESHOLD);
  }

  /** The objects in an image of any type that score at least {@code threshold}. */
  public List<Detection> detectObjects(BufferedImage image, double threshold) {
    return detectObjects(image, threshold, null);
  }

  /** As {@link #detectObjects(BufferedImage, double)}, in {@code dtype}. */
  public List<Detection> detectObjects(BufferedImage image, double threshold, DType dtype) {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return detected(call.choose(dtype), pixels, false, threshold);
    }
  }

  /** The objects in {@linkplain Images pixels}, at the {@link #DEFAULT_THRESHOLD}. */
  public List<Detection> detectObjects(NDArray image) {
    return detectObjects(image, DEFAULT_THRESHOLD);
  }

  /** The objects in {@linkplain Images pixels} that score at least {@code threshold}. */
  public List<Detection> detectObjects(NDArray image, double threshold) {
    return detectObjects(image, threshold, null);
  }

  /** As {@link #detectObjects(NDArray, double)}, in {@code dtype}. */
  public List<Detection> detectObjects(NDArray image, double threshold, DType dtype) {
    try (Call call = begin()) {
      return detected(call.choose(dtype), image, false, threshold);
    }
  }

  /**
   * As {@code detectObjects} for each, to the bit. The images may be of any kinds that it takes.
   */
  public List<List<Detection>> detectObjectsBatch(List<?> images, double threshold)
      throws IOException {
    return detectObjectsBatch(images, threshold, null);
  }

  /** As {@link #detectObjectsBatch(List, double)}, in {@code dtype}. */
  public List<List<Detection>> detectObjectsBatch(List<?> images, double threshold, DType dtype)
      throws IOException {
    try (Call call = begin()) {
      if (!(threshold >= 0 && threshold <= 1)) { // here, so that no image is blamed
        throw new IllegalArgumentException("threshold must be from 0 to 1");
      }
      ImageBatch batch = new ImageBatch(images);
      List<List<Detection>> results = new ArrayList<>();
      for (int at = 0; at < batch.size(); at++) {
        NativeModel loaded = call.choose(dtype);
        results.add(batch.with(at, pixels -> detected(loaded, pixels, false, threshold)));
      }
      return List.copyOf(results);
    }
  }

  private static List<Detection> detected(
      NativeModel loaded, NDArray image, boolean prepared, double threshold) {
    try (NDArray table = loaded.detect(image, prepared, threshold)) {
      DoubleBuffer rows = DoubleBuffer.wrap(table.toFloat64Array());
      List<Detection> found = new ArrayList<>();
      while (rows.hasRemaining()) {
        int index = (int) rows.get();
        double score = rows.get();
        Box box = new Box(rows.get(), rows.get(), rows.get(), rows.get());
        found.add(new Detection(loaded.label(index), score, box, index));
      }
      return List.copyOf(found);
    }
  }
}
