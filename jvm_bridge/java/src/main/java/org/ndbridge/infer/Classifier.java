package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.ndbridge.DType;
import org.ndbridge.Device;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;

/**
 * Gives the likeliest classes, best first. One instance serves any number of threads.
 *
 * <pre>{@code
 * try (Classifier classifier = Classifier.load("resnet50.ndb")) {
 *   for (Prediction best : classifier.classifyImage(Path.of("cat.png"), 5)) {
 *     System.out.println(best.label() + " " + best.probability());
 *   }
 * }
 * }</pre>
 *
 * <p>A call may name a dtype that the file holds, which is loaded on first use; null stands for the
 * usual choice. Images are decoded as {@link Images} describes.
 */
@SuppressWarnings("try")
public final class Classifier extends LoadedModel {
  /** A {@code topK} that gives every class. */
  public static final int ALL = Integer.MAX_VALUE;

  /** Images prepared at a time, so that memory does not grow with their number. */
  private static final int IMAGES_AT_ONCE = 8;

  private Classifier(Source source, DType dtype, Device device) throws IOException {
    super(source, dtype, device, Convolution.WINOGRAD);
    try {
      primary.checkClassifier();
    } catch (RuntimeException refusal) {
      close();
      throw refusal;
    }
  }

  /** As {@link Predictor#load(String)}. */
  public static Classifier load(String model) throws IOException {
    return load(model, null);
  }

  /** As {@link Predictor#load(String, DType)}. */
  public static Classifier load(String model, DType dtype) throws IOException {
    return load(model, dtype, Map.of());
  }

  /** As {@link Predictor#load(String, DType, Map)}. */
  public static Classifier load(String model, DType dtype, Map<String, String> options)
      throws IOException {
    return load(model, dtype, Device.CPU, options);
  }

  /** As {@link Predictor#load(String, DType, Device)}. */
  public static Classifier load(String model, DType dtype, Device device) throws IOException {
    return load(model, dtype, device, Map.of());
  }

  /** As {@link Predictor#load(String, DType, Device, Map)}. */
  public static Classifier load(
      String model, DType dtype, Device device, Map<String, String> options) throws IOException {
    return new Classifier(Source.open(model, options), dtype, device);
  }

  /** As {@link Predictor#load(Path)}. */
  public static Classifier load(Path model) throws IOException {
    return load(model, null);
  }

  /** As {@link Predictor#load(Path, DType)}. */
  public static Classifier load(Path model, DType dtype) throws IOException {
    return load(model, dtype, Device.CPU);
  }

  /** As {@link Predictor#load(Path, DType, Device)}. */
  public static Classifier load(Path model, DType dtype, Device device) throws IOException {
    return new Classifier(Source.open(model), dtype, device);
  }

  /** As {@link Predictor#load(InputStream)}. */
  public static Classifier load(InputStream model) throws IOException {
    return load(model, null);
  }

  /** As {@link Predictor#load(InputStream, DType)}. */
  public static Classifier load(InputStream model, DType dtype) throws IOException {
    return load(model, dtype, Device.CPU);
  }

  /** As {@link Predictor#load(InputStream, DType, Device)}. */
  public static Classifier load(InputStream model, DType dtype, Device device) throws IOException {
    return new Classifier(Source.open(model), dtype, device);
  }

  /** The names by class index, or an empty list if the model has none. */
  public List<String> labels() {
    return primary.labels;
  }

  /** Every class, for one prepared sample. */
  public List<Prediction> classify(NDArray sample) {
    return classify(sample, ALL);
  }

  /** The best classes for one prepared sample, which has no sample axis. */
  public List<Prediction> classify(NDArray sample, int topK) {
    return classify(sample, topK, null);
  }

  /** As {@link #classify(NDArray, int)}, in {@code dtype}. */
  public List<Prediction> classify(NDArray sample, int topK, DType dtype) {
    try (Call call = begin()) {
      return classifySample(call, sample, topK, dtype);
    }
  }

  /**
   * The best classes for the row-major values of one prepared sample, with up to one free length.
   */
  public List<Prediction> classify(double[] sample, int topK) {
    try (Call call = begin()) {
      return FlatRows.classify(call.chooseForRows(DType.FLOAT64), sample, DType.FLOAT64, topK);
    }
  }

  /** As {@link #classify(double[], int)}. */
  public List<Prediction> classify(float[] sample, int topK) {
    try (Call call = begin()) {
      return FlatRows.classify(call.chooseForRows(DType.FLOAT32), sample, DType.FLOAT32, topK);
    }
  }

  /** The best classes for each prepared sample along the first axis. */
  public List<List<Prediction>> classifyBatch(NDArray samples, int topK) {
    return classifyBatch(samples, topK, null);
  }

  /** As {@link #classifyBatch(NDArray, int)}, in {@code dtype}. */
  public List<List<Prediction>> classifyBatch(NDArray samples, int topK, DType dtype) {
    try (Call call = begin()) {
      return ranked(call, samples, topK, dtype);
    }
  }

  /**
   * The sample that {@code classifyImage} would give to the model for {@linkplain Images pixels}.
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

  /** Every class, for an image file. */
  public List<Prediction> classifyImage(Path image) throws IOException {
    return classifyImage(image, ALL);
  }

