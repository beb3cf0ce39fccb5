package org.ndbridge;

/** A name for code that declares only an array's products. They are in {@link ArrayOps}. */
public sealed interface MatrixOps extends ArrayOps permits NDArray {}
