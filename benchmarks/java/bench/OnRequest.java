package bench;

import java.io.IOException;

/** Times one prediction for each byte of input, so that Python can take turns with it closely. */
public final class OnRequest {
  public static void main(String[] arguments) throws IOException {
    ResNet50 benchmark = new ResNet50();
    ResNet50.Ours ours = new ResNet50.Ours();
    ours.load();
    while (System.in.read() >= 0) {
      benchmark.ndbridge(ours);
      long start = System.nanoTime();
      benchmark.ndbridge(ours);
      System.out.println((System.nanoTime() - start) / 1e9);
    }
  }
}
