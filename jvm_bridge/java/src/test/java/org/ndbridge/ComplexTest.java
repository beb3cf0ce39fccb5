package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class ComplexTest extends Checks {
  private static final double[] PARTS = {1, 2, 3, -4, 0, 0, 0, 5};

  @Test
  void elementsCrossInterleavedOrAsParts() {
    NDArray z = NDArray.complex(PARTS, 2, 2);
    assertEquals(DType.COMPLEX128, z.dtype());
    assertArrayEquals(
        new double[] {1, 2, 0, 0, 3, -4, 0, 5}, z.transpose().toInterleavedDoubleArray());
    NDArray joined = NDArray.complex(z.real().toDoubleArray(), z.imag().toDoubleArray());
    assertArrayEquals(PARTS, joined.toInterleavedDoubleArray());
    assertArrayEquals(new boolean[] {true, true, false, true}, z.toBooleanArray());
    assertTrue(z.getBoolean(1, 1));
    assertFalse(z.getBoolean(1, 0));

    NDArray single = NDArray.complex(new float[] {1}, new float[] {2});
    assertEquals(DType.COMPLEX64, single.dtype());
    assertArrayEquals(new float[] {-3, 4}, single.square().toInterleavedFloatArray());
    ByteBuffer bytes = ByteBuffer.allocate(8).putFloat(1).putFloat(2).flip();
    assertTrue(NDArray.fromBytes(bytes, DType.COMPLEX64).arrayEqual(single));
  }

  @Test
  void arithmeticAndPrinting() {
    NDArray z = NDArray.complex(PARTS).slice(0, 2).multiply(NDArray.complex(0, -1)).add(1);
    assertEquals("NDArray([3.0-1.0j, -3.0-3.0j], dtype=complex128)", z.toString());
    assertEquals("NDArray(3.0+1.0j, dtype=complex128)", z.at(0).conj().toString());
  }

  @Test
  void noReadDropsAPart() {
    NDArray z = NDArray.complex(PARTS);
    for (Executable read :
        List.<Executable>of(z::toDoubleArray, z::toLongArray, z::toInterleavedFloatArray,
            ()
                -> z.getDouble(0),
            ()
                -> z.getLong(0),
            ()
                -> z.asType(DType.FLOAT64),
            z.real()::toInterleavedDoubleArray,
            ()
                -> NDArray.complex(new double[3]),
            () -> NDArray.complex(new double[1], new double[2]))) {
      assertThrows(IllegalArgumentException.class, read);
    }
  }

  @Test
  void npyFiles(@TempDir Path folder) throws IOException {
    NDArray z = NDArray.complex(PARTS, 2, 2).transpose();
    ArrayFiles.save(folder.resolve("z.npy"), z);
    assertTrue(ArrayFiles.load(folder.resolve("z.npy")).arrayEqual(z));
  }
}
