package bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtSession;
import java.nio.LongBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.ndbridge.ArrayFiles;
import org.ndbridge.Engine;
import org.ndbridge.NDArray;
import org.ndbridge.infer.Predictor;

/**
 * Loads MiniLM and embeds each text of texts.npz, from Java arrays to Java arrays. It takes the
 * model's file and ONNX Runtime's settings, and prints the seconds and then each text's last
 * number.
 */
public final class VariedLengths {
  private record Text(long[] ids, long[] mask, long[] types) {}

  private interface Model {
    float[] embed(Text text) throws Exception;
  }

  private static Model ours(String file) throws Exception {
    Predictor predictor = Predictor.load(file);
    return text -> {
      long length = text.ids.length;
      try (NDArray ids = NDArray.array(text.ids, 1, length);
          NDArray mask = NDArray.array(text.mask, 1, length);
          NDArray types = NDArray.array(text.types, 1, length);
          NDArray hidden = predictor.predict(ids, mask, types).get(0)) {
        return hidden.toArray();
      }
    };
  }

  private static Model theirs(OrtEnvironment runtime, String file, List<String> settings)
      throws Exception {
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    options.setIntraOpNumThreads(Engine.getNumThreads());
    options.setMemoryPatternOptimization(!settings.contains("no-patterns"));
    if (settings.contains("as-optimized")) {
      options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.NO_OPT);
    } else if (settings.contains("optimize")) {
      options.setOptimizedModelFilePath("optimized.onnx");
    }
    OrtSession session = runtime.createSession(file, options);
    return text -> {
      long[] shape = {1, text.ids.length};
      try (OnnxTensor ids = OnnxTensor.createTensor(runtime, LongBuffer.wrap(text.ids), shape);
          OnnxTensor mask = OnnxTensor.createTensor(runtime, LongBuffer.wrap(text.mask), shape);
          OnnxTensor types = OnnxTensor.createTensor(runtime, LongBuffer.wrap(text.types), shape);
          OrtSession.Result result = session.run(
              Map.of("input_ids", ids, "attention_mask", mask, "token_type_ids", types))) {
        return ((OnnxTensor) result.get(0)).getFloatBuffer().array();
      }
    };
  }

  public static void main(String[] arguments) throws Exception {
    Map<String, NDArray> arrays = ArrayFiles.loadAll(Path.of("texts.npz"));
    List<Text> texts = new ArrayList<>();
    for (int at = 0; at < arrays.size() / 3; at++) {
      texts.add(new Text(arrays.get(at + ".input_ids").toLongArray(),
          arrays.get(at + ".attention_mask").toLongArray(),
          arrays.get(at + ".token_type_ids").toLongArray()));
    }
    String file = arguments[0];
    // Both native libraries are loaded before the clock starts.
    OrtEnvironment runtime = file.endsWith(".ndb") ? null : OrtEnvironment.getEnvironment();
    float[] lasts = new float[texts.size()];

    long start = System.nanoTime();
    Model model = runtime == null ? ours(file) : theirs(runtime, file, List.of(arguments));
    for (int at = 0; at < lasts.length; at++) {
      float[] hidden = model.embed(texts.get(at));
      lasts[at] = hidden[hidden.length - 1];
    }
    System.out.printf(Locale.ROOT, "%e%n", (System.nanoTime() - start) / 1e9);
    for (float last : lasts) {
      System.out.println(last);
    }
  }
}
