package org.ndbridge;

/**
 * A function of arrays, such as a Python function that {@code ndbridge.jvm.function} has wrapped.
 * The inputs stay the caller's, and so do the results.
 */
@FunctionalInterface
public interface ArrayFunction {
  /** Calls a function that has one result. */
  NDArray apply(NDArray... inputs);

  /** Calls a function that has any number of results. */
  default NDArray[] applyAll(NDArray... inputs) {
    return new NDArray[] {apply(inputs)};
  }
}
