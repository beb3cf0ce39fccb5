import java.io.IOException;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.Locale;
import org.ndbridge.DType;
import org.ndbridge.infer.Classifier;
import org.ndbridge.infer.Prediction;

/** Takes a model, a dtype and an image, and prints each label with its probability. */
public final class ClassifyImage {
  private ClassifyImage() {}

  public static void main(String[] arguments) throws IOException {
    var out = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    DType dtype = DType.valueOf(arguments[1].toUpperCase(Locale.ROOT));
    try (Classifier classifier = Classifier.load(arguments[0], dtype)) {
      for (Prediction each : classifier.classifyImage(Path.of(arguments[2]))) {
        out.println(each.label() + "\t" + each.probability());
      }
    }
  }
}