  /** The best classes for an image file. */
  public List<Prediction> classifyImage(Path image, int topK) throws IOException {
    return classifyImage(image, topK, null);
  }

  /** As {@link #classifyImage(Path, int)}, in {@code dtype}. */
  public List<Prediction> classifyImage(Path image, int topK, DType dtype) throws IOException {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return classifyPixels(call, pixels, topK, dtype);
    }
  }

  /** Every class, for the bytes of an image file. */
  public List<Prediction> classifyImage(byte[] image) throws IOException {
    return classifyImage(image, ALL);
  }

  /** The best classes for the bytes of an image file. */
  public List<Prediction> classifyImage(byte[] image, int topK) throws IOException {
    return classifyImage(image, topK, null);
  }

  /** As {@link #classifyImage(byte[], int)}, in {@code dtype}. */
  public List<Prediction> classifyImage(byte[] image, int topK, DType dtype) throws IOException {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return classifyPixels(call, pixels, topK, dtype);
    }
  }

  /** Every class, for an image of any type. */
  public List<Prediction> classifyImage(BufferedImage image) {
    return classifyImage(image, ALL);
  }

  /** The best classes for an image of any type. */
  public List<Prediction> classifyImage(BufferedImage image, int topK) {
    return classifyImage(image, topK, null);
  }

  /** As {@link #classifyImage(BufferedImage, int)}, in {@code dtype}. */
  public List<Prediction> classifyImage(BufferedImage image, int topK, DType dtype) {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return classifyPixels(call, pixels, topK, dtype);
    }
  }

  /** Every class, for an array of {@linkplain Images pixels}. */
  public List<Prediction> classifyImage(NDArray image) {
    return classifyImage(image, ALL);
  }

  /** The best classes for an array of {@linkplain Images pixels}. */
  public List<Prediction> classifyImage(NDArray image, int topK) {
    return classifyImage(image, topK, null);
  }

  /** As {@link #classifyImage(NDArray, int)}, in {@code dtype}. */
  public List<Prediction> classifyImage(NDArray image, int topK, DType dtype) {
    try (Call call = begin()) {
      return classifyPixels(call, image, topK, dtype);
    }
  }

  /**
   * As {@code classifyImage} for each, to the bit. The images may be of any kinds that it takes.
   */
  public List<List<Prediction>> classifyImageBatch(List<?> images, int topK) throws IOException {
    return classifyImageBatch(images, topK, null);
  }

  /** As {@link #classifyImageBatch(List, int)}, in {@code dtype}. */
  public List<List<Prediction>> classifyImageBatch(List<?> images, int topK, DType dtype)
      throws IOException {
    try (Call call = begin()) {
      if (topK < 1) { // here, so that no image is blamed
        throw new IllegalArgumentException("top_k must be at least 1, got " + topK);
      }
      ImageBatch batch = new ImageBatch(images);
      List<List<Prediction>> results = new ArrayList<>();
      for (int first = 0; first < batch.size(); first += IMAGES_AT_ONCE) {
        int end = Math.min(first + IMAGES_AT_ONCE, batch.size());
        results.addAll(classifyGroup(call, batch, first, end, topK, dtype));
      }
      return List.copyOf(results);
    }
  }

  private List<Prediction> classifySample(Call call, NDArray sample, int topK, DType dtype) {
    try (NDArray batch = sample.expandDims(0)) {
      if (!inputs().get(0).withSamples(1).accepts(batch.shape())) {
        throw new IllegalArgumentException("one sample has shape " + inputs().get(0).sampleShape()
            + ", got " + Arrays.toString(sample.shape()) + "; give a batch to classifyBatch");
      }
      return ranked(call, batch, topK, dtype).get(0);
    }
  }

  private static List<List<Prediction>> ranked(Call call, NDArray samples, int topK, DType dtype) {
    return call.choose(dtype, samples).classify(samples, topK);
  }

  private List<Prediction> classifyPixels(Call call, NDArray image, int topK, DType dtype) {
    try (NDArray sample = call.choose(dtype).preprocess(image)) {
      return classifySample(call, sample, topK, dtype);
    }
  }

  /** The images from {@code first} up to {@code end}. */
  private List<List<Prediction>> classifyGroup(
      Call call, ImageBatch images, int first, int end, int topK, DType dtype) throws IOException {
    try (Scope scope = Scope.open()) {
      NativeModel loaded = call.choose(dtype);
      List<NDArray> samples = new ArrayList<>();
      for (int at = first; at < end; at++) {
        samples.add(images.with(at, loaded::preprocess).expandDims(0));
      }
      // Preprocessing may keep each picture's shape, and the model may refuse some.
      long[] shape = samples.get(0).shape();
      if (samples.stream().allMatch(sample -> Arrays.equals(sample.shape(), shape))) {
        return images.naming(
            first, () -> ranked(call, NDArray.concatenate(samples, 0), topK, dtype));
      }
      List<List<Prediction>> results = new ArrayList<>();
      for (NDArray sample : samples) {
        results.addAll(
            images.naming(first + results.size(), () -> ranked(call, sample, topK, dtype)));
      }
      return results;
    }
  }
}
