import java.util.Arrays;
import org.ndbridge.Float64;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;

/** A plain number takes an array's dtype, and a primitive brings its own. */
public class Precision {
  @SuppressWarnings("try")
  public static void main(String[] args) {
    try (Scope scope = Scope.open()) {
      NDArray singles = NDArray.array(new float[] {1, 2});
      System.out.println(singles.add(0.1));
      System.out.println(Arrays.toString(singles.multiply(new Float64(0.1)).toFloat64Array()));
    }
  }
}
