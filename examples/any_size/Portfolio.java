import java.io.IOException;
import java.util.List;
import org.ndbridge.Generator;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;
import org.ndbridge.infer.Predictor;

/** Runs the file that portfolio.py saves, on the same three books. */
public class Portfolio {
  @SuppressWarnings("try")
  public static void main(String[] args) throws IOException {
    try (Predictor risk = Predictor.load("portfolio.ndb"); Scope scope = Scope.open()) {
      NDArray low = NDArray.array(new double[] {-50, 80, 0.1, 0.1});
      NDArray high = NDArray.array(new double[] {100, 120, 2, 0.5});
      for (long[] size : new long[][] {{1, 1, 100}, {5, 40, 250}, {30, 5000, 500}}) {
        long names = size[0];
        long count = size[1];
        Generator random = new Generator(count);
        List<NDArray> found =
            risk.predict(random.uniform(90, 110, names), random.uniform(low, high, count, 4),
                random.integers(0, names, count), random.normal(0, 0.02, size[2], names));
        System.out.print(count + " trades:");
        for (int at = 0; at < found.size(); at++) {
          String name = risk.outputs().get(at).name();
          System.out.print(" " + name + " " + found.get(at).sum().getDouble());
        }
        System.out.println();
      }
    }
  }
}
