import java.util.List;

/** A program that should behave alike under `java` and the launcher. */
public class Launched {
  public static void main(String[] arguments) throws Exception {
    System.out.println(List.of(arguments) + " " + System.getProperty("colour") + " on "
        + Thread.currentThread().getName());
    Runtime.getRuntime().addShutdownHook(new Thread(() -> printLate("hook")));
    Thread main = Thread.currentThread();
    switch (arguments[0]) {
      case "exit" -> System.exit(7);
      case "throw" -> throw new java.io.IOException("no luck");
      case "wait" -> Probe.announceAndSleep();
      default -> new Thread(() -> outlive(main)).start();
    }
  }

  private static void outlive(Thread main) {
    try {
      main.join();
      String.class.getDeclaredField("value").setAccessible(true);
      printLate("after main, heap below 100 MB: " + (Runtime.getRuntime().maxMemory() < 1e8));
    } catch (ReflectiveOperationException | InterruptedException failure) {
      throw new IllegalStateException(failure);
    }
  }

  private static void printLate(String text) {
    try {
      Thread.sleep(200);
      System.out.println(text);
    } catch (InterruptedException failure) {
      throw new IllegalStateException(failure);
    }
  }
}
