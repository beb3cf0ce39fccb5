package org.ndbridge;

import java.util.Collection;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.ndbridge.internal.Native;

/** Turns Java's values into the engine's keys. */
final class Keys {
  private Keys() {}

  static NDArray get(NDArray array, Object key) {
    return call(new Call(Table.ARRAY_GET_ITEM).with(array), key, call -> call);
  }

  static NDArray set(NDArray array, Object key, UnaryOperator<Call> value) {
    return call(new Call(Table.ARRAY_SET_ITEM).into(array), key, value);
  }

  static NDArray at(NDArray array, long[] index) {
    Function function = Table.ARRAY_GET_ITEM;
    long handle = array.acquire();
    try {
      return new NDArray(function.checked(
          Native.at(function.number(), handle, index, index.length, first(index))));
    } finally {
      array.release();
    }
  }

  /** Assigns a number of one of {@link Call}'s kinds. */
  static NDArray setElement(NDArray array, long[] index, int kind, long bits) {
    Elements.requireIndices(array.layout(), index.length);
    long handle = array.acquire();
    try {
      Table.ARRAY_SET_ITEM.checked(
          Native.setAt(handle, index, index.length, first(index), kind, bits));
      return array;
    } finally {
      array.release();
    }
  }

  private static long first(long[] index) {
    return index.length == 0 ? 0 : index[0];
  }

  private static NDArray call(Call call, Object key, UnaryOperator<Call> rest) {
    Object[] parts = key instanceof Object[] several ? several : new Object[] {key};
    NDArray[] made = new NDArray[parts.length];
    try {
      call.list(parts.length);
      for (int at = 0; at < parts.length; at++) {
        Object part = Objects.requireNonNull(parts[at], "a key is null");
        if (part instanceof String text) {
          call.with(text);
        } else if (part instanceof NDArray array) {
          call.with(array);
        } else if (isInteger(part)) {
          call.with(((Number) part).longValue());
        } else {
          made[at] = arrayOf(part);
          call.with(made[at]);
        }
      }
      return rest.apply(call).array();
    } finally {
      for (NDArray array : made) {
        if (array != null) {
          array.close();
        }
      }
    }
  }

  private static boolean isInteger(Object part) {
    return part instanceof Integer || part instanceof Long || part instanceof Short;
  }

  private static NDArray arrayOf(Object part) {
    if (part instanceof int[] indices) {
      return NDArray.array(indices);
    } else if (part instanceof long[] indices) {
      return NDArray.array(indices);
    } else if (part instanceof boolean[] mask) {
      return NDArray.array(mask);
    } else if (part instanceof Collection<?> items && items.stream().allMatch(Keys::isInteger)) {
      return NDArray.array(items.stream().mapToLong(item -> ((Number) item).longValue()).toArray());
    } else if (part instanceof Collection<?> items
        && items.stream().allMatch(Boolean.class ::isInstance)) {
      try (NDArray flags =
               NDArray.array(items.stream().mapToInt(x -> (Boolean) x ? 1 : 0).toArray())) {
        return flags.asType(DType.BOOL);
      }
    }
    throw new IllegalArgumentException(
        "a key is made of integers, text, masks and indices, not " + part.getClass().getTypeName());
  }
}
