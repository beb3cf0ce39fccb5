import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.*;
import org.ndbridge.*;

/** What a user's own classes might look like. */
public class Probe {
  public final NDArray[] held;

  public Probe(NDArray... held) {
    this.held = held;
  }

  public static String number(float value) {
    return "float " + value;
  }

  public static String number(double value) {
    return "double " + value;
  }

  public static String kind(NDArray value) {
    return "array";
  }

  public static String kind(double value) {
    return "double";
  }

  public static String kind(Primitive value) {
    return "primitive";
  }

  public static String boxed(Object value) {
    return value.getClass().getSimpleName();
  }

  public static int count(NDArray... arrays) {
    return arrays.length;
  }

  public static Probe from(NDArray... held) {
    return new Probe(held);
  }

  public int countWith(NDArray... more) {
    return held.length + more.length;
  }

  public static NDArray scaled(NDArray array, float factor) {
    return array.multiply(factor);
  }

  /** What {@code f} makes of 0, 1, 2... on a pool's threads, each call in a scope. */
  public static double[] onThreads(ArrayFunction f, int threads, int calls) throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      List<Future<Double>> futures = new ArrayList<>();
      for (int call = 0; call < calls; call++) {
        double input = call;
        futures.add(pool.submit(() -> {
          try (Scope scope = Scope.open()) {
            return f.apply(NDArray.scalar(input)).toFloat64Scalar();
          }
        }));
      }
      double[] results = new double[calls];
      for (int call = 0; call < calls; call++) {
        results[call] = futures.get(call).get();
      }
      return results;
    } finally {
      pool.shutdown();
    }
  }

  public static void closeOnThread(NDArray array) throws InterruptedException {
    Thread thread = new Thread(array::close);
    thread.start();
    thread.join();
  }

  /** Never shuts its executor down. */
  public static void printLater(String text) {
    Executors.newFixedThreadPool(2).submit(() -> {
      Thread.sleep(700);
      System.out.println(text);
      return null;
    });
  }

  public static void printAtShutdown(String text) {
    Runtime.getRuntime().addShutdownHook(new Thread(() -> {
      try {
        Thread.sleep(200);
        System.out.println(text);
      } catch (InterruptedException interrupted) {
        System.out.println("the hook was interrupted");
      }
    }));
  }

  /** Calls {@code f} and drops its results without end, on daemon threads. */
  public static void keepCalling(ArrayFunction f) {
    for (int count = 0; count < 3; count++) {
      Thread thread = new Thread(() -> {
        while (true) {
          try (Scope scope = Scope.open()) {
            f.apply(NDArray.ones(3));
          } catch (RuntimeException refused) {
            Thread.yield();
          }
        }
      });
      thread.setDaemon(true);
      thread.start();
    }
  }

  public static void exitOnThread(int status) throws InterruptedException {
    new Thread(() -> System.exit(status)).start();
    Thread.sleep(60_000);
  }

  public static void announceAndSleep() throws InterruptedException {
    Thread sleeper = Thread.currentThread();
    new Thread(() -> {
      while (sleeper.getState() != Thread.State.TIMED_WAITING) {
        Thread.yield();
      }
      System.out.println("ready");
    }).start();
    Thread.sleep(600_000);
  }
}
