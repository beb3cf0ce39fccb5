package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ElementsTest extends Checks {
  @Test
  void everyJavaArrayComesBack() {
    double[] doubles = {0.1, -0.0, Double.MIN_VALUE, Double.NaN};
    assertArrayEquals(doubles, NDArray.array(doubles, 2, 2).toFloat64Array());
    float[] floats = {0.1f, Float.MIN_VALUE};
    assertArrayEquals(floats, NDArray.array(floats).toArray());
    long[] longs = {Long.MIN_VALUE, Long.MAX_VALUE};
    assertArrayEquals(longs, NDArray.array(longs).toLongArray());
    assertArrayEquals(new int[] {-1, 2}, NDArray.array(new int[] {-1, 2}).toIntArray());
    assertArrayEquals(new short[] {-1, 2}, NDArray.array(new short[] {-1, 2}).toShortArray());
    assertArrayEquals(new byte[] {-1, 2}, NDArray.array(new byte[] {-1, 2}).toByteArray());
    boolean[] flags = {true, false};
    assertArrayEquals(flags, NDArray.array(flags).toBooleanArray());
    assertValues(NDArray.array(new float[][] {{1, 2}, {3, 4}}).transpose(), 1, 3, 2, 4);
    assertValues(NDArray.array(new double[0], 2, 0));
  }

  @Test
  void readingNeverNarrows() {
    assertRefused("toFloat64Array", NDArray.ones(2)::toArray);
    assertRefused("toFloat64Scalar", NDArray.ones(1)::toScalar);
    assertRefused("int32 as float32", NDArray.ones(DType.INT32, 1)::toArray);
    assertRefused("int64 as int32", NDArray.arange(2)::toIntArray);
    assertRefused("float32 as int64", NDArray.ones(DType.FLOAT32, 1)::toLongArray);
    assertValues(NDArray.array(new float[] {0.1f}), 0.1f);
  }

  @Test
  void noIntegerIsRoundedOnItsWayOut() {
    long odd = (1L << 53) + 1;
    NDArray one = NDArray.scalar(odd);
    assertRefused("would round 9007199254740993", one::toFloat64Array);
    assertRefused("would round 9007199254740993", one::toFloat64Scalar);
    assertRefused("would round 9007199254740993", one::toPrimitive);
    NDArray strided =
        NDArray.array(new long[] {-odd, 0, 5, 0, 7, 0}, 3, 2).transpose().at(0).flip(0);
    assertRefused("would round -9007199254740993", () -> strided.read(1, DoubleBuffer.allocate(2)));
    strided.read(0, DoubleBuffer.allocate(2));
    assertValues(one.asType(DType.FLOAT64), 0x1p53);

    Random random = new Random(0);
    for (int trial = 0; trial < 2000; trial++) {
      long bits = random.nextLong() >> random.nextInt(14) << random.nextInt(14);
      long value = trial < 4 ? new long[] {0, -1, Long.MIN_VALUE, Long.MAX_VALUE}[trial] : bits;
      checkExactOrRefused(NDArray.scalar(value), new BigDecimal(value));
      checkExactOrRefused(
          NDArray.scalar(value).asType(DType.UINT64), new BigDecimal(Long.toUnsignedString(value)));
    }
  }

  private static void checkExactOrRefused(NDArray array, BigDecimal value) {
    if (new BigDecimal(value.doubleValue()).compareTo(value) == 0) {
      assertValues(array, value.doubleValue());
    } else {
      assertRefused("would round " + value, array::toFloat64Array);
    }
  }

  @Test
  void aRangeOfIntegersIsExactInAnyDtype() {
    long odd = (1L << 53) + 1;
    assertArrayEquals(
        new long[] {odd, odd + 1}, NDArray.arange(DType.INT64, odd, odd + 2, 1).toLongArray());
    assertValues(NDArray.arange(DType.UINT8, 255, -1, -85), 255, 170, 85, 0);
    assertValues(NDArray.arange(DType.FLOAT32, 1, 4, 2), 1, 3);
    assertValues(NDArray.arange(DType.INT8, 500, 0, 1));
    assertFails(ArithmeticException.class, "128 does not fit in int8",
        () -> NDArray.arange(DType.INT8, 0, 129, 1));
  }

  @Test
  void unsignedElementsAreBitsAtTheirWidthAndValuesAbove() {
    NDArray largest = NDArray.full(DType.UINT8, new long[] {1}, 255);
    assertArrayEquals(new byte[] {-1}, largest.toByteArray());
    assertArrayEquals(new int[] {255}, largest.toIntArray());
  }

  @Test
  void bytesAreReadInTheBuffersOrder() {
    for (ByteOrder order : new ByteOrder[] {ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN}) {
      ByteBuffer bytes = ByteBuffer.allocateDirect(17).order(order);
      bytes.put((byte) 0).putDouble(0.1).putDouble(-2).position(1);
      assertValues(NDArray.fromBytes(bytes, DType.FLOAT64), 0.1, -2);
      assertValues(NDArray.array(bytes.asDoubleBuffer().asReadOnlyBuffer()), 0.1, -2);
      assertEquals(1, bytes.position());
      NDArray.ones(2).read(0, bytes.asDoubleBuffer());
      assertEquals(1, bytes.getDouble(9));
    }
    assertValues(NDArray.fromBytes(ByteBuffer.wrap(new byte[] {0, 7}), DType.BOOL).sum(), 1);
  }

  @Test
  void everyRangeOfAStridedViewIsReadAndWritten() {
    NDArray view = NDArray.arange(24).reshape(2, 3, 4).transpose().flip(0);
    long[] flat =
        IntStream.range(0, 24).mapToLong(at -> at % 2 * 12 + at / 2 % 3 * 4 + 3 - at / 6).toArray();
    for (int start = 0; start <= 24; start++) {
      for (int stop = start; stop <= 24; stop++) {
        LongBuffer found = LongBuffer.allocate(stop - start);
        view.read(start, found);
        assertArrayEquals(Arrays.copyOfRange(flat, start, stop), found.array());
        assertEquals(0, found.remaining());

        NDArray target = NDArray.zeros(DType.INT32, 2, 3, 4).transpose().flip(0);
        target.write(start, found.flip());
        long[] expected = new long[24];
        System.arraycopy(flat, start, expected, start, stop - start);
        assertArrayEquals(expected, target.toLongArray());
      }
    }
  }

  @Test
  void aLongCopyIsMadeInPieces() {
    int[] values = IntStream.range(0, 5_000_000).toArray();
    assertArrayEquals(values, NDArray.array(values).toIntArray());
    assertArrayEquals(
        values, NDArray.array(values, 5, 1_000_000).flip(1).copy().flip(1).toIntArray());
  }

  @Test
  void rangesReachPastTwoGibibytes() {
    long size = (1L << 31) + 8;
    NDArray huge = NDArray.empty(DType.INT16, size);
    huge.write(size - 2, IntBuffer.wrap(new int[] {5, 6}));
    assertValues(huge.slice(-2, size), 5, 6);
    byte[] last = new byte[4];
    huge.read(size - 2, ByteBuffer.wrap(last).asShortBuffer());
    assertArrayEquals(new byte[] {0, 5, 0, 6}, last);
    assertRefused("2147483656 elements do not fit", huge::toShortArray);
  }

  @Test
  void aCopyCrossesFromOneWindowToTheNext() {
    NDArray huge = NDArray.empty(DType.INT64, (1L << 27) + 8);
    long boundary = (-huge.layout().address() & (1L << 30) - 1) / Long.BYTES;
    long start = Math.max(0, boundary - 2);
    huge.write(start, LongBuffer.wrap(new long[] {9, 1, 2, 3, 4}, 1, 4));
    assertValues(huge.slice(start, start + 4).sum(), 10);
    assertValues(huge.slice(start, start + 4), 1, 2, 3, 4);
    assertEquals(4, huge.getLong(start + 3));
    long[] found = new long[4];
    huge.read(start + 2, LongBuffer.wrap(found, 1, 2));
    assertArrayEquals(new long[] {0, 3, 4, 0}, found);
  }

  @Test
  void anythingButZeroIsTrue() {
    assertArrayEquals(new boolean[] {false, true, true, true},
        NDArray.array(new double[] {-0.0, 0.5, 256, Double.NaN}).toBooleanArray());
  }

  @Test
  void badCopiesAreRefused() {
    NDArray three = NDArray.zeros(3);
    for (long start : new long[] {-1, 2, Long.MAX_VALUE}) {
      assertThrows(
          IndexOutOfBoundsException.class, () -> three.read(start, DoubleBuffer.allocate(2)));
      assertThrows(
          IndexOutOfBoundsException.class, () -> three.write(start, DoubleBuffer.allocate(2)));
    }
    assertThrows(ReadOnlyBufferException.class,
        () -> three.read(0, DoubleBuffer.allocate(1).asReadOnlyBuffer()));
    assertRefused("read-only", () -> three.broadcastTo(3).set(new double[3]));
    assertRefused("3 elements, but there are 2", () -> three.set(new float[2]));
    assertRefused("4 elements, but there are 3", () -> NDArray.array(new int[3], 2, 2));
    assertRefused("row 1 has 1", () -> NDArray.array(new double[][] {{1, 2}, {3}}));
    assertRefused("whole number", () -> NDArray.fromBytes(ByteBuffer.allocate(5), DType.INT32));
    assertRefused("text", () -> NDArray.array(CharBuffer.wrap("1")));
    assertRefused("has 3", three::toFloat64Scalar);
  }

  @Test
  void printingIsShort() {
    assertEquals(
        "NDArray([[0, 1], [2, 3]], dtype=int64)", NDArray.arange(4).reshape(2, 2).toString());
    assertEquals("NDArray([0, 1, 2, ..., 1997, 1998, 1999], shape=[2000], dtype=int64)",
        NDArray.arange(2000).toString());
    assertEquals("NDArray(18446744073709551615, dtype=uint64)",
        NDArray.scalar(-1).asType(DType.UINT64).toString());
  }
}
