import java.nio.file.Path;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.ndbridge.DType;
import org.ndbridge.Engine;
import org.ndbridge.infer.Classifier;
import org.ndbridge.infer.Prediction;

/**
 * A server's swap: each model is closed as soon as its requests have begun, and the next is loaded
 * while they decode. Prints the requests that gave the right answer, and the live bytes left.
 */
public class SwapUnderLoad {
  private static final int SWAPS = 12;
  private static final int REQUESTS = 4;
  private static final List<DType> DTYPES = List.of(DType.FLOAT32, DType.FLOAT64);

  public static void main(String[] args) throws Exception {
    Path image = Path.of(args[1]);
    List<List<Prediction>> expected = new ArrayList<>();
    try (Classifier alone = Classifier.load(args[0])) {
      for (DType dtype : DTYPES) {
        expected.add(alone.classifyImage(image, 3, dtype));
      }
    }
    ExecutorService pool = Executors.newCachedThreadPool();
    List<Future<Boolean>> answers = new ArrayList<>();
    try {
      for (int swap = 0; swap < SWAPS; swap++) {
        try (Classifier current = Classifier.load(args[0])) {
          CountDownLatch begun = new CountDownLatch(REQUESTS);
          for (int request = 0; request < REQUESTS; request++) {
            int which = request % 2;
            answers.add(pool.submit(
                ()
                    -> current.classifyImageBatch(announcing(image, begun), 3, DTYPES.get(which))
                        .equals(List.of(expected.get(which)))));
          }
          begun.await();
        }
      }
      int right = 0;
      for (Future<Boolean> answer : answers) {
        right += answer.get() ? 1 : 0;
      }
      System.out.println(right + " " + Engine.liveBytes());
    } finally {
      pool.shutdownNow();
    }
  }

  /** A call that reads it has begun. */
  private static List<Path> announcing(Path image, CountDownLatch begun) {
    return new AbstractList<>() {
      public Path get(int index) {
        begun.countDown();
        return image;
      }

      public int size() {
        return 1;
      }
    };
  }
}
