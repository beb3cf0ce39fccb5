package org.ndbridge.infer;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.ndbridge.DType;
import org.ndbridge.Device;
import org.ndbridge.NDArray;
import org.ndbridge.internal.Text;

/**
 * Runs a model on arrays. One instance serves any number of threads.
 *
 * <pre>{@code
 * try (Predictor predictor = Predictor.load("f.ndb")) {
 *   double[][] outputs = predictor.predict(new double[][] {{1, 2, 3}});
 * }
 * }</pre>
 *
 * <p>Doubles given to a file that holds only float32 are refused, unless it was loaded with {@link
 * DType#FLOAT32}. An integer is never rounded: one that float32 cannot hold counts as a double.
 */
public final class Predictor extends LoadedModel {
  private Predictor(Source source, DType dtype, Device device) throws IOException {
    super(source, dtype, device, Convolution.DIRECT);
  }

  /**
   * Loads a {@code .ndb} file, or under the {@code ndbridge-java} launcher any model that Python
   * can. It runs in the wider of its own float dtype and its inputs'.
   */
  public static Predictor load(String model) throws IOException {
    return load(model, null);
  }

  /** As {@link #load(String)}, but it runs in {@code dtype}, unless that is null. */
  public static Predictor load(String model, DType dtype) throws IOException {
    return load(model, dtype, Map.of());
  }

  /**
   * As {@link #load(String, DType)}, with settings for Python's importers by their Python names,
   * such as {@code preprocess} or {@code epoch}. They need the launcher.
   */
  public static Predictor load(String model, DType dtype, Map<String, String> options)
      throws IOException {
    return load(model, dtype, Device.CPU, options);
  }

  /**
   * As {@link #load(String, DType)}, but it runs on {@code device}. Inputs are copied there.
   */
  public static Predictor load(String model, DType dtype, Device device) throws IOException {
    return load(model, dtype, device, Map.of());
  }

  /** As {@link #load(String, DType, Map)}, but it runs on {@code device}. */
  public static Predictor load(
      String model, DType dtype, Device device, Map<String, String> options) throws IOException {
    return new Predictor(Source.open(model, options), dtype, device);
  }

  /** As {@link #load(String)}. */
  public static Predictor load(Path model) throws IOException {
    return load(model, null);
  }

  /** As {@link #load(String, DType)}. */
  public static Predictor load(Path model, DType dtype) throws IOException {
    return load(model, dtype, Device.CPU);
  }

  /** As {@link #load(Path, DType)}, but it runs on {@code device}. */
  public static Predictor load(Path model, DType dtype, Device device) throws IOException {
    return new Predictor(Source.open(model), dtype, device);
  }

  /** Loads the bytes of a {@code .ndb} file, such as a resource. The stream is left open. */
  public static Predictor load(InputStream model) throws IOException {
    return load(model, null);
  }

  /** As {@link #load(InputStream)}, but it runs in {@code dtype}, unless that is null. */
  public static Predictor load(InputStream model, DType dtype) throws IOException {
    return load(model, dtype, Device.CPU);
  }

  /** As {@link #load(InputStream, DType)}, but it runs on {@code device}. */
  public static Predictor load(InputStream model, DType dtype, Device device) throws IOException {
    return new Predictor(Source.open(model), dtype, device);
  }

  /** The outputs, which the caller owns, for inputs in the order of {@link #inputs}. */
  public List<NDArray> predict(NDArray... inputs) {
    try (Call call = begin()) {
      return run(call, inputs);
    }
  }

  /** As {@link #predict(NDArray...)}. */
  public List<NDArray> predict(List<NDArray> inputs) {
    try (Call call = begin()) {
      return run(call, inputs.toArray(NDArray[] ::new));
    }
  }

  /** As {@link #predict(NDArray...)}, with the inputs by name. */
  public List<NDArray> predict(Map<String, NDArray> inputs) {
    try (Call call = begin()) {
      if (!inputs.keySet().equals(Set.copyOf(inputNames()))) {
        throw wrongInputs(inputs.keySet());
      }
      return run(call, inputNames().stream().map(inputs::get).toArray(NDArray[] ::new));
    }
  }

  /**
   * One flat row-major row per output, from one per input. A row's length settles the one length of
   * its input that may vary, such as the number of samples. An input with more needs an NDArray,
   * unless the row is one prepared image.
   */
  public double[][] predict(double[][] inputs) {
    return predictFlat(inputs, new double[outputs().size()][], DType.FLOAT64);
  }

  /** As {@link #predict(double[][])}. It refuses to round a float64 output. */
  public float[][] predict(float[][] inputs) {
    return predictFlat(inputs, new float[outputs().size()][], DType.FLOAT32);
  }

  /**
   * The outputs for an image file, such as its embedding, as for a batch of one. The caller owns
   * them. The image is decoded as {@link Images} describes, and prepared as the model says.
   */
  public List<NDArray> predictImage(Path image) throws IOException {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return call.choose(null).runImage(pixels);
    }
  }

  /** As {@link #predictImage(Path)}, for the bytes of an image file. */
  public List<NDArray> predictImage(byte[] image) throws IOException {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return call.choose(null).runImage(pixels);
    }
  }

  /** As {@link #predictImage(Path)}, for an image of any type. */
  public List<NDArray> predictImage(BufferedImage image) {
    try (Call call = begin(); NDArray pixels = Images.readWithAlpha(image)) {
      return call.choose(null).runImage(pixels);
    }
  }

  /** As {@link #predictImage(Path)}, for an array of {@linkplain Images pixels}. */
  public List<NDArray> predictImage(NDArray image) {
    try (Call call = begin()) {
      return call.choose(null).runImage(image);
    }
  }

  private List<NDArray> run(Call call, NDArray[] inputs) {
    requireCount(inputs.length);
    return call.choose(null, inputs).run(inputs);
  }

  private <Row> Row[] predictFlat(Row[] rows, Row[] results, DType dtype) {
    try (Call call = begin()) {
      requireCount(rows.length);
      FlatRows.run(call.chooseForRows(dtype), rows, results, dtype);
      return results;
    }
  }

  private void requireCount(int count) {
    if (count != inputs().size()) {
      throw wrongInputs(count + " by position");
    }
  }

  private IllegalArgumentException wrongInputs(Object given) {
    return new IllegalArgumentException(
        Text.printable("the model takes the inputs " + inputNames() + "; got " + given));
  }

  private List<String> inputNames() {
    return inputs().stream().map(DataDesc::name).toList();
  }
}
