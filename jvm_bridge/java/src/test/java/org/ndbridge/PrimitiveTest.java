package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class PrimitiveTest extends Checks {
  @Test
  void equalValuesAreEqualInEitherPrecision() {
    for (double value : new double[] {0.5, Double.NaN, Double.NEGATIVE_INFINITY}) {
      assertEquals(new Float32(value), new Float64(value));
      assertEquals(new Float32(value).hashCode(), new Float64(value).hashCode());
    }
    assertEquals(new Float32(-0.0), new Float64(0));
    assertEquals(new Float32(-0.0).hashCode(), new Float64(0).hashCode());
    assertNotEquals(new Float32(0.1), new Float64(0.1));
  }

  @Test
  void theyAreOrderedByExactValue() {
    List<Primitive> ordered = List.of(
        new Float32(1).negate(), new Float64(0.1), new Float32(0.1), new Float64(Double.NaN));
    assertEquals(ordered, Stream.of(3, 2, 0, 1).map(ordered::get).sorted().toList());
  }

  @Test
  void theyKeepTheirPrecision() {
    assertEquals(0.1f, new Float32(0.1).data());
    assertEquals("0.1 -0.1", new Float32(0.1) + " " + new Float64(0.1).negate());
    assertEquals(DType.FLOAT32, NDArray.scalar(new Float32(0.1)).toPrimitive().dtype());
    assertEquals(new Float64(0.1), NDArray.scalar(0.1).toPrimitive());
  }

  @Test
  void aDoubleNeverPassesThroughFloat32() {
    double fine = 1 + 0x1p-40;
    assertValues(NDArray.zeros(1).add(fine), fine);
    assertValues(NDArray.ones(DType.FLOAT32, 1).multiply(new Float64(fine)), fine);
    assertValues(NDArray.zeros(1).set(fine).addInplace(fine), 2 * fine);
    assertEquals(Long.MAX_VALUE, NDArray.scalar(1).add(Long.MAX_VALUE - 1).toLongScalar());
  }
}
