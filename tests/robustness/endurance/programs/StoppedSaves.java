import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.ndbridge.*;

/** Stops a save to the file in the second argument, in the way that the first one names. */
public class StoppedSaves {
  public static void main(String[] args) throws Exception {
    Path file = Path.of(args[1]);
    NDArray endless = NDArray.ones(1).broadcastTo(1L << 28);
    switch (args[0]) {
      case "full" -> run("prlimit --fsize=1000000 --pid " + ProcessHandle.current().pid());
      case "interrupt" -> onceWriting(file, Thread.currentThread()::interrupt);
      default -> onceWriting(file, () -> run("kill -TERM " + ProcessHandle.current().pid()));
    }
    try {
      ArrayFiles.save(file, Map.of("a", endless));
    } catch (IOException failure) {
      Thread.interrupted();
      System.out.println(ArrayFiles.loadAll(file));
    }
    IntStream.range(0, 40).parallel().forEach(number -> saveAndCheck(file, number));
  }

  /** Beside the others, whose drafts are in the same folder. */
  private static void saveAndCheck(Path file, int number) {
    try {
      Path own = file.resolveSibling(number + ".npy");
      ArrayFiles.save(own, NDArray.scalar(number));
      if (ArrayFiles.load(own).toLongScalar() != number) {
        throw new AssertionError("another thread's array was saved");
      }
      Files.delete(own);
    } catch (IOException failure) {
      throw new AssertionError(failure);
    }
  }

  private static void onceWriting(Path file, Runnable action) {
    new Thread(() -> {
      while (file.getParent().toFile().list().length < 2) {
        Thread.onSpinWait();
      }
      action.run();
    }).start();
  }

  private static void run(String command) {
    try {
      new ProcessBuilder("sh", "-c", command).inheritIO().start().waitFor();
    } catch (IOException | InterruptedException failure) {
      throw new AssertionError(failure);
    }
  }
}
