import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;

/** Loads two jars as a web server loads its applications: two at once, and one after they go. */
public class ClassLoaders {
  public static void main(String[] args) throws Exception {
    URL[] jar = {Path.of(args[0]).toUri().toURL()};
    Reference<ClassLoader> first = useTwo(jar, new URL[] {Path.of(args[1]).toUri().toURL()});
    for (int tries = 0; tries < 300 && !first.refersTo(null); tries++) {
      Thread.sleep(100);
      System.gc();
    }
    System.out.println("unloaded " + first.refersTo(null));
    System.out.println("live " + call(new URLClassLoader(jar, null), "Engine", "liveBytes"));
  }

  private static Reference<ClassLoader> useTwo(URL[] jar, URL[] other) throws Exception {
    try (var first = new URLClassLoader(jar, null); var second = new URLClassLoader(other, null)) {
      Object[] arrays = {range(first), range(second)};
      System.out.println(arrays[0] + " " + arrays[1]);
      Object core = call(first, "Interop", "coreAddress");
      System.out.println("one core " + core.equals(call(second, "Interop", "coreAddress")));
      System.out.println("live " + call(first, "Engine", "liveBytes"));
      Reference.reachabilityFence(arrays);
      return new WeakReference<>(first);
    }
  }

  private static Object range(ClassLoader loader) throws Exception {
    return loader.loadClass("org.ndbridge.NDArray").getMethod("arange", long.class).invoke(null, 2);
  }

  private static Object call(ClassLoader loader, String type, String method) throws Exception {
    return loader.loadClass("org.ndbridge." + type).getMethod(method).invoke(null);
  }
}
