package org.ndbridge;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.ndbridge.internal.Native;

class OpTableTest {
  /** Where a method has the name that MXNet's users know, and not the op's. */
  private static final Map<String, String> RENAMED = Map.of("divide", "div", "floor_divide",
      "floorDiv", "remainder", "mod", "less", "lesser", "less_equal", "lesserEqual");

  @Test
  void everyElementwiseOpHasAMethod() {
    int[] formulas =
        IntStream.range(0, Native.opCount()).filter(op -> Native.opArity(op) > 0).toArray();
    assertTrue(formulas.length > 70);
    assertEquals(List.of(),
        IntStream.of(formulas)
            .filter(op -> !hasMethod(Native.text(Native.opName(op)), Native.opArity(op)))
            .mapToObj(op -> Native.text(Native.opName(op)))
            .toList());
  }

  /** JPype would choose it over {@code double}, and round the number. */
  @Test
  void noMethodTakesAFloat() {
    assertEquals(List.of(),
        Stream.of(NDArray.class, Blas.class, Generator.class)
            .flatMap(type -> Stream.of(type.getMethods()))
            .filter(method -> List.of(method.getParameterTypes()).contains(float.class))
            .toList());
  }

  private static boolean hasMethod(String op, int arity) {
    String name = RENAMED.getOrDefault(op, op.replace("_", ""));
    return Stream.of(NDArray.class.getMethods())
        .anyMatch(
            method -> method.getName().equalsIgnoreCase(name) && arraysTaken(method) == arity);
  }

  private static long arraysTaken(Method method) {
    return Stream.of(method.getParameterTypes()).filter(NDArray.class ::equals).count()
        + (Modifier.isStatic(method.getModifiers()) ? 0 : 1);
  }
}
