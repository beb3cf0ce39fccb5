import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;
import org.ndbridge.infer.Predictor;

/** Runs one model from many threads, at more sizes than it keeps programs for. */
public class ManySizes {
  private static final int THREADS = 6;
  private static final int SIZES = 300;

  private static double[] result(Predictor predictor, int size) {
    int rows = 1 + size % 7;
    int columns = 1 + size / 7;
    try (Scope scope = Scope.open()) {
      NDArray x = NDArray.linspace(-1, 2, rows * columns).reshape(rows, columns);
      return predictor.predict(x).get(0).toFloat64Array();
    }
  }

  public static void main(String[] args) throws Exception {
    Predictor alone = Predictor.load(args[0]);
    Predictor shared = Predictor.load(args[0]);
    List<double[]> expected = IntStream.range(0, SIZES).mapToObj(at -> result(alone, at)).toList();
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    List<Callable<Long>> tasks = new java.util.ArrayList<>();
    for (int thread = 0; thread < THREADS; thread++) {
      int step = thread % 2 == 0 ? 1 : 7 * thread;
      tasks.add(()
                    -> IntStream.range(0, SIZES)
                        .map(at -> at * step % SIZES)
                        .filter(at -> Arrays.equals(result(shared, at), expected.get(at)))
                        .count());
    }
    long same = 0;
    for (Future<Long> count : pool.invokeAll(tasks)) {
      same += count.get();
    }
    pool.shutdown();
    System.out.println(THREADS * SIZES - same + " differ");
  }
}
