package org.ndbridge;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.ShortBuffer;
import java.util.Arrays;
import java.util.Objects;
import org.ndbridge.internal.Native;

/** Copies between a range of an array's row-major elements and a buffer, whose position stays. */
final class Transfer {
  /** Bounds the temporary that a conversion, a strided array or a GPU's needs. */
  private static final int MOST_AT_ONCE = 1 << 22;

  private static final int DOUBLE_DIGITS = 53;

  private Transfer() {}

  static void read(NDArray array, long start, Buffer target) {
    DType held = dtypeFor(array, target);
    requireReadable(array.dtype(), held);
    if (target.isReadOnly()) {
      throw new ReadOnlyBufferException();
    }
    read(array, start, target, held);
  }

  /** The target takes its elements as {@code held}, which has their width. */
  static void read(NDArray array, long start, Buffer target, DType held) {
    int at = target.position();
    int count = target.remaining();
    Objects.checkFromIndexSize(start, count, array.size());
    boolean direct = isDirect(array, held);
    for (int done = 0, length; done < count; done += length) {
      length = Math.min(MOST_AT_ONCE, count - done);
      if (direct) {
        copyOut(array, start + done, target, at + done, length);
      } else {
        readStaged(array, start + done, target, at + done, length, held);
      }
    }
  }

  static void write(NDArray array, long start, Buffer source) {
    if (!array.isWritable()) {
      throw new IllegalArgumentException("the array is read-only");
    }
    DType held = dtypeFor(array, source);
    if (!isDirect(array, held)) {
      fill(array, start, source, held);
      return;
    }
    long handle = array.acquire();
    try {
      long exposed = Native.exposeForWriting(handle);
      try {
        fill(array, start, source, held);
      } finally {
        Native.release(exposed);
      }
    } finally {
      array.release();
    }
  }

  /** The engine does not count a direct copy as a write, so that needs a new or exposed array. */
  static void fill(NDArray array, long start, Buffer source, DType held) {
    int at = source.position();
    int count = source.remaining();
    Objects.checkFromIndexSize(start, count, array.size());
    boolean direct = isDirect(array, held);
    for (int done = 0, length; done < count; done += length) {
      length = Math.min(MOST_AT_ONCE, count - done);
      if (direct) {
        copyIn(array, start + done, source, at + done, length);
      } else {
        writeStaged(array, start + done, source, at + done, length, held);
      }
    }
  }

  private static void copyOut(NDArray dense, long first, Buffer target, int at, int count) {
    dense.acquire();
    try {
      Window.read(dense.layout().addressOf(first), target, at, count);
    } finally {
      dense.release();
    }
  }

  private static void copyIn(NDArray dense, long first, Buffer source, int at, int count) {
    dense.acquire();
    try {
      Window.write(dense.layout().addressOf(first), source, at, count);
    } finally {
      dense.release();
    }
  }

  private static void readStaged(
      NDArray array, long first, Buffer target, int at, int count, DType held) {
    if (held == DType.FLOAT64 && array.dtype().isInteger() && array.dtype().byteSize() == 8) {
      requireExactAsDoubles(array, first, count);
    }
    try (NDArray dense = stage(array, count, held)) {
      pair(array, first, dense, (part, staged) -> part.copyTo(staged));
      copyOut(dense, 0, target, at, count);
    }
  }

  private static void writeStaged(
      NDArray array, long first, Buffer source, int at, int count, DType held) {
    try (NDArray dense = stage(array, count, held)) {
      copyIn(dense, 0, source, at, count);
      pair(array, first, dense, (part, staged) -> part.set(staged));
    }
  }

  /** Room for some of an array's elements: a vector, unless that is all of them. */
  private static NDArray stage(NDArray array, int count, DType held) {
    return NDArray.empty(held, count == array.size() ? array.layout().shape() : new long[] {count});
  }

  private static void requireExactAsDoubles(NDArray integers, long first, int count) {
    long[] values = new long[count];
    read(integers, first, LongBuffer.wrap(values));
    DType dtype = integers.dtype();
    for (long value : values) {
      requireExactAsDouble(dtype, value);
    }
  }

