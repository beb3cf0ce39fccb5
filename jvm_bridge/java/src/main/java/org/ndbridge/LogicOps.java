package org.ndbridge;

/**
 * A name for code that declares only an array's logical and bitwise functions. They are in {@link
 * ArrayOps}.
 */
public sealed interface LogicOps extends ArrayOps permits NDArray {}
