package org.ndbridge;

import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.List;
import java.util.ListIterator;

/**
 * A stream of random arrays, which threads may share. A seed gives the same draws as Python's
 * {@code ndbridge.random.Generator}, on any processor and any number of threads.
 *
 * <p>Each call takes the next draw of the stream, whatever its size. Parameters that are arrays
 * broadcast to {@code size}, or without that to each other.
 */
public final class Generator {
  /**
   * A place in a stream. Both numbers are unsigned.
   *
   * @param key which stream it is
   * @param draw the number of the next draw
   */
  public record State(long key, long draw) {}

  private long key;
  private long draw;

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
    draw = state.draw();
  }

  /** Starts again, as {@link #Generator(long)} would. */
  public synchronized void seed(long seed) {
    key = seed;
    draw = 0;
  }

  /** Where the stream is now. */
  public synchronized State state() {
    return new State(key, draw);
  }

  /** Puts the positions of the first axis in random order, in place. */
  public void shuffle(NDArray array) {
    shuffle(array, 0);
  }

  /** Puts an array in the order that {@link #permutation(NDArray, int)} would give, in place. */
  public void shuffle(NDArray array, int axis) {
    Layout.normalizeAxis(axis, array.ndim());
    try (NDArray shuffled = permutation(array, axis)) {
      array.set(shuffled);
    }
  }

  /** Puts a list in the order that {@link #permutation(long)} would give, in place. */
  public <T> void shuffle(List<T> items) {
    List<T> before = new ArrayList<>(items);
    try (NDArray order = permutation(before.size())) {
      ListIterator<T> places = items.listIterator();
      for (long at : order.toLongArray()) {
        places.next();
        places.set(before.get((int) at));
      }
    }
  }

  private static State anyState(SecureRandom system) {
    return new State(system.nextLong(), system.nextLong());
  }

  private synchronized State advance() {
    return new State(key, draw++);
  }

  /** Takes the next draw, as the engine's functions want it. */
  private NDArray claim() {
    State state = advance();
    return new Call(Table.INTERNAL_GENERATOR_STATE).with(state.key()).with(state.draw()).array();
  }

  // The table's functions go here.
}