  static void requireExactAsDouble(DType dtype, long value) {
    boolean unsigned = dtype.isUnsigned();
    long magnitude = unsigned ? value : Math.abs(value);
    if (magnitude >>> Long.numberOfTrailingZeros(magnitude) >>> DOUBLE_DIGITS != 0) {
      throw new IllegalArgumentException("reading " + dtype + " as float64 would round "
          + (unsigned ? Long.toUnsignedString(value) : Long.toString(value))
          + "; use toLongArray or toLongScalar, or convert with asType first");
    }
  }

  static void requireReadable(DType dtype, DType held) {
    Complex.requireReal(dtype);
    if (!holds(travelling(dtype, held), dtype)) {
      throw new IllegalArgumentException("reading " + dtype + " as " + held
          + " could lose information; use a wider type, as getDouble, toFloat64Array and "
          + "toFloat64Scalar do, or convert with asType first");
    }
  }

  /** Whether Java can reach the elements where they lie. */
  private static boolean isDirect(NDArray array, DType held) {
    Layout layout = array.layout();
    return layout.dtype() == held && layout.rowMajor() && layout.device() == Device.CPU;
  }

  static DType dtypeOf(Buffer buffer) {
    if (buffer instanceof DoubleBuffer) {
      return DType.FLOAT64;
    } else if (buffer instanceof FloatBuffer) {
      return DType.FLOAT32;
    } else if (buffer instanceof LongBuffer) {
      return DType.INT64;
    } else if (buffer instanceof IntBuffer) {
      return DType.INT32;
    } else if (buffer instanceof ShortBuffer) {
      return DType.INT16;
    } else if (Objects.requireNonNull(buffer) instanceof ByteBuffer) {
      return DType.INT8;
    }
    throw new IllegalArgumentException("a CharBuffer holds text, not numbers");
  }

  static Buffer viewAs(ByteBuffer bytes, DType dtype) {
    if (bytes.remaining() % dtype.byteSize() != 0) {
      throw new IllegalArgumentException(
          bytes.remaining() + " bytes are not a whole number of " + dtype + " elements");
    }
    return switch (dtype) {
      case FLOAT64, COMPLEX128 -> bytes.asDoubleBuffer();
      case FLOAT32, COMPLEX64 -> bytes.asFloatBuffer();
      case INT64, UINT64 -> bytes.asLongBuffer();
      case INT32, UINT32 -> bytes.asIntBuffer();
      case INT16, UINT16 -> bytes.asShortBuffer();
      case INT8, UINT8, BOOL -> bytes;
    };
  }

  private static DType dtypeFor(NDArray array, Buffer buffer) {
    return travelling(array.dtype(), dtypeOf(buffer));
  }

  /** Java has no unsigned types, so those travel as bits in the signed type of their width. */
  static DType travelling(DType own, DType held) {
    return own.isUnsigned() && held.isInteger() && own.byteSize() == held.byteSize() ? own : held;
  }

  /** As in NumPy's safe casting. Whether a double holds a 64-bit integer depends on its value. */
  private static boolean holds(DType wide, DType narrow) {
    return wide == narrow || wide == DType.FLOAT64 || narrow == DType.BOOL
        || !narrow.isFloat() && wide.byteSize() > narrow.byteSize();
  }

  private interface PairAction {
    void accept(NDArray part, NDArray staged);
  }

  /**
   * Splits the elements of {@code array} from {@code first} on into views, each with the matching
   * view of {@code dense}: the end of a row, whole rows, and the start of a row.
   */
  @SuppressWarnings("try")
  private static void pair(NDArray array, long first, NDArray dense, PairAction action) {
    if (Arrays.equals(array.layout().shape(), dense.layout().shape())) {
      action.accept(array, dense);
      return;
    }
    try (Scope scope = Scope.open()) {
      long count = dense.size();
      if (count == array.size()) {
        action.accept(array, dense.reshape(array.shape()));
        return;
      }
      long rowSize = array.size() / array.shape()[0];
      for (long done = 0; done < count;) {
        long row = (first + done) / rowSize;
        long within = (first + done) % rowSize;
        long rows = within == 0 ? (count - done) / rowSize : 0;
        long length = rows > 0 ? rows * rowSize : Math.min(rowSize - within, count - done);
        NDArray part = rows > 0 ? array.slice(row, row + rows) : array.at(row);
        pair(part, within, dense.slice(done, done + length), action);
        done += length;
      }
    }
  }
}
