package org.ndbridge;

import java.util.ArrayList;
import java.util.List;
import org.ndbridge.internal.Resource;

/**
 * Closes every array that its thread makes while it is the innermost open scope.
 *
 * <pre>{@code
 * try (Scope scope = Scope.open()) {
 *   return scope.keep(x.subtract(x.mean()).div(x.std()));
 * }
 * }</pre>
 *
 * <p>It never owns a model, nor an array made on another thread.
 */
public final class Scope implements AutoCloseable {
  private static final ThreadLocal<Scope> INNERMOST = new ThreadLocal<>();
  private static final int FEWEST_TO_PRUNE = 256;

  private final Scope outer;
  /** Not the arrays themselves, so that a long scope does not keep dropped ones alive. */
  private final List<Resource> owned = new ArrayList<>();
  private int pruneAt = FEWEST_TO_PRUNE;
  private boolean closed;

  private Scope(Scope outer) {
    this.outer = outer;
  }

  /** Opens a scope on this thread, inside any that is open already. */
  public static Scope open() {
    Scope scope = new Scope(firstOpen(INNERMOST.get()));
    INNERMOST.set(scope);
    return scope;
  }

  /**
   * Lets an array outlive this scope. It passes to the enclosing scope if there is one. An array
   * that this scope does not own is left as it is.
   *
   * @return {@code array}
   */
  public NDArray keep(NDArray array) {
    if (disown(array.resource())) {
      give(outer, array.resource());
    }
    return array;
  }

  /** Closes the arrays that it owns. Closing it again does nothing. */
  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      owned.forEach(Resource::close);
      owned.clear();
    }
    INNERMOST.set(firstOpen(INNERMOST.get()));
  }

  static void register(Resource resource) {
    give(INNERMOST.get(), resource);
  }

  /** Scopes may have been closed out of order, or by another thread. */
  private static void give(Scope first, Resource resource) {
    Scope scope = first;
    while (scope != null && !scope.accept(resource)) {
      scope = scope.outer;
    }
  }

  private static Scope firstOpen(Scope first) {
    Scope scope = first;
    while (scope != null && scope.isClosed()) {
      scope = scope.outer;
    }
    return scope;
  }

  private synchronized boolean isClosed() {
    return closed;
  }

  private synchronized boolean accept(Resource resource) {
    if (closed) {
      return false;
    }
    if (owned.size() >= pruneAt) {
      owned.removeIf(Resource::isClosed);
      pruneAt = Math.max(FEWEST_TO_PRUNE, 2 * owned.size());
    }
    return owned.add(resource);
  }

  private synchronized boolean disown(Resource resource) {
    int position = owned.lastIndexOf(resource);
    if (position >= 0) {
      owned.remove(position);
    }
    return position >= 0;
  }
}
