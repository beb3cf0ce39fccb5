package org.ndbridge.internal;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.ref.PhantomReference;
import java.lang.ref.Reference;
import java.util.function.LongConsumer;

/**
 * One reference to a native handle. It is given up exactly once: when it has been closed, or its
 * owner has been collected, and no call is using it.
 */
public final class Resource extends PhantomReference<Object> {
  private static final int OPEN = 1;
  private static final int USER = 2;
  private static final VarHandle STATE;

  static {
    try {
      STATE = MethodHandles.lookup().findVarHandle(Resource.class, "state", int.class);
    } catch (ReflectiveOperationException failure) {
      throw new ExceptionInInitializerError(failure);
    }
  }

  private final String kind;
  private final long handle;
  private final LongConsumer free;
  /** {@code OPEN} until closed, plus {@code USER} for each call in progress. */
  private volatile int state = OPEN;

  /** The reclaimer's list. */
  Resource previous;
  Resource next;

  private Resource(Object owner, String kind, long handle, LongConsumer free) {
    super(owner, Reclaimer.ABANDONED);
    this.kind = kind;
    this.handle = handle;
    this.free = free;
  }

  /** Takes over {@code handle}, whose making allocated about {@code bytes}. */
  public static Resource of(Object owner, String kind, long handle, LongConsumer free, long bytes) {
    Resource resource = new Resource(owner, kind, handle, free);
    Reclaimer.track(resource, bytes);
    Reference.reachabilityFence(owner);
    return resource;
  }

  /** The handle, which stays valid until {@link #release}. */
  public long acquire() {
    while (true) {
      int seen = state;
      if ((seen & OPEN) == 0) {
        throw new IllegalStateException("the " + kind + " is closed");
      }
      if (STATE.weakCompareAndSet(this, seen, seen + USER)) {
        return handle;
      }
    }
  }

  public void release() {
    if ((int) STATE.getAndAdd(this, -USER) == USER) {
      free();
    }
  }

  public void close() {
    if ((int) STATE.getAndBitwiseAnd(this, ~OPEN) == OPEN) {
      free();
    }
  }

  public boolean isClosed() {
    return (state & OPEN) == 0;
  }

  private void free() {
    free.accept(handle);
    Reclaimer.forget(this);
  }
}
