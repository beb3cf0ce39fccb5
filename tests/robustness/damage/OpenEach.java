import java.io.IOException;
import java.nio.file.Path;
import org.ndbridge.ArrayFiles;
import org.ndbridge.infer.Images;
import org.ndbridge.infer.Predictor;

/** Opens each file named, by its kind, and prints the seconds taken and how it was refused. */
public final class OpenEach {
  private OpenEach() {}

  public static void main(String[] names) {
    for (String name : names) {
      long start = System.nanoTime();
      String outcome = "opened";
      try {
        use(Path.of(name), name.substring(name.lastIndexOf('.')));
      } catch (IOException | IllegalArgumentException refusal) {
        outcome = refusal.getMessage();
      }
      double seconds = (System.nanoTime() - start) / 1e9;
      System.out.printf("%s\t%.3f\t%s%n", Path.of(name).getFileName(), seconds, outcome);
    }
  }

  private static void use(Path file, String suffix) throws IOException {
    switch (suffix) {
      case ".npy", ".npz" -> ArrayFiles.loadAll(file);
      case ".ndb" -> Predictor.load(file).close();
      default -> Images.read(file);
    }
  }
}
