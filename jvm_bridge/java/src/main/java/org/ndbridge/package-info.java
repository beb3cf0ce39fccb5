/**
 * N-dimensional arrays on a native engine, with float32 and float64 as equals.
 *
 * <p>{@link org.ndbridge.NDArray} is the place to start, and {@link org.ndbridge.Scope} frees
 * arrays in bulk. Every result has the same bits as in ndbridge for Python.
 */
package org.ndbridge;
