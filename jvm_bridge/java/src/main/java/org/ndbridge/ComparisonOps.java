package org.ndbridge;

/** A name for code that declares only an array's comparisons. They are in {@link ArrayOps}. */
public sealed interface ComparisonOps extends ArrayOps permits NDArray {}
