import java.io.IOException;
import java.nio.file.Path;
import java.util.Locale;
import org.ndbridge.infer.Classifier;
import org.ndbridge.infer.Prediction;

/**
 * Names what is in some images, with no Python.
 *
 * <pre>
 * ndbridge export microsoft/resnet-50 resnet50.ndb
 * jar=$(ndbridge-java --print-jar)
 * java -cp "$jar" examples/java/ClassifyImages.java resnet50.ndb examples/cat.png
 * </pre>
 */
public class ClassifyImages {
  public static void main(String[] args) throws IOException {
    try (Classifier classifier = Classifier.load(args[0])) {
      for (int at = 1; at < args.length; at++) {
        System.out.println(args[at]);
        for (Prediction each : classifier.classifyImage(Path.of(args[at]), 3)) {
          // A label is the file's own text, which must not control the terminal.
          String label = each.label().replaceAll("\\p{C}", "?");
          System.out.printf(Locale.ROOT, "%6.1f%%  %s%n", 100 * each.probability(), label);
        }
      }
    }
  }
}
