import java.io.IOException;
import java.util.List;
import org.ndbridge.Generator;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;
import org.ndbridge.infer.Predictor;

/** Runs the file that implied_volatility.py saves, on the same quotes. */
public class ImpliedVolatility {
  @SuppressWarnings("try")
  public static void main(String[] args) throws IOException {
    try (Predictor solver = Predictor.load("implied_volatility.ndb"); Scope scope = Scope.open()) {
      for (long count : new long[] {1, 20, 10_000}) {
        Generator random = new Generator(count);
        NDArray strike = random.uniform(0.9, 1.2, count);
        List<NDArray> found = solver.predict(random.uniform(0.11, 0.2, count), strike);
        double volatility = found.get(0).mean().getDouble();
        double slope = found.get(1).mean().getDouble();
        System.out.println(count + " calls: volatility " + volatility + " slope " + slope);
      }
    }
  }
}
