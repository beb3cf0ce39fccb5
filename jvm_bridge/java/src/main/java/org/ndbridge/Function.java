package org.ndbridge;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.ndbridge.internal.Native;

/**
 * An entry of the engine's table. The calls here allocate only their result, since small arrays are
 * bound by the cost of the call. {@link Call} takes any other arguments.
 *
 * @param number the engine's, which may differ between builds
 * @param name what its failures call it
 */
record Function(int number, String name) {
  private static final Map<String, Integer> NUMBERS = new HashMap<>();

  static {
    for (String name : Native.text(Native.functionNames()).split(" ")) {
      NUMBERS.put(name, NUMBERS.size());
    }
  }

  static Function of(String group, String nameInEngine, String name) {
    return new Function(NUMBERS.getOrDefault(group + "." + nameInEngine, -1), name);
  }

  NDArray call(NDArray x) {
    long handle = x.acquire();
    try {
      return new NDArray(checked(Native.callUnary(number, handle)));
    } finally {
      x.release();
    }
  }

  NDArray call(NDArray x, NDArray other) {
    long handle = Objects.requireNonNull(other, "an operand is null").acquire();
    try {
      return call(x, Call.ARRAY, handle);
    } finally {
      other.release();
    }
  }

  NDArray call(NDArray x, long other) {
    return call(x, Call.SIGNED, other);
  }

  NDArray call(NDArray x, double other) {
    return call(x, Call.REAL, Double.doubleToRawLongBits(other));
  }

  /** A function that writes to {@code x} gives that. */
  private NDArray call(NDArray x, int kind, long bits) {
    long handle = x.acquire();
    try {
      long result = checked(Native.callBinary(number, handle, kind, bits));
      return result == 0 ? x : new NDArray(result);
    } finally {
      x.release();
    }
  }

  NDArray callInto(NDArray x, NDArray out) {
    call(x, Objects.requireNonNull(out, "out"));
    return out;
  }

  NDArray callInto(NDArray x, NDArray other, NDArray out) {
    long handle = Objects.requireNonNull(other, "an operand is null").acquire();
    try {
      return callInto(x, Call.ARRAY, handle, out);
    } finally {
      other.release();
    }
  }

  NDArray callInto(NDArray x, long other, NDArray out) {
    return callInto(x, Call.SIGNED, other, out);
  }

  NDArray callInto(NDArray x, double other, NDArray out) {
    return callInto(x, Call.REAL, Double.doubleToRawLongBits(other), out);
  }

  private NDArray callInto(NDArray x, int kind, long bits, NDArray out) {
    long target = Objects.requireNonNull(out, "out").acquire();
    try {
      if (x == out) {
        checked(Native.callInto(number, target, kind, bits, target));
        return out;
      }
      long handle = x.acquire();
      try {
        checked(Native.callInto(number, handle, kind, bits, target));
        return out;
      } finally {
        x.release();
      }
    } finally {
      out.release();
    }
  }

  long checked(long result) {
    if (result == Native.FAILED) {
      throw failure();
    }
    return result;
  }

  /** This thread's last. */
  RuntimeException failure() {
    int status = Native.lastStatus();
    return Native.exception(status, Messages.inJava(Native.text(Native.lastMessage()), name));
  }
}
