import java.io.IOException;
import java.util.Arrays;
import java.util.Locale;
import org.ndbridge.DType;
import org.ndbridge.NDArray;
import org.ndbridge.infer.Predictor;

/** Takes a model, a dtype and a number of rows of three sines, and prints each output on a line. */
public final class RunRows {
  private RunRows() {}

  public static void main(String[] arguments) throws IOException {
    DType dtype = DType.valueOf(arguments[1].toUpperCase(Locale.ROOT));
    int rows = Integer.parseInt(arguments[2]);
    double[] sines = new double[3 * rows];
    Arrays.setAll(sines, at -> Math.sin(at + rows));
    try (Predictor model = Predictor.load(arguments[0], dtype)) {
      for (NDArray output : model.predict(NDArray.array(sines, rows, 3).asType(dtype))) {
        System.out.println(Arrays.toString(output.toFloat64Array()));
      }
    }
  }
}
