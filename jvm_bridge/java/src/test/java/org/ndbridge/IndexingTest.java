package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.util.EnumSet;
import java.util.List;
import org.junit.jupiter.api.Test;

/** Keys, single elements, and matrices and lists of Java's. */
class IndexingTest extends Checks {
  private static NDArray grid() {
    return NDArray.arange(6.0).reshape(2, 3);
  }

  @Test
  void aSliceIsAViewAndAnElementIsACopy() {
    NDArray a = grid();
    a.get("1:, ::2").set(-1);
    a.get(0, 0).set(7);
    a.at(0, 1).set(8);
    assertValues(a, 0, 8, 2, -1, 4, -1);
    assertSame(a, a.setDouble(0.5, -1, 1).setLong(3, 0, 0));
    assertValues(a, 3, 8, 2, -1, 0.5, -1);
  }

  @Test
  void anyNumberOfPositionsGivesAView() {
    NDArray a = NDArray.zeros(2, 1, 3, 1, 2, 2);
    a.at(1, 0, -1).at().at(0).at(1, 0).at().set(5);
    a.setLong(6, 1, 0, 2, 0, 1, 1);
    assertArrayEquals(new long[] {2, 1, 3, 1, 2, 2}, a.shape());
    assertValues(a.ravel().slice(21, 24), 0, 5, 6);
    assertFails(IndexOutOfBoundsException.class, "index 2", () -> a.at(2));
    assertFails(IndexOutOfBoundsException.class, "index 3", () -> grid().setDouble(1, 0, 3));
    assertFails(IndexOutOfBoundsException.class, "too many", () -> a.at(new long[100]));
    assertFails(
        ArithmeticException.class, "300", () -> NDArray.zeros(DType.INT8, 1).setLong(300, 0));
  }

  @Test
  void badKeysAreNamed() {
    NDArray a = grid();
    assertRefused("'1:x' is not an integer, a slice, None or ...", () -> a.get("1:x"));
    assertRefused("not java.lang.Double", () -> a.get(0.5));
    assertRefused("read-only", () -> a.broadcastTo(2, 3).setDouble(1, 0, 0));
    assertFails(
        IndexOutOfBoundsException.class, "mask of shape [2]", () -> a.get(":", new boolean[2]));
    assertFails(IndexOutOfBoundsException.class, "too many", () -> a.get(":, :", 0));
    assertFails(IndexOutOfBoundsException.class, "index 3", () -> a.getDouble(0, 3));
    assertFails(IndexOutOfBoundsException.class, "got 1", () -> a.getDouble(0));
    assertFails(IndexOutOfBoundsException.class, "got 1", () -> a.setDouble(1, 0));
    assertFails(IndexOutOfBoundsException.class, "axis 2", () -> a.size(2));
    a.close();
    assertFails(IllegalStateException.class, "closed", () -> a.getDouble(0, 0));
  }

  @Test
  void anElementIsReadAsTheWholeArrayIs() {
    for (DType dtype : EnumSet.range(DType.BOOL, DType.FLOAT64)) {
      NDArray a = NDArray.arange(-3, 3).multiply(40).asType(dtype).reshape(2, 3).flip().transpose();
      assertEquals(3, a.size(0));
      for (int i = 0; i < 3; i++) {
        assertEquals(a.toBooleanMatrix()[i][1], a.getBoolean(i, 1));
        if (dtype != DType.UINT64) {
          assertEquals(a.toDoubleMatrix()[i][1], a.getDouble(i - 3, -1));
        }
        if (!dtype.isFloat()) {
          assertEquals(a.toLongMatrix()[i][1], a.getLong(i, 1));
        }
        if (!dtype.isFloat() && dtype.byteSize() <= 4) {
          assertEquals(a.toIntMatrix()[i][1], a.getInt(i, 1));
        }
        if (dtype == DType.FLOAT32 || dtype.byteSize() <= 2) {
          assertEquals(a.toFloatMatrix()[i][1], a.getFloat(i, 1));
        }
      }
    }
    assertEquals(0x1p63, NDArray.scalar(Long.MIN_VALUE).asType(DType.UINT64).getDouble());
    assertFalse(NDArray.scalar(-0.0).getBoolean());
    assertTrue(NDArray.scalar(Double.NaN).getBoolean());
  }

  @Test
  void readingNeverRounds() {
    assertRefused("float64 as float32", () -> grid().getFloat(0, 0));
    assertRefused("float64 as int64", () -> grid().getLong(0, 0));
    assertRefused("int64 as int32", () -> NDArray.arange(2).getInt(0));
    assertRefused("would round", () -> NDArray.scalar(Long.MAX_VALUE).getDouble());
    assertRefused("2 axes", () -> NDArray.zeros(3).toDoubleMatrix());
  }

  @Test
  void matricesComeBackAsTheyWent() {
    long[][] longs = {{1, Long.MAX_VALUE}, {3, 4}};
    int[][] ints = {{1}, {-2}};
    boolean[][] flags = {{true, false}};
    assertArrayEquals(longs, NDArray.array(longs).toLongMatrix());
    assertArrayEquals(ints, NDArray.array(ints).toIntMatrix());
    assertArrayEquals(flags, NDArray.array(flags).toBooleanMatrix());
    assertArrayEquals(new double[2][0], NDArray.zeros(2, 0).toDoubleMatrix());
  }

  @Test
  void aListHasTheDTypeOfItsNumbers() {
    assertValues(NDArray.array(List.of(0.1, 2.0), 2, 1), 0.1, 2);
    assertEquals(DType.FLOAT64, NDArray.array(List.of()).dtype());
    assertEquals(DType.FLOAT32, NDArray.array(List.of(0.1f, new Float32(2))).dtype());
    assertEquals(DType.INT32, NDArray.array(List.of(1, 2)).dtype());
    assertEquals(Long.MAX_VALUE, NDArray.array(List.of(1, Long.MAX_VALUE)).getLong(1));
    assertValues(NDArray.array(List.of(0.5f, 16_777_217)), 0.5, 16_777_217);
    assertRefused("would round", () -> NDArray.array(List.of(0.5, Long.MAX_VALUE)));
    assertRefused("BigDecimal", () -> NDArray.array(List.of(BigDecimal.ONE)));
  }
}
