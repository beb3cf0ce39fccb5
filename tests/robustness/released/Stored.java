import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.ndbridge.DType;
import org.ndbridge.infer.Box;
import org.ndbridge.infer.Detection;
import org.ndbridge.infer.ModelReference;
import org.ndbridge.infer.Prediction;
import org.ndbridge.infer.Predictor;

/** Describes a file of each serialisable type. Given a model too, it writes that file first. */
public final class Stored {
  public static void main(String[] args) throws Exception {
    Path file = Path.of(args[0]);
    if (args.length > 1) {
      try (ObjectOutputStream out = new ObjectOutputStream(Files.newOutputStream(file))) {
        out.writeObject(ModelReference.of(Predictor.class, Path.of(args[1]), DType.FLOAT64));
        out.writeObject(List.of(
            new Prediction("cat", 0.25, 3), new Detection("dog", 0.5, new Box(1, 2, 3, 4), 7)));
      }
    }
    try (ObjectInputStream in = new ObjectInputStream(Files.newInputStream(file))) {
      Predictor model = (Predictor) ((ModelReference<?>) in.readObject()).get(1);
      System.out.println(Arrays.deepToString(model.predict(new double[][] {{1, 2, 3}})));
      System.out.println(in.readObject());
    }
  }
}
