package org.ndbridge;

import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.ndbridge.internal.Native;

/**
 * One call of a function of the engine's table. A null argument is Python's None.
 *
 * <p>The arguments cross as numbers. Each value is two: its kind with its dtype, and its bits. A
 * list's bits are its length, and its items follow. Those of text or a slice are a count of the
 * bytes that follow.
 */
final class Call {
  // The C ABI's kinds of value.
  static final int ARRAY = 0;
  static final int SIGNED = 2;
  static final int REAL = 5;
  private static final int BOOL = 1;
  private static final int TEXT = 7;
  private static final int LIST = 8;
  private static final int SLICE = 9;
  private static final int NONE = 11;
  private static final int DEFAULT = 12;

  private final Function function;
  private long[] words = new long[16];
  private int length;
  private int arguments;
  /** Each one's bits say where the one before it lies, until the call puts its handle there. */
  private NDArray[] arrays = new NDArray[4];
  private int arrayCount;
  private int lastArrayAt;
  private NDArray target;

  Call(Function function) {
    this.function = function;
  }

  /** Leaves a parameter at its default. */
  Call skip() {
    return value(DEFAULT, 0);
  }

  Call with(NDArray array) {
    if (array == null) {
      return none();
    }
    if (arrayCount == arrays.length) {
      arrays = Arrays.copyOf(arrays, 2 * arrayCount);
    }
    arrays[arrayCount++] = array;
    value(ARRAY, lastArrayAt);
    lastArrayAt = length - 1;
    return this;
  }

  /** The array that the function writes to, and that {@link #array} then gives. */
  Call into(NDArray array) {
    target = array;
    return with(array);
  }

  Call with(long integer) {
    return value(SIGNED, integer);
  }

  Call with(Long integer) {
    return integer == null ? none() : with(integer.longValue());
  }

  Call with(double real) {
    return value(REAL, Double.doubleToRawLongBits(real));
  }

  Call with(boolean truth) {
    return value(BOOL, truth ? 1 : 0);
  }

  Call with(Primitive number) {
    if (number == null) {
      return none();
    }
    with(number.data());
    words[length - 2] |= (number.dtype().ordinal() + 1L) << Integer.SIZE;
    return this;
  }

  Call with(DType dtype) {
    return dtype == null ? none() : with(dtype.ordinal());
  }

  Call with(Device device) {
    return device == null ? none() : with(device.number());
  }

  Call with(String text) {
    if (text == null) {
      return none();
    }
    byte[] bytes = text.getBytes(StandardCharsets.UTF_8);
    value(TEXT, bytes.length);
    for (int at = 0; at < bytes.length; at++) {
      if (at % Long.BYTES == 0) {
        word(0);
      }
      words[length - 1] |= (bytes[at] & 0xFFL) << at % Long.BYTES * Byte.SIZE;
    }
    return this;
  }

  Call with(int[] integers) {
    list(integers.length);
    for (int integer : integers) {
      with(integer);
    }
    return this;
  }

  Call with(long[] integers) {
    list(integers.length);
    for (long integer : integers) {
      with(integer);
    }
    return this;
  }

  Call with(int[][] lists) {
    list(lists.length);
    for (int[] integers : lists) {
      with(integers);
    }
    return this;
  }

  Call with(long[][] lists) {
    list(lists.length);
    for (long[] integers : lists) {
      with(integers);
    }
    return this;
  }

  Call with(NDArray[] items) {
    list(items.length);
    for (NDArray item : items) {
      with(Objects.requireNonNull(item, "an array is null"));
    }
    return this;
  }

  Call with(List<NDArray> items) {
    return with(items.toArray(new NDArray[0]));
  }

  /** Varargs cannot tell an empty list from an absent one, and the latter is the useful one. */
  Call unlessEmpty(int[] integers) {
    return integers == null || integers.length == 0 ? none() : with(integers);
  }

  Call unlessEmpty(long[] integers) {
    return integers == null || integers.length == 0 ? none() : with(integers);
  }

  /** Makes one argument of the next {@code count} values. */
  Call list(int count) {
    value(LIST, count);
    arguments -= count;
    return this;
  }

  Call slice(long start, long stop, long step) {
    return value(SLICE, 3 * Long.BYTES).word(start).word(stop).word(step);
  }

  NDArray array() {
    long handle = run();
    return handle == 0 ? target : new NDArray(handle);
  }

  boolean truth() {
    return run() != 0;
  }

  List<NDArray> arrays() {
    long[] handles = integers();
    int taken = 0;
    try {
      NDArray[] results = new NDArray[handles.length];
      while (taken < handles.length) {
        results[taken] = new NDArray(handles[taken++]);
      }
      return List.of(results);
    } finally {
      while (taken < handles.length) {
        Native.release(handles[taken++]);
      }
    }
  }

  long[] integers() {
    acquire();
    try {
      long[] items = Native.callForList(function.number(), words, length, arguments);
      if (items == null) {
        throw function.failure();
      }
      return items;
    } finally {
      release(0);
    }
  }

  private long run() {
    acquire();
    try {
      return function.checked(Native.call(function.number(), words, length, arguments));
    } finally {
      release(0);
    }
  }

  private void acquire() {
    int next = arrayCount - 1;
    try {
      for (int at = lastArrayAt; next >= 0; next--) {
        int before = (int) words[at];
        words[at] = arrays[next].acquire();
        at = before;
      }
    } finally {
      if (next >= 0) {
        release(next + 1);
      }
    }
  }

  private void release(int first) {
    for (int at = first; at < arrayCount; at++) {
      arrays[at].release();
    }
  }

  private Call none() {
    return value(NONE, 0);
  }

  private Call value(int kind, long bits) {
    arguments++;
    return word(kind).word(bits);
  }

  private Call word(long word) {
    if (length == words.length) {
      words = Arrays.copyOf(words, Math.multiplyExact(2, length));
    }
    words[length++] = word;
    return this;
  }
}
