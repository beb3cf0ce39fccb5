import java.io.IOException;
import java.nio.file.Path;
import org.ndbridge.DType;
import org.ndbridge.infer.Classifier;
import org.ndbridge.infer.Prediction;

/**
 * Classifies an image with any model that Python can load.
 *
 * <pre>
 * javac -cp "$(ndbridge-java --print-jar)" -d classes examples/bridge/ClassifyAny.java
 * ndbridge-java -cp classes ClassifyAny microsoft/resnet-50 examples/cat.png
 * </pre>
 */
public class ClassifyAny {
  public static void main(String[] arguments) throws IOException {
    try (Classifier classifier = Classifier.load(arguments[0], DType.FLOAT64)) {
      for (Prediction each : classifier.classifyImage(Path.of(arguments[1]), 5)) {
        // A label is the model's own text, which must not control the terminal.
        System.out.printf("%-24s %s%n", each.probability(), each.label().replaceAll("\\p{C}", "?"));
      }
    }
  }
}
