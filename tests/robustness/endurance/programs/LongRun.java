import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.ndbridge.*;
import org.ndbridge.infer.*;

/**
 * 100,000 predictions from 8 threads, on pictures of changing sizes. After each tenth, prints the
 * bytes that are resident, in arrays, and in use on the heap.
 */
@SuppressWarnings("try")
public class LongRun {
  private static final int THREADS = 8;
  private static final int ROUNDS = 10;
  private static final int CALLS = 100_000 / THREADS / ROUNDS;
  private static final int KINDS = 50;

  public static void main(String[] args) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    try (Classifier classifier = Classifier.load(args[0]);
        Predictor predictor = Predictor.load(args[0]);
        NDArray pixels = new Generator(0).uniform(0, 255, KINDS + 8, 9, 3).asType(DType.UINT8)) {
      List<Callable<Object>> kinds = new ArrayList<>();
      List<Object> expected = new ArrayList<>();
      for (int kind = 0; kind < KINDS; kind++) {
        kinds.add(prediction(classifier, predictor, pixels, kind));
        expected.add(kinds.get(kind).call());
      }
      Callable<Object> serve = () -> {
        for (int call = 0; call < CALLS; call++) {
          if (!kinds.get(call % KINDS).call().equals(expected.get(call % KINDS))) {
            throw new AssertionError("a wrong answer");
          }
        }
        return null;
      };
      for (int round = 0; round < ROUNDS; round++) {
        for (Future<Object> thread : pool.invokeAll(Collections.nCopies(THREADS, serve))) {
          thread.get();
        }
        report();
      }
    } finally {
      pool.shutdown();
    }
  }

  private static Callable<Object> prediction(
      Classifier classifier, Predictor predictor, NDArray pixels, int kind) {
    return () -> {
      try (Scope scope = Scope.open()) {
        NDArray picture = pixels.slice(0, 8 + kind);
        return switch (kind % 3) {
          case 0 -> classifier.classifyImage(picture, 3, DType.FLOAT32);
          case 1 -> classifier.classifyImage(picture, 3, DType.FLOAT64);
          default -> predictor.predictImage(picture).get(0).sum().toFloat64Scalar();
        };
      }
    };
  }

  private static void report() throws Exception {
    long live = Engine.liveBytes();
    System.gc();
    long heap = Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
    String status = Files.readString(Path.of("/proc/self/status"));
    long resident = Long.parseLong(status.split("RssAnon:\\s+")[1].split(" ")[0]) << 10;
    System.out.println(resident + " " + live + " " + heap);
  }
}
