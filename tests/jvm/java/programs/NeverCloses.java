import org.ndbridge.DType;
import org.ndbridge.Engine;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;

/** Drops gigabytes of arrays, in each way that hides them. Prints the most live bytes seen. */
@SuppressWarnings("try")
public class NeverCloses {
  private static long most;

  public static void main(String[] args) {
    repeat(NeverCloses::large);
    repeat(() -> {
      try (NDArray whole = large()) {
        whole.at(0);
      }
    });
    try (Scope scope = Scope.open()) {
      repeat(NeverCloses::large);
    }
    System.out.println(most);
  }

  private static NDArray large() {
    return NDArray.empty(DType.INT8, 16 << 20);
  }

  private static void repeat(Runnable dropping) {
    for (int count = 0; count < 100; count++) {
      dropping.run();
      most = Math.max(most, Engine.liveBytes());
    }
  }
}
