import java.util.concurrent.CancellationException;
import org.ndbridge.NDArray;
import org.ndbridge.infer.Predictor;

/** Interrupts a model that loops for as long as its input is not negative. */
public class InterruptedLoop {
  public static void main(String[] args) throws Exception {
    Predictor predictor = Predictor.load(args[0]);
    Thread thread = new Thread(() -> {
      try {
        predictor.predict(NDArray.ones(2));
      } catch (CancellationException stopped) {
        System.out.println(stopped.getMessage() + " " + Thread.interrupted());
      }
      System.out.println(predictor.predict(NDArray.ones(2).negative()).get(0).sum());
    });
    thread.start();
    Thread.sleep(200);
    thread.interrupt();
    thread.join();
  }
}
