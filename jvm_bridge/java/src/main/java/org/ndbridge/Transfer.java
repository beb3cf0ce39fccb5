package org.ndbridge;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.nio.ShortBuffer;
import java.util.Objects;
import java.util.function.Consumer;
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
    inPieces(array, start, target, (first, piece) -> {
      if (held == DType.FLOAT64 && array.dtype().isInteger() && array.dtype().byteSize() == 8) {
        requireExactAsDoubles(array, first, piece.remaining());
      }
      if (isDirect(array, held)) {
        withElements(array, first, piece.remaining(), elements -> copy(elements, piece));
        return;
      }
      try (NDArray dense = NDArray.empty(held, piece.remaining())) {
        pair(array, first, dense, (part, staged) -> part.copyTo(staged));
        withElements(dense, 0, piece.remaining(), elements -> copy(elements, piece));
      }
    });
  }

  static void write(NDArray array, long start, Buffer source) {
    if (!array.isWritable()) {
      throw new IllegalArgumentException("the array is read-only");
    }
    DType held = dtypeFor(array, source);
    inPieces(array, start, source, (first, piece) -> {
      if (isDirect(array, held)) {
        writeDirectly(array, first, piece);
        return;
      }
      try (NDArray dense = NDArray.empty(held, piece.remaining())) {
        withElements(dense, 0, piece.remaining(), elements -> copy(piece, elements));
        pair(array, first, dense, (part, staged) -> part.set(staged));
      }
    });
  }

  private static void writeDirectly(NDArray array, long first, Buffer piece) {
    long handle = array.acquire();
    try {
      long exposed = Native.exposeForWriting(handle);
      try {
        withElements(array, first, piece.remaining(), elements -> copy(piece, elements));
      } finally {
        Native.release(exposed);
      }
    } finally {
      array.release();
    }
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
    if (!holds(travelling(dtype, held), dtype)) {
      throw new IllegalArgumentException("reading " + dtype + " as " + held
          + " could lose information; use a wider type, as getDouble, toFloat64Array and "
          + "toFloat64Scalar do, or convert with asType first");
    }
  }

  /** Whether Java can reach the elements where they lie. */
  private static boolean isDirect(NDArray array, DType held) {
    return array.dtype() == held && array.layout().isRowMajor() && array.device() == Device.CPU;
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
      case FLOAT64 -> bytes.asDoubleBuffer();
      case FLOAT32 -> bytes.asFloatBuffer();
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
  private static DType travelling(DType own, DType held) {
    return own.isUnsigned() && held.isInteger() && own.byteSize() == held.byteSize() ? own : held;
  }

  /** As in NumPy's safe casting. Whether a double holds a 64-bit integer depends on its value. */
  private static boolean holds(DType wide, DType narrow) {
    return wide == narrow || wide == DType.FLOAT64 || narrow == DType.BOOL
        || !narrow.isFloat() && wide.byteSize() > narrow.byteSize();
  }

  private interface PieceAction {
    void accept(long first, Buffer piece);
  }

  private static void inPieces(NDArray array, long start, Buffer buffer, PieceAction action) {
    Buffer whole = buffer.slice();
    int count = whole.remaining();
    Objects.checkFromIndexSize(start, count, array.size());
    for (long done = 0; done < count; done += MOST_AT_ONCE) {
      action.accept(
          start + done, whole.slice((int) done, (int) Math.min(MOST_AT_ONCE, count - done)));
    }
  }

  /** The buffer is valid only during {@code action}. */
  private static void withElements(NDArray dense, long first, int count, Consumer<Buffer> action) {
    dense.acquire();
    try {
      Layout layout = dense.layout();
      int width = layout.dtype().byteSize();
      ByteBuffer bytes = Native.window(layout.address() + first * width, count * width);
      action.accept(viewAs(bytes.order(ByteOrder.nativeOrder()), layout.dtype()));
    } finally {
      dense.release();
    }
  }

  private static void copy(Buffer from, Buffer to) {
    if (to instanceof DoubleBuffer doubles) {
      doubles.put((DoubleBuffer) from);
    } else if (to instanceof FloatBuffer floats) {
      floats.put((FloatBuffer) from);
    } else if (to instanceof LongBuffer longs) {
      longs.put((LongBuffer) from);
    } else if (to instanceof IntBuffer ints) {
      ints.put((IntBuffer) from);
    } else if (to instanceof ShortBuffer shorts) {
      shorts.put((ShortBuffer) from);
    } else {
      ((ByteBuffer) to).put((ByteBuffer) from);
    }
  }

  private interface PairAction {
    void accept(NDArray part, NDArray staged);
  }

  /**
   * Splits the elements of {@code array} from {@code first} on into views, each with the matching
   * view of the vector {@code dense}: the end of a row, whole rows, and the start of a row.
   */
  @SuppressWarnings("try")
  private static void pair(NDArray array, long first, NDArray dense, PairAction action) {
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
