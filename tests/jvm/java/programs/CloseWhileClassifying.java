import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.ndbridge.DType;
import org.ndbridge.Engine;
import org.ndbridge.NDArray;
import org.ndbridge.infer.Classifier;
import org.ndbridge.infer.Images;
import org.ndbridge.infer.Prediction;

/** Sixteen threads use one classifier until another closes it. Prints the live bytes left. */
public class CloseWhileClassifying {
  private static final int THREADS = 16;
  private static final List<DType> DTYPES = List.of(DType.FLOAT32, DType.FLOAT64);

  public static void main(String[] args) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(THREADS);
    try (NDArray pixels = Images.read(Path.of(args[1]))) {
      List<List<Prediction>> expected;
      try (Classifier alone = Classifier.load(args[0])) {
        expected = DTYPES.stream().map(dtype -> alone.classifyImage(pixels, 3, dtype)).toList();
      }
      for (int round = 0; round < 8; round++) {
        race(pool, Classifier.load(args[0]), pixels, expected, round * THREADS / 2);
      }
    } finally {
      pool.shutdownNow();
    }
    System.out.println(Engine.liveBytes());
  }

  private static void race(ExecutorService pool, Classifier classifier, NDArray pixels,
      List<List<Prediction>> expected, int callsBeforeClosing) throws Exception {
    CountDownLatch calls = new CountDownLatch(callsBeforeClosing);
    List<Future<String>> endings = new ArrayList<>();
    for (int thread = 0; thread < THREADS; thread++) {
      int which = thread % 2;
      endings.add(pool.submit(() -> {
        try {
          while (
              classifier.classifyImage(pixels, 3, DTYPES.get(which)).equals(expected.get(which))) {
            calls.countDown();
          }
          return "a wrong answer";
        } catch (IllegalStateException refusal) {
          return refusal.getMessage();
        } finally {
          while (calls.getCount() > 0) {
            calls.countDown();
          }
        }
      }));
    }
    calls.await();
    classifier.close();
    classifier.close();
    for (Future<String> ending : endings) {
      if (!ending.get().equals("the model is closed")) {
        throw new AssertionError(ending.get());
      }
    }
  }
}
