package org.ndbridge;

import java.util.Arrays;
import java.util.StringJoiner;

/** An array as text. Numbers are written as Java writes them, whatever the locale. */
final class Printing {
  private static final int MOST_IN_FULL = 1000;
  private static final int EDGE = 3;

  private Printing() {}

  static String describe(NDArray array) {
    boolean cut = array.size() > MOST_IN_FULL;
    String values = array.size() == 0 ? "[]" : values(array, cut);
    String shape = cut || array.size() == 0 ? ", shape=" + Arrays.toString(array.shape()) : "";
    return "NDArray(" + values + shape + ", dtype=" + array.dtype() + ")";
  }

  private static String values(NDArray array, boolean cut) {
    if (array.ndim() == 0) {
      return element(array);
    }
    StringJoiner text = new StringJoiner(", ", "[", "]");
    long length = array.shape()[0];
    for (long at = 0; at < length; at++) {
      if (cut && at == EDGE && length > 2 * EDGE) {
        text.add("...");
        at = length - EDGE;
      }
      try (NDArray part = array.at(at)) {
        text.add(values(part, cut));
      }
    }
    return text.toString();
  }

  private static String element(NDArray scalar) {
    return switch (scalar.dtype()) {
      case BOOL -> Boolean.toString(scalar.toBooleanScalar());
      case FLOAT32, FLOAT64 -> scalar.toPrimitive().toString();
      case COMPLEX64, COMPLEX128 -> complex(scalar);
      case UINT64 -> Long.toUnsignedString(scalar.toLongScalar());
      default -> Long.toString(scalar.toLongScalar());
    };
  }

  private static String complex(NDArray scalar) {
    try (NDArray real = scalar.real(); NDArray imag = scalar.imag()) {
      String second = element(imag);
      return element(real) + (second.startsWith("-") ? "" : "+") + second + "j";
    }
  }
}
