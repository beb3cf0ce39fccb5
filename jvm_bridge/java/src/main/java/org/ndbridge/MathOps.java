package org.ndbridge;

/**
 * A name for code that declares only an array's elementwise functions. They are in {@link
 * ArrayOps}.
 */
public sealed interface MathOps extends ArrayOps permits NDArray {}
