import java.util.concurrent.CountDownLatch;
import org.ndbridge.NDArray;
import org.ndbridge.infer.Classifier;

/** Ends with status 7 or by returning, while threads compute and a shutdown hook does too. */
public class ExitDuringRun {
  public static void main(String[] args) throws Exception {
    Classifier classifier = Classifier.load(args[0]);
    NDArray batch = NDArray.ones(16, 3, 32, 32);
    NDArray matrix = NDArray.ones(300, 300);
    CountDownLatch running = new CountDownLatch(20);
    for (int count = 0; count < 4; count++) {
      Thread thread = new Thread(() -> {
        while (true) {
          classifier.classifyBatch(batch, 1);
          matrix.matmul(matrix);
          running.countDown();
        }
      });
      thread.setDaemon(true);
      thread.start();
    }
    Runtime.getRuntime().addShutdownHook(
        new Thread(() -> System.out.println(matrix.sum().toFloat64Scalar())));
    running.await();
    if (args[1].equals("exit")) {
      System.exit(7);
    }
  }
}
