package org.ndbridge.infer;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.LongBuffer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.ndbridge.DType;
import org.ndbridge.Device;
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
  private final Resource resource;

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
    inputs = readPorts(inputCount, numbers, texts);
    outputs = readPorts(outputCount, numbers, texts);
    labels = Stream.generate(texts::next).limit(labelCount).toList();
    resource = Resource.of(this, "model", handle, Native::modelRelease, Long.MAX_VALUE);
  }

  /** Its own, unless these inputs need float64. */
  DType dtypeFor(NDArray... arrays) {
    try (Handles given = new Handles(arrays)) {
      return DType.values()[holding(model -> Native.modelDtypeFor(model, given.all()))];
    }
  }

  void checkClassifier() {
    holding(model -> {
      Native.modelCheckClassifier(model);
      return null;
    });
  }

  List<NDArray> run(NDArray... arrays) {
    try (Handles given = new Handles(arrays)) {
      return call(model -> Native.modelRun(model, given.all(), outputs.size()));
    }
  }

  List<NDArray> runImage(NDArray pixels) {
    try (Handles given = new Handles(pixels)) {
      return call(model -> Native.modelRunImage(model, given.get(0), outputs.size()));
    }
  }

  /** Turns pixels into one sample. */
  NDArray preprocess(NDArray pixels) {
    try (Handles given = new Handles(pixels)) {
      return call(model -> new long[] {Native.modelPreprocess(model, given.get(0))}).get(0);
    }
  }

  /** The indices and the probabilities, each of shape (samples, topK or fewer). */
  List<NDArray> classify(NDArray batch, int topK) {
    try (Handles given = new Handles(batch)) {
      return call(model -> Native.modelClassify(model, given.get(0), topK));
    }
  }

  /** A row for each object: its class, its score and the four sides of its box. */
  NDArray detect(NDArray image, boolean prepared, double threshold) {
    try (Handles given = new Handles(image)) {
      return call(
          model -> new long[] {Native.modelDetect(model, given.get(0), prepared, threshold)})
          .get(0);
    }
  }

  String label(int index) {
    return labels.isEmpty() ? Integer.toString(index) : labels.get(index);
  }

  void close() {
    resource.close();
  }

  private List<NDArray> call(LongFunction<long[]> body) {
    return Handles.adoptAll(holding(body));
  }

  private <T> T holding(LongFunction<T> body) {
    long model = resource.acquire();
    Reference.reachabilityFence(this);
    try {
      return body.apply(model);
    } finally {
      resource.release();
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
