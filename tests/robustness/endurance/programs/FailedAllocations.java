import java.util.List;
import java.util.concurrent.Callable;
import org.ndbridge.*;
import org.ndbridge.infer.*;

/** Runs out of native memory at one point after another. Prints the live bytes left. */
@SuppressWarnings("try")
public class FailedAllocations {
  /** In failing_allocator.c. */
  private static native boolean allow(long count);

  public static void main(String[] args) throws Exception {
    System.load(System.getenv("LD_PRELOAD"));
    Engine.setCacheLimit(0);
    try (Scope scope = Scope.open(); Classifier shared = Classifier.load(args[0])) {
      NDArray a = new Generator(0).normal(0, 1, 200, 300);
      NDArray pixels = new Generator(1).uniform(0, 255, 40, 50, 3).asType(DType.UINT8);
      sweep(() -> a.exp().matmul(a.transpose()).sum(0).toString());
      sweep(() -> shared.classifyImageBatch(List.of(pixels, pixels, pixels), 3));
      sweep(() -> {
        try (Predictor fresh = Predictor.load(args[0])) {
          return fresh.predictImage(pixels).toString();
        }
      });
    }
    System.out.println(Engine.liveBytes() + " bytes are left");
  }

  private static void sweep(Callable<Object> work) throws Exception {
    Object expected = inScope(work);
    int failures = 0;
    long count = 0;
    do {
      allow(count);
      try {
        require(inScope(work).equals(expected), "a wrong result");
      } catch (OutOfMemoryError refusal) {
        failures++;
      }
      count += 1 + count / 50;
    } while (allow(-1));
    require(inScope(work).equals(expected), "a wrong result afterwards");
    require(failures > 5, "too little failed");
  }

  private static Object inScope(Callable<Object> work) throws Exception {
    try (Scope scope = Scope.open()) {
      return work.call();
    }
  }

  private static void require(boolean condition, String failure) {
    if (!condition) {
      throw new AssertionError(failure);
    }
  }
}
