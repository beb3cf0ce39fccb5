package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.function.Executable;

/** The base of the tests. Each runs in a scope, and must leave no native memory behind. */
public abstract class Checks {
  protected Scope scope;
  private long liveAtStart;

  @BeforeEach
  void openScope() {
    liveAtStart = Engine.liveBytes();
    scope = Scope.open();
  }

  @AfterEach
  void closeScope() {
    scope.close();
    assertEquals(liveAtStart, Engine.liveBytes(), "live bytes");
  }

  protected static void assertValues(NDArray actual, double... expected) {
    assertArrayEquals(expected, actual.toFloat64Array());
  }

  protected static void assertFails(
      Class<? extends Throwable> kind, String words, Executable call) {
    String message = assertThrows(kind, call).getMessage();
    assertTrue(message.contains(words), message);
  }

  protected static void assertRefused(String words, Executable call) {
    assertFails(IllegalArgumentException.class, words, call);
  }
}
