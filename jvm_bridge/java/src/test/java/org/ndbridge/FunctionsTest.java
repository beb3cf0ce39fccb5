package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** How the table's functions are called. The Python tests compare their results. */
class FunctionsTest extends Checks {
  /** JPype would choose it over {@code double}, and round the number. */
  @Test
  void noMethodTakesAFloat() {
    assertEquals(List.of(),
        Stream.of(NDArray.class, Linalg.class, Blas.class, Generator.class)
            .flatMap(type -> Stream.of(type.getMethods()))
            .filter(method -> List.of(method.getParameterTypes()).contains(float.class))
            .toList());
  }

  @Test
  void methodReferencesAreUnambiguous() {
    Stream<NDArray> arrays = Stream.of(NDArray.ones(2), NDArray.zeros(2));
    assertValues(arrays.map(NDArray::sqrt).map(NDArray::sum).reduce(NDArray::maximum).get(), 2);
    assertValues(Stream.of(NDArray.ones(1), NDArray.ones(1)).reduce(NDArray::add).get(), 2);
  }

  @Test
  void aTargetIsReturnedItself() {
    NDArray a = NDArray.ones(2, 2);
    NDArray empty = NDArray.zeros(0);
    assertSame(a, a.addInplace(1));
    assertSame(a, a.negativeInto(a));
    assertSame(a, Blas.gemm(1, a.copy(), NDArray.eye(2), 1, a));
    assertSame(empty, empty.expInto(empty));
    assertValues(a, -4, -4, -4, -4);
    assertValues(Blas.gemm(1, a, NDArray.eye(2), 0, null, true), -4, -4, -4, -4);
  }

  @Test
  void manyArgumentsAndResultsAreAllReleased() {
    List<NDArray> arrays = new ArrayList<>(NDArray.arange(100).unstack());
    assertValues(NDArray.stack(arrays).sum(), 4950);
    arrays.get(50).close();
    assertFails(IllegalStateException.class, "closed", () -> NDArray.stack(arrays));
    assertRefused("without axes", () -> NDArray.concat(Collections.nCopies(9, arrays.get(0))));
  }

  @Test
  void messagesUseJavasNames() {
    NDArray a = NDArray.ones(2, 3);
    assertRefused("oneHot: numClasses cannot", () -> NDArray.arange(2).oneHot(-1));
    assertRefused("padWidth", () -> a.pad(new long[0][]));
    assertRefused("lesser: ", () -> a.lesser(NDArray.ones(2)));
    assertRefused("[2, 3] and [2]", () -> a.div(NDArray.ones(2)));
    assertRefused("'no_such (1,)'", () -> a.pad(1, "no_such (1,)"));
    assertFails(IndexOutOfBoundsException.class, "swapAxes: ", () -> a.swapAxes(0, 2));
    assertFails(NullPointerException.class, "weight", () -> a.conv(null, null));
  }

  @Test
  void aShuffleIsAPermutation() {
    long[] order = new Generator(3).permutation(5).toLongArray();
    Generator generator = new Generator(3);
    List<Long> items = new ArrayList<>(List.of(0L, 1L, 2L, 3L, 4L));
    generator.shuffle(items);
    assertArrayEquals(order, NDArray.array(items).toLongArray());
    NDArray array = NDArray.arange(5);
    generator.seed(3);
    generator.shuffle(array);
    assertArrayEquals(order, array.toLongArray());
    assertFails(IndexOutOfBoundsException.class, "axis", () -> generator.shuffle(array.at(0)));
  }
}
