package bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import org.ndbridge.infer.Predictor;

/**
 * One row through the linear models that run.py leaves in the working folder, from a Java array of
 * features to a new one of scores. It prints each dtype, contender and median time in seconds.
 */
public final class OneRow {
  private static final int FEATURES = 30;
  private static final long[] ROW = {1, FEATURES};
  private static final long[] SCORE = {1, 1};
  private static final int CALLS = 1000; // in a turn
  private static final int WARM_UPS = 200;
  private static final int TURNS = 301;
  private static final OrtEnvironment ORT = OrtEnvironment.getEnvironment();

  static volatile Object sink;

  /** The tensors are made once, over direct buffers. */
  private record Session(OrtSession session, Map<String, OnnxTensor> x, Map<String, OnnxTensor> y) {
    static Session open(String file, OnnxTensor x, OnnxTensor y) throws OrtException {
      OrtSession.SessionOptions options = new OrtSession.SessionOptions();
      options.setIntraOpNumThreads(1);
      options.setInterOpNumThreads(1);
      options.setMemoryPatternOptimization(false); // its lookup costs more than it saves here
      return new Session(ORT.createSession(file, options), Map.of("x", x), Map.of("y", y));
    }

    void runPinned() throws OrtException {
      session.run(x, y).close();
    }

    Object run() throws OrtException {
      try (OrtSession.Result result = session.run(x)) {
        return ((Object[]) result.get(0).getValue())[0];
      }
    }
  }

  private static ByteBuffer direct(int bytes) {
    return ByteBuffer.allocateDirect(bytes).order(ByteOrder.nativeOrder());
  }

  private static Map<String, Callable<Object>> contenders(double[] features) throws Exception {
    Predictor ours = Predictor.load("linear-float64.ndb");
    DoubleBuffer x = direct(FEATURES * Double.BYTES).asDoubleBuffer();
    DoubleBuffer y = direct(Double.BYTES).asDoubleBuffer();
    Session theirs = Session.open("linear-float64.onnx", OnnxTensor.createTensor(ORT, x, ROW),
        OnnxTensor.createTensor(ORT, y, SCORE));
    Map<String, Callable<Object>> ways = new LinkedHashMap<>();
    ways.put("ndbridge", () -> ours.predict(new double[][] {features})[0]);
    ways.put("pinned", () -> {
      x.put(0, features);
      theirs.runPinned();
      return new double[] {y.get(0)};
    });
    ways.put("unpinned", () -> {
      x.put(0, features);
      return theirs.run();
    });
    return ways;
  }

  private static Map<String, Callable<Object>> contenders(float[] features) throws Exception {
    Predictor ours = Predictor.load("linear-float32.ndb");
    FloatBuffer x = direct(FEATURES * Float.BYTES).asFloatBuffer();
    FloatBuffer y = direct(Float.BYTES).asFloatBuffer();
    Session theirs = Session.open("linear-float32.onnx", OnnxTensor.createTensor(ORT, x, ROW),
        OnnxTensor.createTensor(ORT, y, SCORE));
    Map<String, Callable<Object>> ways = new LinkedHashMap<>();
    ways.put("ndbridge", () -> ours.predict(new float[][] {features})[0]);
    ways.put("pinned", () -> {
      x.put(0, features);
      theirs.runPinned();
      return new float[] {y.get(0)};
    });
    ways.put("unpinned", () -> {
      x.put(0, features);
      return theirs.run();
    });
    return ways;
  }

  private static double secondsPerCall(Callable<Object> way) throws Exception {
    Object[] kept = new Object[CALLS];
    long start = System.nanoTime();
    for (int call = 0; call < CALLS; call++) {
      kept[call] = way.call();
    }
    sink = kept;
    return (System.nanoTime() - start) / 1e9 / CALLS;
  }

  private static void race(String dtype, double tolerance, Map<String, Callable<Object>> ways)
      throws Exception {
    double ours = Array.getDouble(ways.get("ndbridge").call(), 0);
    Map<String, List<Double>> times = new LinkedHashMap<>();
    for (String name : ways.keySet()) {
      if (!(Math.abs(Array.getDouble(ways.get(name).call(), 0) - ours) < tolerance)) {
        throw new AssertionError("ONNX Runtime and ndbridge disagree in " + dtype);
      }
      times.put(name, new ArrayList<>());
    }
    for (int turn = 0; turn < WARM_UPS + TURNS; turn++) {
      for (String name : ways.keySet()) {
        times.get(name).add(secondsPerCall(ways.get(name)));
      }
    }
    times.forEach((name, all) -> {
      double median = all.stream().skip(WARM_UPS).sorted().toList().get(TURNS / 2);
      System.out.printf(Locale.ROOT, "%s %s %e%n", dtype, name, median);
    });
  }

  public static void main(String[] arguments) throws Exception {
    double[] doubles = new Random(0).doubles(FEATURES).toArray();
    float[] floats = new float[FEATURES];
    for (int at = 0; at < FEATURES; at++) {
      floats[at] = (float) doubles[at];
    }
    race("float32", 1e-5, contenders(floats));
    race("float64", 1e-13, contenders(doubles));
  }
}
