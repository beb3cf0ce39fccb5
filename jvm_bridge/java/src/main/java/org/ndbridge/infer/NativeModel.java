package org.ndbridge.infer;

import java.io.IOException;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.ndbridge.DType;
import org.ndbridge.Device;
import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.infer.LoadedModel.Convolution;
import org.ndbridge.internal.Native;
import org.ndbridge.internal.Resource;

/** A model loaded in one dtype. Python loads the same entries into the same native code. */
final class NativeModel {
  final DType dtype;
  final List<DataDesc> inputs;
  final List<DataDesc> outputs;
  final List<String> labels;
  final boolean givesBoxes;
  final boolean takesFloats;
  private final boolean hasOneImageSize;
  private final long handle;
  private final Resource resource;
  private volatile long[] imageShape;

  /** A null dtype is the model's own. */
  static NativeModel load(Source source, DType dtype, Device device, Convolution convolution)
      throws IOException {
    long handle = Native.modelBegin(dtype == null ? Native.NO_DTYPE : dtype.ordinal());
    LongBuffer numbers;
    List<String> texts;
    try {
      Native.modelSetDevice(handle, device.number());
      if (convolution == Convolution.WINOGRAD) {
        Native.modelAllowWinograd(handle);
      }
      source.supply(handle, dtype);
      numbers = LongBuffer.wrap(Native.modelNumbers(handle));
      texts = List.of(Native.text(Native.modelTexts(handle)).split("\0", -1));
    } catch (Throwable failure) {
      Native.modelRelease(handle);
      throw failure;
    }
    return new NativeModel(handle, numbers, texts.iterator());
  }

  private NativeModel(long handle, LongBuffer numbers, Iterator<String> texts) {
    dtype = DType.values()[(int) numbers.get()];
    long inputCount = numbers.get();
    long outputCount = numbers.get();
    long labelCount = numbers.get();
    givesBoxes = !texts.next().isEmpty();
    hasOneImageSize = texts.next().matches("(.* )?(crop|canvas)=.*");
    inputs = readPorts(inputCount, numbers, texts);
    outputs = readPorts(outputCount, numbers, texts);
    takesFloats = inputs.stream().anyMatch(input -> input.dtype().isFloat());
    labels = Stream.generate(texts::next).limit(labelCount).toList();
    this.handle = handle;
    resource = Resource.of(this, "model", handle, Native::modelRelease, Long.MAX_VALUE);
  }

  /** Its own, unless these inputs need float64. */
  DType dtypeFor(NDArray... arrays) {
    boolean mayWiden = false;
    for (int at = 0; dtype != DType.FLOAT64 && at < arrays.length; at++) {
      mayWiden |= arrays[at].dtype() != DType.FLOAT32;
    }
    return mayWiden ? DType.values()[holding(Native::modelDtypeFor, arrays)] : dtype;
  }

  void checkClassifier() {
    holding((model, none) -> {
      Native.modelCheckClassifier(model);
      return null;
    });
  }

  List<NDArray> run(NDArray... arrays) {
    return call((model, given) -> Native.modelRun(model, given, outputs.size()), arrays);
  }

  /**
   * Replaces the inputs' rows, which fit them, by the outputs'. The caller's {@code Call} keeps the
   * model open.
   */
  void runRows(DType floats, Object[] rows, long[] firstShape) {
    int length = inputs.isEmpty() ? 0 : Array.getLength(rows[0]);
    rows[0] = Native.modelRunRows(handle, floats.ordinal(), rows, rows[0], length, firstShape);
    Reference.reachabilityFence(this);
  }

  List<NDArray> runImage(NDArray pixels) {
    return call((model, given) -> Native.modelRunImage(model, given[0], outputs.size()), pixels);
  }

  /** Turns pixels into one sample. */
  NDArray preprocess(NDArray pixels) {
    return Interop.adopt(
        holding((model, given) -> Native.modelPreprocess(model, given[0]), pixels));
  }

  /** That of a batch of one prepared image, or null if images have no one size. */
  long[] imageShape() {
    if (imageShape == null && hasOneImageSize) {
      try (NDArray pixel = NDArray.zeros(DType.UINT8, 1, 1); NDArray sample = preprocess(pixel)) {
        imageShape = LongStream.concat(LongStream.of(1), LongStream.of(sample.shape())).toArray();
      }
    }
    return imageShape;
  }

  /** Each sample's best classes, of which there are {@code topK} or fewer. */
  List<List<Prediction>> classify(NDArray batch, int topK) {
    long samples = batch.ndim() == 0 ? 0 : batch.size(0);
    double[] pairs = holding((model, given) -> Native.modelClassify(model, given[0], topK), batch);
    List<List<Prediction>> all = new ArrayList<>();
    int length = samples == 0 ? 0 : (int) (pairs.length / samples);
    for (int start = 0; start < pairs.length; start += length) {
      all.add(predictions(pairs, start, length));
    }
    return List.copyOf(all);
  }

  /** The row holds exactly one sample. The caller's {@code Call} keeps the model open. */
  List<Prediction> classifyRow(DType floats, Object row, long[] shape, int topK) {
    double[] pairs =
        Native.modelClassifyRow(handle, floats.ordinal(), row, Array.getLength(row), shape, topK);
    Reference.reachabilityFence(this);
    return predictions(pairs, 0, pairs.length);
  }

  private List<Prediction> predictions(double[] pairs, int start, int length) {
    Prediction[] best = new Prediction[length / 2];
    for (int place = 0; place < best.length; place++) {
      int index = (int) pairs[start + 2 * place];
      best[place] = new Prediction(label(index), pairs[start + 2 * place + 1], index);
    }
    return List.of(best);
  }

  /** A row for each object: its class, its score and the four sides of its box. */
  NDArray detect(NDArray image, boolean prepared, double threshold) {
    return Interop.adopt(
        holding((model, given) -> Native.modelDetect(model, given[0], prepared, threshold), image));
  }

  String label(int index) {
    return labels.isEmpty() ? Integer.toString(index) : labels.get(index);
  }

  void close() {
    resource.close();
  }

  private List<NDArray> call(BiFunction<Long, long[], long[]> body, NDArray... arrays) {
    return Handles.adoptAll(holding(body, arrays));
  }

  /** Gives {@code body} the handles of the model and of the arrays, and keeps them all open. */
  private <T> T holding(BiFunction<Long, long[], T> body, NDArray... arrays) {
    try (Handles given = new Handles(arrays)) {
      long model = resource.acquire();
      Reference.reachabilityFence(this);
      try {
        return body.apply(model, given.all());
      } finally {
        resource.release();
      }
    }
  }

  private static List<DataDesc> readPorts(long count, LongBuffer numbers, Iterator<String> texts) {
    List<DataDesc> ports = new ArrayList<>();
    while (ports.size() < count) {
      DType dtype = DType.values()[(int) numbers.get()];
      long[] shape = new long[(int) numbers.get()];
      numbers.get(shape);
      ports.add(new DataDesc(texts.next(), shape, dtype, texts.next()));
    }
    return List.copyOf(ports);
  }
}
