package org.ndbridge;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import org.ndbridge.internal.Native;

/**
 * Reaches native memory without a JNI call. Making a direct buffer costs far more than a small
 * copy, so one serves all the arrays that start in a gibibyte of addresses, and is kept.
 *
 * <p>It knows nothing of arrays: the caller checks the bounds, and keeps the memory alive. Threads
 * share it, so no buffer's position ever moves.
 */
record Window(long base, ByteBuffer bytes, ShortBuffer shorts, IntBuffer ints, LongBuffer longs,
    FloatBuffer floats, DoubleBuffer doubles) {
  private static final int SPAN_BITS = 30;
  /** Threads may race to fill a place, since a window is immutable. */
  private static final Window[] KEPT = new Window[1024];

  /** The bits of an element of 1, 2, 4 or 8 bytes, extended with zeros. */
  static long load(long address, int width) {
    Window window = around(address);
    int at = (int) (address - window.base);
    return switch (width) {
      case 1 -> Byte.toUnsignedLong(window.bytes.get(at));
      case 2 -> Short.toUnsignedLong(window.bytes.getShort(at));
      case 4 -> Integer.toUnsignedLong(window.bytes.getInt(at));
      default -> window.bytes.getLong(at);
    };
  }

  /** Copies up to a gibibyte of aligned elements into {@code target}, from its index {@code at}. */
  static void read(long address, Buffer target, int at, int count) {
    Window window = around(address);
    int offset = (int) (address - window.base);
    if (target instanceof DoubleBuffer to) {
      to.put(at, window.doubles, offset / Double.BYTES, count);
    } else if (target instanceof FloatBuffer to) {
      to.put(at, window.floats, offset / Float.BYTES, count);
    } else if (target instanceof LongBuffer to) {
      to.put(at, window.longs, offset / Long.BYTES, count);
    } else if (target instanceof IntBuffer to) {
      to.put(at, window.ints, offset / Integer.BYTES, count);
    } else if (target instanceof ShortBuffer to) {
      to.put(at, window.shorts, offset / Short.BYTES, count);
    } else {
      ((ByteBuffer) target).put(at, window.bytes, offset, count);
    }
  }

  /** The reverse of {@link #read}. */
  static void write(long address, Buffer source, int at, int count) {
    Window window = around(address);
    int offset = (int) (address - window.base);
    if (source instanceof DoubleBuffer from) {
      window.doubles.put(offset / Double.BYTES, from, at, count);
    } else if (source instanceof FloatBuffer from) {
      window.floats.put(offset / Float.BYTES, from, at, count);
    } else if (source instanceof LongBuffer from) {
      window.longs.put(offset / Long.BYTES, from, at, count);
    } else if (source instanceof IntBuffer from) {
      window.ints.put(offset / Integer.BYTES, from, at, count);
    } else if (source instanceof ShortBuffer from) {
      window.shorts.put(offset / Short.BYTES, from, at, count);
    } else {
      window.bytes.put(offset, (ByteBuffer) source, at, count);
    }
  }

  private static Window around(long address) {
    long span = address >>> SPAN_BITS;
    int place = (int) span & KEPT.length - 1;
    Window window = KEPT[place];
    if (window == null || window.base >>> SPAN_BITS != span) {
      // JNI forbids a buffer at address 0.
      window = startingAt(span == 0 ? Long.BYTES : span << SPAN_BITS);
      KEPT[place] = window;
    }
    return window;
  }

  private static Window startingAt(long base) {
    ByteBuffer bytes = Native.window(base, Integer.MAX_VALUE).order(ByteOrder.nativeOrder());
    return new Window(base, bytes, bytes.asShortBuffer(), bytes.asIntBuffer(), bytes.asLongBuffer(),
        bytes.asFloatBuffer(), bytes.asDoubleBuffer());
  }
}
