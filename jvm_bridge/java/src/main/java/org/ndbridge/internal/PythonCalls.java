package org.ndbridge.internal;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.concurrent.atomic.AtomicInteger;

/** Keeps Java's threads out of a Python that is exiting, which would end them mid-call. */
public final class PythonCalls {
  /** For calls in progress. Less cuts a slow one off; more delays the exit for a stuck one. */
  private static final int PATIENCE_MILLIS = 10_000;

  private static final AtomicInteger RUNNING = new AtomicInteger();
  private static volatile boolean closed;

  private PythonCalls() {}

  /** An object that passes the calls of an interface on to {@code python} until {@link #close}. */
  public static Object guard(Class<?> type, Object python) {
    return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type},
        (self, method, arguments) -> switch (method.getName()) {
          case "equals" -> self == arguments[0];
          case "hashCode" -> System.identityHashCode(self);
          case "toString" -> type.getSimpleName() + " in Python";
          default -> call(python, method, arguments);
        });
  }

  /** Refuses further calls, and waits for the present ones. */
  public static void close() throws InterruptedException {
    closed = true;
    for (int waited = 0; RUNNING.get() > 0 && waited < PATIENCE_MILLIS; waited++) {
      Thread.sleep(1);
    }
  }

  private static Object call(Object python, Method method, Object[] arguments) throws Throwable {
    if (!closed) {
      RUNNING.incrementAndGet();
      try {
        if (!closed) {
          return method.invoke(python, arguments);
        }
      } catch (InvocationTargetException failure) {
        throw failure.getCause();
      } finally {
        RUNNING.decrementAndGet();
      }
    }
    if (method.getName().equals("close")) {
      return null; // A shutdown hook may close a model.
    }
    throw new IllegalStateException("Python is exiting");
  }
}
