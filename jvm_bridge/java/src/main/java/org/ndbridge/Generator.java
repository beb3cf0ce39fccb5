package org.ndbridge;

import java.nio.LongBuffer;
import java.security.SecureRandom;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;

/**
 * A stream of random arrays, which threads may share. A seed gives the same draws as Python's
 * {@code ndbridge.random.Generator}, on any processor and any number of threads.
 *
 * <p>Each call takes the next draw of the stream, whatever its size. Parameters that are arrays
 * broadcast to each other, and give one value for each element.
 */
public final class Generator {
  /**
   * A place in a stream. Both numbers are unsigned.
   *
   * @param key which stream it is
   * @param draw the number of the next draw
   */
  public record State(long key, long draw) {}

  private final long key;
  private final AtomicLong draw;

  /** A stream that the operating system chooses. */
  public Generator() {
    this(anyState(new SecureRandom()));
  }

  /** The stream of a seed, which is read as unsigned. */
  public Generator(long seed) {
    this(new State(seed, 0));
  }

  /** Goes on from a state, which may be Python's. */
  public Generator(State state) {
    key = state.key();
    draw = new AtomicLong(state.draw());
  }

  /** Where the stream is now. */
  public State state() {
    return new State(key, draw.get());
  }

  /** From {@code low} up to but never {@code high}, in float64. */
  public NDArray uniform(double low, double high, long... shape) {
    return uniform(DType.FLOAT64, low, high, shape);
  }

  /** From {@code low} up to but never {@code high}. */
  public NDArray uniform(DType dtype, double low, double high, long... shape) {
    return sample("random_uniform", typed(dtype, shape), low, high);
  }

  /** From {@code low} up to but never {@code high}; float64 unless both are float32. */
  public NDArray uniform(NDArray low, NDArray high) {
    return sample("random_uniform", "", low, high);
  }

  /** Normally distributed, in float64. */
  public NDArray normal(double mean, double deviation, long... shape) {
    return normal(DType.FLOAT64, mean, deviation, shape);
  }

  /** Normally distributed. */
  public NDArray normal(DType dtype, double mean, double deviation, long... shape) {
    return sample("random_normal", typed(dtype, shape), mean, deviation);
  }

  /** Normally distributed; float64 unless both are float32. */
  public NDArray normal(NDArray mean, NDArray deviation) {
    return sample("random_normal", "", mean, deviation);
  }

  /** True with the given probability. */
  public NDArray bernoulli(double probability, long... shape) {
    return sample("random_bernoulli", "shape=" + Ops.list(shape), probability);
  }

  /** True with the given probabilities. */
  public NDArray bernoulli(NDArray probability) {
    return sample("random_bernoulli", "", probability);
  }

  /** Poisson-distributed int64 counts. */
  public NDArray poisson(double mean, long... shape) {
    return sample("random_poisson", "shape=" + Ops.list(shape), mean);
  }

  /** Poisson-distributed int64 counts. */
  public NDArray poisson(NDArray mean) {
    return sample("random_poisson", "", mean);
  }

  /** Whole numbers from {@code low} up to but never {@code high}, in int64. */
  public NDArray integers(long low, long high, long... shape) {
    return integers(DType.INT64, low, high, shape);
  }

  /** Whole numbers from {@code low} up to but never {@code high}. */
  public NDArray integers(DType dtype, long low, long high, long... shape) {
    return sample("random_integers", typed(dtype, shape), low, high);
  }

  /** The int64 values from 0 that stay short of {@code count}, in random order. */
  public NDArray permutation(long count) {
    return sample("random_permutation", "count=" + count);
  }

  /** A copy in random order along an axis. */
  public NDArray permutation(NDArray array, int axis) {
    try (NDArray order = permutation(array.shape()[Layout.normalizeAxis(axis, array.ndim())])) {
      return array.take(order, axis);
    }
  }

  private static State anyState(SecureRandom system) {
    return new State(system.nextLong(), system.nextLong());
  }

  private static String typed(DType dtype, long[] shape) {
    return "shape=" + Ops.list(shape) + " dtype=" + dtype.ordinal();
  }

  private NDArray sample(String op, String attributes, Object... parameters) {
    LongBuffer words = LongBuffer.wrap(new long[] {key, draw.getAndIncrement()});
    try (NDArray state = Creation.fromBuffer(words, DType.UINT64, new long[] {2})) {
      return Ops.run(
          op, attributes, Stream.concat(Stream.of(state), Stream.of(parameters)).toArray());
    }
  }
}
