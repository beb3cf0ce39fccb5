import org.ndbridge.NDArray;

/** The least that needs the native libraries. */
public class Hello {
  public static void main(String[] args) {
    if (args.length > 0) {
      System.setProperty("os.name", args[0]);
    }
    System.out.println(NDArray.scalar(0.7).multiply(2));
  }
}
