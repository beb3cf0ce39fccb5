import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.ndbridge.ArrayFiles;
import org.ndbridge.NDArray;
import org.ndbridge.infer.Detection;
import org.ndbridge.infer.Prediction;

/** The base of the programs that the `evaluate` fixture writes. */
abstract class Evaluator {
  private final Map<String, NDArray> results = new LinkedHashMap<>();
  private Map<String, NDArray> inputs;
  private int round;

  abstract void evaluate() throws Exception;

  void run(int rounds) throws Exception {
    inputs = ArrayFiles.loadAll(Path.of("inputs.npz"));
    for (round = 0; round < rounds; round++) {
      evaluate();
    }
    ArrayFiles.save(Path.of("results.npz"), results);
  }

  NDArray get(String name) {
    return inputs.get(round + "." + name);
  }

  void record(Callable<Object> expression) {
    Object result;
    try {
      result = expression.call();
    } catch (Exception failure) {
      result = failure;
    }
    if (result instanceof NDArray array) {
      results.put("array" + results.size(), array.copy());
    } else {
      byte[] text = result.toString().getBytes(StandardCharsets.UTF_8);
      results.put("text" + results.size(), NDArray.array(text));
    }
  }

  /** A row of index, score and sides for each. */
  static NDArray boxes(List<Detection> detections) {
    return NDArray.array(detections.stream()
            .map(each
                -> new double[] {each.index(), each.score(), each.box().left(), each.box().top(),
                    each.box().right(), each.box().bottom()})
            .toArray(double[][] ::new));
  }

  /** A row of index and probability for each. */
  static NDArray table(List<Prediction> predictions) {
    return NDArray.array(predictions.stream()
            .map(each -> new double[] {each.index(), each.probability()})
            .toArray(double[][] ::new));
  }
}
