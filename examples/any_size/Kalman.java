import java.io.IOException;
import java.util.List;
import org.ndbridge.Generator;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;
import org.ndbridge.infer.Predictor;

/** Runs the file that kalman.py saves, on the same three series. */
public class Kalman {
  @SuppressWarnings("try")
  public static void main(String[] args) throws IOException {
    try (Predictor filter = Predictor.load("kalman.ndb"); Scope scope = Scope.open()) {
      for (long count : new long[] {1, 300, 100_000}) {
        NDArray readings = new Generator(count).normal(0.1, 1, count).cumulativeSum();
        readings.set("5::7", Double.NaN);
        List<NDArray> found = filter.predict(readings);
        double level = found.get(0).getDouble(-1, 0);
        double likelihood = found.get(1).getDouble();
        System.out.println(count + " readings: level " + level + " likelihood " + likelihood);
      }
    }
  }
}
