package org.ndbridge.internal;

import java.io.IOException;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.jar.Attributes;
import java.util.jar.JarFile;
import java.util.jar.Manifest;
import java.util.stream.Stream;

/** Runs a program as the {@code java} command does, in the JVM of {@code ndbridge-java}. */
public final class Launcher {
  /** From this release on, main may be an instance method and may take no arguments. */
  private static final int FLEXIBLE_MAIN = 25;

  private static volatile int status;

  private Launcher() {}

  /** As {@link #runClass}, with the main class that a jar's manifest names. */
  public static void runJar(String jar, String[] arguments) {
    String name = null;
    try (JarFile file = new JarFile(jar)) {
      Manifest manifest = file.getManifest();
      if (manifest != null) {
        name = manifest.getMainAttributes().getValue(Attributes.Name.MAIN_CLASS);
      }
    } catch (IOException failure) {
      refuse("cannot read the jar '" + jar + "': " + failure);
    }
    if (name == null) {
      refuse("the manifest of '" + jar + "' names no Main-Class");
    }
    runClass(name.strip(), arguments);
  }

  /** Runs main, waits for every thread that is not a daemon, and exits. */
  public static void runClass(String name, String[] arguments) {
    ClassLoader loader = ClassLoader.getSystemClassLoader();
    try {
      Class<?> type = Class.forName(name.replace('/', '.'), false, loader);
      Optional<Method> main = findMain(type);
      if (main.isEmpty()) {
        refuse("'" + name + "' has no method public static void main(String[] arguments)");
      }
      // A thread of its own obeys -Xss, and ends with main for those that join it.
      Thread thread = new Thread(() -> invoke(type, main.get(), arguments), "main");
      thread.setContextClassLoader(loader);
      Thread.currentThread().setName("ndbridge-launcher");
      thread.start();
    } catch (ClassNotFoundException | LinkageError failure) {
      refuse("cannot load the main class '" + name + "': " + failure);
    }
    awaitOtherThreads();
    System.exit(status);
  }

  private static Optional<Method> findMain(Class<?> type) {
    boolean flexible = Runtime.version().feature() >= FLEXIBLE_MAIN;
    Stream<Method> declared = Stream.<Class<?>>iterate(type, c -> c != null, Class::getSuperclass)
                                  .flatMap(c -> Arrays.stream(c.getDeclaredMethods()));
    return Stream.concat(Arrays.stream(type.getMethods()), flexible ? declared : Stream.empty())
        .filter(method -> isMain(method, flexible))
        .min(Comparator.comparing(method -> method.getParameterCount() == 0));
  }

  private static boolean isMain(Method method, boolean flexible) {
    List<Class<?>> parameters = List.of(method.getParameterTypes());
    int modifiers = method.getModifiers();
    return method.getName().equals("main") && method.getReturnType() == void.class
        && (parameters.equals(List.of(String[].class)) || flexible && parameters.isEmpty())
        && (flexible ? !Modifier.isPrivate(modifiers) : Modifier.isStatic(modifiers));
  }

  private static void invoke(Class<?> type, Method main, String[] arguments) {
    try {
      Class.forName(type.getName(), true, type.getClassLoader());
      Object instance = null;
      if (!Modifier.isStatic(main.getModifiers())) {
        Constructor<?> constructor = type.getDeclaredConstructor();
        constructor.setAccessible(true);
        instance = constructor.newInstance();
      }
      main.setAccessible(true);
      main.invoke(instance, Arrays.copyOf(new Object[] {arguments}, main.getParameterCount()));
    } catch (Throwable failure) {
      status = 1;
      Throwable cause = failure instanceof InvocationTargetException ? failure.getCause() : failure;
      Thread thread = Thread.currentThread();
      thread.getUncaughtExceptionHandler().uncaughtException(thread, cause);
    }
  }

  private static void awaitOtherThreads() {
    while (true) {
      Optional<Thread> other =
          Thread.getAllStackTraces()
              .keySet()
              .stream()
              .filter(thread -> !thread.isDaemon() && thread != Thread.currentThread())
              .findAny();
      if (other.isEmpty()) {
        return;
      }
      try {
        other.get().join();
      } catch (InterruptedException interrupted) {
        // A program that interrupts every thread has not asked to exit.
      }
    }
  }

  private static void refuse(String message) {
    System.err.println("error: " + message);
    System.exit(1);
  }
}
