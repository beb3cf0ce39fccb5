package org.ndbridge;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.ndbridge.internal.Native;

/**
 * The one way from Java to an op of the engine's table. An operand is an {@link NDArray}, a {@link
 * Primitive}, a {@code Double}, a {@code Long} or a {@code Boolean}.
 */
final class Ops {
  // The C ABI's kinds of operand.
  private static final int ARRAY = 0;
  private static final int BOOL = 1;
  private static final int SIGNED = 2;
  private static final int REAL = 5;

  private static final Map<String, Integer> NUMBERS = new HashMap<>();

  static {
    for (int op = 0; op < Native.opCount(); op++) {
      NUMBERS.put(Native.text(Native.opName(op)), op);
    }
  }

  private Ops() {}

  // Small arrays are bound by the cost of the call, so the next four allocate only their result.

  static NDArray unary(String op, ArrayOps x) {
    NDArray array = (NDArray) x;
    long handle = array.acquire();
    try {
      return new NDArray(Native.unary(NUMBERS.get(op), handle));
    } finally {
      array.release();
    }
  }

  static NDArray binary(String op, ArrayOps a, NDArray b) {
    NDArray array = (NDArray) a;
    long first = array.acquire();
    try {
      long second = b.acquire();
      try {
        return new NDArray(Native.binary(NUMBERS.get(op), first, second));
      } finally {
        b.release();
      }
    } finally {
      array.release();
    }
  }

  static NDArray binary(String op, ArrayOps a, double b) {
    NDArray array = (NDArray) a;
    long handle = array.acquire();
    try {
      return new NDArray(Native.binaryReal(NUMBERS.get(op), handle, b));
    } finally {
      array.release();
    }
  }

  static NDArray binary(String op, ArrayOps a, long b) {
    NDArray array = (NDArray) a;
    long handle = array.acquire();
    try {
      return new NDArray(Native.binaryInteger(NUMBERS.get(op), handle, b));
    } finally {
      array.release();
    }
  }

  static NDArray each(String op, Object... operands) {
    return run(op, "", operands);
  }

  /** {@code attributes} is as in {@code "axes=0,2 dtype=float32"}. */
  static NDArray run(String op, String attributes, Object... operands) {
    return new NDArray(call(op, attributes, operands, 0));
  }

  /** Writes the result to {@code out}, and returns that. */
  static NDArray into(ArrayOps out, String op, String attributes, Object... operands) {
    NDArray target = (NDArray) out;
    long handle = target.acquire();
    try {
      Native.release(call(op, attributes, operands, handle));
      return target;
    } finally {
      target.release();
    }
  }

  static NDArray inPlace(String op, ArrayOps target, Object operand) {
    return into(target, op, "", target, operand);
  }

  /** Broadcasts and converts, as NumPy's assignment does. */
  static NDArray assign(NDArray target, Object value) {
    return into(target, "cast", "dtype=" + target.dtype().ordinal(), value);
  }

  /** The value of an attribute that is a list. */
  static String list(long... values) {
    StringBuilder text = new StringBuilder();
    for (long value : values) {
      text.append(text.isEmpty() ? "" : ",").append(value);
    }
    return text.toString();
  }

  static String list(int... values) {
    return list(Arrays.stream(values).asLongStream().toArray());
  }

  static int flag(boolean value) {
    return value ? 1 : 0;
  }

  private static long call(String op, String attributes, Object[] operands, long out) {
    long[] slots = new long[3 * operands.length];
    int filled = 0;
    try {
      for (; filled < operands.length; filled++) {
        fill(slots, 3 * filled, Objects.requireNonNull(operands[filled], "an operand is null"));
      }
      return Native.run(NUMBERS.get(op), attributes.getBytes(StandardCharsets.UTF_8), slots, out);
    } finally {
      for (int at = 0; at < filled; at++) {
        if (operands[at] instanceof NDArray array) {
          array.release();
        }
      }
    }
  }

  private static void fill(long[] slots, int at, Object operand) {
    slots[at + 1] = operand instanceof Primitive typed ? typed.dtype().ordinal() : Native.NO_DTYPE;
    if (operand instanceof NDArray array) {
      slots[at] = ARRAY;
      slots[at + 2] = array.acquire();
    } else if (operand instanceof Boolean truth) {
      slots[at] = BOOL;
      slots[at + 2] = flag(truth);
    } else if (operand instanceof Long integer) {
      slots[at] = SIGNED;
      slots[at + 2] = integer;
    } else {
      slots[at] = REAL;
      slots[at + 2] = Double.doubleToRawLongBits(((Number) operand).doubleValue());
    }
  }
}
