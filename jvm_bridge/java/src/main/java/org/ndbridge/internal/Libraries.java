package org.ndbridge.internal;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Properties;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Loads the native libraries from the class path.
 *
 * <p>They are copied to a new folder that only this user can enter, loaded, and deleted at once. So
 * no copy stays behind, nobody else can swap one, and each class loader gets a shim of its own, as
 * the JVM demands. The core's name carries its release, and every shim binds to the first core of
 * that name that the process loaded.
 */
final class Libraries {
  private static final String RESOURCES = "/org/ndbridge/native/";
  private static final String SHIM = "libndbridge_jni.so";
  private static final String FOLDER_PROPERTY = "ndbridge.tmpdir";

  private Libraries() {}

  static void load() {
    Properties floors = glibcFloors();
    String platform = platform();
    if (!floors.containsKey(platform)) {
      throw new UnsatisfiedLinkError(
          "this jar runs on " + describe(floors) + ", but this machine is " + platform);
    }
    List<String> failures = new ArrayList<>();
    for (Path parent : parents()) {
      try {
        loadThrough(parent, platform);
        return;
      } catch (IOException | UnsatisfiedLinkError failure) {
        failures.add(parent + ": " + failure);
      }
    }
    throw new UnsatisfiedLinkError("ndbridge's native libraries cannot be loaded. They need "
        + describe(floors) + ", and a folder that allows writing and executing, which -D"
        + FOLDER_PROPERTY + " can name. Tried " + String.join("; ", failures));
  }

  private static String platform() {
    String processor = System.getProperty("os.arch");
    return System.getProperty("os.name").toLowerCase(Locale.ROOT).replace(" ", "") + "-"
        + (processor.equals("amd64") ? "x86_64" : processor);
  }

  private static Properties glibcFloors() {
    try (InputStream list = resource("platforms.properties")) {
      Properties floors = new Properties();
      floors.load(list);
      return floors;
    } catch (IOException failure) {
      throw new UnsatisfiedLinkError(failure.getMessage());
    }
  }

  private static String describe(Properties floors) {
    return floors.stringPropertyNames()
        .stream()
        .sorted()
        .map(name -> name + " with glibc " + floors.getProperty(name) + " or later")
        .collect(Collectors.joining(" or "));
  }

  /** The later ones serve where the temporary folder is mounted noexec. */
  private static List<Path> parents() {
    String chosen = System.getProperty(FOLDER_PROPERTY);
    Stream<String> folders = chosen != null
        ? Stream.of(chosen)
        : Stream.of(System.getProperty("java.io.tmpdir"), System.getenv("XDG_RUNTIME_DIR"),
              System.getProperty("user.home"));
    return folders.filter(Objects::nonNull).map(name -> Path.of(name).toAbsolutePath()).toList();
  }

  private static void loadThrough(Path parent, String platform) throws IOException {
    String core = coreName();
    Path folder = Files.createTempDirectory(parent, ".ndbridge-");
    try {
      for (String name : List.of(core, SHIM)) {
        try (InputStream library = resource(platform + "/" + name)) {
          Files.copy(library, folder.resolve(name));
        }
      }
      System.load(folder.resolve(SHIM).toString());
    } finally {
      // A network file system may keep the files while they are mapped, which is no failure.
      for (Path path : List.of(folder.resolve(core), folder.resolve(SHIM), folder)) {
        path.toFile().delete();
      }
    }
  }

  private static String coreName() throws IOException {
    try (InputStream name = resource("core.txt")) {
      return new String(name.readAllBytes(), StandardCharsets.UTF_8);
    }
  }

  private static InputStream resource(String name) throws FileNotFoundException {
    InputStream stream = Libraries.class.getResourceAsStream(RESOURCES + name);
    if (stream == null) {
      throw new FileNotFoundException(RESOURCES + name + " is not on the class path. A repackaged "
          + "jar must keep ndbridge's resources");
    }
    return stream;
  }
}
