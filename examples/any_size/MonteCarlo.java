import java.io.IOException;
import java.util.List;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;
import org.ndbridge.infer.Predictor;

/** Runs the file that monte_carlo.py saves, with the same seeds and numbers of paths. */
public class MonteCarlo {
  @SuppressWarnings("try")
  public static void main(String[] args) throws IOException {
    try (Predictor call = Predictor.load("monte_carlo.ndb"); Scope scope = Scope.open()) {
      for (long[] run : new long[][] {{1, 10}, {2, 1000}, {3, 50_000}}) {
        List<NDArray> found = call.predict(NDArray.scalar(run[0]), NDArray.scalar(run[1]));
        double price = found.get(0).getDouble();
        System.out.println(
            run[1] + " paths: price " + price + " error " + found.get(1).getDouble());
      }
    }
  }
}
