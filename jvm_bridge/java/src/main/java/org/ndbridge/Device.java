package org.ndbridge;

import java.util.Locale;

/** Where an array's elements are held and computed. */
public enum Device {
  // In the order of the C ABI's numbers.
  CPU;

  /** The name that Python uses, such as {@code cpu}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
