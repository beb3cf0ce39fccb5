package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BadInputTest extends Checks {
  @Test
  void eachStatusHasItsException() {
    NDArray bytes = NDArray.zeros(DType.INT8, 2);
    assertRefused("broadcast", () -> bytes.add(NDArray.zeros(3)));
    assertRefused("does not fit the int8", () -> bytes.addInplace(0.5));
    assertFails(IndexOutOfBoundsException.class, "axis 3", () -> bytes.sum(3));
    assertFails(IndexOutOfBoundsException.class, "index 2", () -> bytes.at(2));
    assertFails(ArithmeticException.class, "300 does not fit", () -> bytes.add(300));
    assertFails(OutOfMemoryError.class, "cannot allocate", () -> NDArray.zeros(1L << 45));
    assertRefused("y must have shape [2]", () -> Blas.axpy(1, NDArray.ones(2), NDArray.ones(3)));
    assertRefused("step", () -> NDArray.arange(0, 1, 0));
  }

  @Test
  void aRefusalNamesItsCause() {
    NDArray three = NDArray.arange(3);
    assertFails(NullPointerException.class, "an operand is null", () -> three.add((NDArray) null));
    assertFails(NullPointerException.class, "row 1 is null",
        () -> NDArray.array(new double[][] {{1}, null}));
    assertRefused("rows do not fit", () -> NDArray.zeros(3_000_000_000L, 0).toDoubleMatrix());
    assertRefused("pass a list of indices as an array", () -> three.get("[0, 2]"));
    assertRefused("normal: the scale", () -> new Generator(1).normal(0, -1, 2));
    assertValues(three.get(List.of(true, false, true)), 0, 2);
  }

  @Test
  void rangesAndSlicesTakeTheLargestNumbers() {
    assertEquals(Long.MAX_VALUE - 1,
        NDArray.arange(Long.MIN_VALUE, Long.MAX_VALUE, Long.MAX_VALUE).at(2).toLongScalar());
    assertValues(NDArray.arange(3).sliceAxis(0, Long.MAX_VALUE, Long.MIN_VALUE, Long.MIN_VALUE), 2);
  }

  @Test
  void theThreadCountCanBeSet() {
    int before = Engine.getNumThreads();
    Engine.setNumThreads(3);
    assertEquals(3, Engine.getNumThreads());
    Engine.setNumThreads(before);
    assertRefused("thread", () -> Engine.setNumThreads(-1));
  }

  /** Every public method, with null, closed, empty and extreme arguments: a value or a refusal. */
  @Test
  void nothingCrashes() throws IllegalAccessException {
    NDArray closed = NDArray.ones(2);
    closed.close();
    List<Object> arrays =
        List.of(closed, NDArray.zeros(0, 2), NDArray.scalar(-1), NDArray.ones(DType.BOOL, 2),
            NDArray.ones(2, 2), NDArray.ones(DType.FLOAT32, 1).broadcastTo(2));
    Map<Class<?>, List<Object>> choices = new HashMap<>();
    choices.put(NDArray.class, arrays);
    choices.put(long.class, List.of(0L, -1L, 2L, Long.MIN_VALUE, Long.MAX_VALUE));
    choices.put(int.class, List.of(0, -1, 1, Integer.MIN_VALUE, Integer.MAX_VALUE));
    choices.put(double.class, List.of(0.0, 0.5, Double.NaN, Double.NEGATIVE_INFINITY, 1e300));
    choices.put(boolean.class, List.of(true, false));
    choices.put(long[].class,
        List.of(new long[0], new long[] {-1, 2}, new long[40], new long[] {1L << 62, 4}));
    choices.put(int[].class, List.of(new int[0], new int[] {0, 0}, new int[] {-1}, new int[40]));
    choices.put(
        long[][].class, List.of(new long[0][], new long[][] {{1, -1}, null}, new long[40][2]));
    choices.put(DType.class, List.of((Object[]) DType.values()));
    choices.put(String.class, List.of("", "1:, ::0", "ij,j", "edge", "\0\u00e9"));
    choices.put(List.class, List.of(List.of(), arrays.subList(1, 3), arrays.subList(4, 6)));
    choices.put(Object.class, List.of(":", 0, new Object[] {"...", new int[] {9}}, arrays.get(3)));
    Random random = new Random(0);
    List<Method> methods =
        Stream.of(NDArray.class, Linalg.class, Blas.class, Generator.class)
            .flatMap(type -> Stream.of(type.getMethods()))
            .filter(method
                -> method.getDeclaringClass() != Object.class && !method.getName().equals("close"))
            .sorted(Comparator.comparing(Method::toString))
            .toList();
    assertTrue(methods.size() > 300);
    for (Method method : methods) {
      for (int attempt = 0; attempt < 12; attempt++) {
        Object[] arguments = Stream.of(method.getParameterTypes())
                                 .map(type -> pick(random, choices.get(type), !type.isPrimitive()))
                                 .toArray();
        boolean draws = method.getDeclaringClass() == Generator.class;
        try {
          method.invoke(draws ? new Generator(0) : pick(random, arrays, false), arguments);
        } catch (InvocationTargetException failure) {
          // A length may be valid, and still too large.
          if (!(failure.getCause() instanceof OutOfMemoryError)) {
            assertInstanceOf(RuntimeException.class, failure.getCause(), method.toString());
          }
        }
      }
    }
  }

  private static Object pick(Random random, List<Object> choices, boolean nullable) {
    boolean none = choices == null || nullable && random.nextInt(10) == 0;
    return none ? null : choices.get(random.nextInt(choices.size()));
  }
}
