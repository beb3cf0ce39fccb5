package org.ndbridge.infer;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import org.ndbridge.DType;
import org.ndbridge.Device;
import org.ndbridge.NDArray;

/** What every kind of model shares: its inputs and outputs, choosing a dtype, and closing. */
public abstract sealed class LoadedModel
    implements AutoCloseable permits Classifier, ObjectDetector, Predictor {
  /** The methods allowed. Each kind of model must choose as Python's does, or the bits differ. */
  enum Convolution { DIRECT, WINOGRAD }

  private static final int OPEN = 1;
  private static final int CALL = 2;

  /** In the dtype that was asked for at loading, or else in the model's own. */
  final NativeModel primary;

  private final Source source;
  private final Device device;
  private final Convolution convolution;
  private final boolean dtypeIsFixed;
  private final Map<DType, NativeModel> loaded = new ConcurrentHashMap<>();
  /** {@code OPEN} until closed, plus {@code CALL} for each call in progress. */
  private final AtomicInteger state = new AtomicInteger(OPEN);
  private volatile boolean shared;

  /** Takes over the source. A null dtype leaves the choice to the model and its inputs. */
  LoadedModel(Source source, DType dtype, Device device, Convolution convolution)
      throws IOException {
    this.source = source;
    this.device = device;
    this.convolution = convolution;
    dtypeIsFixed = dtype != null;
    try {
      primary = NativeModel.load(source, requireFloat(dtype), device, convolution);
    } catch (Throwable failure) {
      source.close();
      throw failure;
    }
    loaded.put(primary.dtype, primary);
  }

  /** The dtype that it runs in, unless a call needs another. */
  public DType dtype() {
    return primary.dtype;
  }

  /**
   * What the model takes, in order. Lengths that may vary may still have to agree with each other,
   * or be long enough for a window. A call that breaks such a rule is refused with the lengths.
   */
  public List<DataDesc> inputs() {
    return primary.inputs;
  }

  /** What the model gives, in order. */
  public List<DataDesc> outputs() {
    return primary.outputs;
  }

  /** Keeps the model open until it is closed itself. Every public method begins with one. */
  final class Call implements AutoCloseable {
    private Call() {}

    /** In the dtype asked for, unless that is null; or else in one that rounds no input. */
    NativeModel choose(DType asked, NDArray... inputs) {
      DType dtype = requireFloat(asked);
      if (dtype == null) {
        dtype = dtypeIsFixed ? primary.dtype : primary.dtypeFor(inputs);
      }
      return in(dtype);
    }

    /** As {@link #choose}, where every float input has the dtype {@code rows}. */
    NativeModel chooseForRows(DType rows) {
      return dtypeIsFixed || rows != DType.FLOAT64 || !primary.takesFloats ? primary : in(rows);
    }

    private NativeModel in(DType dtype) {
      NativeModel model = dtype == primary.dtype ? primary : loaded.get(dtype);
      return model != null ? model : load(dtype);
    }

    @Override
    public void close() {
      if (state.addAndGet(-CALL) == 0) {
        free();
      }
    }
  }

  Call begin() {
    Call call = new Call();
    if ((state.getAndUpdate(seen -> (seen & OPEN) == 0 ? seen : seen + CALL) & OPEN) == 0) {
      throw new IllegalStateException("the model is closed");
    }
    return call;
  }

  /** From now on no user can close it for the others. The cleaner frees it. */
  void share() {
    shared = true;
  }

  /**
   * Refuses further calls, and returns at once. Those that have begun finish, and the last of them
   * frees the model. Closing it again does nothing.
   */
  @Override
  public void close() {
    if (!shared && state.getAndUpdate(seen -> seen & ~OPEN) == OPEN) {
      free();
    }
  }

  private void free() {
    loaded.values().forEach(NativeModel::close);
    loaded.clear();
    try {
      source.close();
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private synchronized NativeModel load(DType dtype) {
    try {
      if (!loaded.containsKey(dtype)) {
        loaded.put(dtype, NativeModel.load(source, dtype, device, convolution));
      }
      return loaded.get(dtype);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  private static DType requireFloat(DType dtype) {
    if (dtype != null && !dtype.isFloat()) {
      throw new IllegalArgumentException("a model runs in float32 or float64, not " + dtype);
    }
    return dtype;
  }
}
