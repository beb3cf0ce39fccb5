package org.ndbridge;

import java.util.Locale;

/** The type of an array's elements. */
public enum DType {
  // In the order of the C ABI's numbers.
  BOOL(1),
  INT8(1),
  INT16(2),
  INT32(4),
  INT64(8),
  UINT8(1),
  UINT16(2),
  UINT32(4),
  UINT64(8),
  FLOAT32(4),
  FLOAT64(8),
  COMPLEX64(8),
  COMPLEX128(16);

  private final int byteSize;

  DType(int byteSize) {
    this.byteSize = byteSize;
  }

  /** The bytes in one element. */
  public int byteSize() {
    return byteSize;
  }

  /** Whether this is float32 or float64. */
  public boolean isFloat() {
    return this == FLOAT32 || this == FLOAT64;
  }

  /** Whether this is complex64 or complex128, whose two parts are float32 or float64. */
  public boolean isComplex() {
    return this == COMPLEX64 || this == COMPLEX128;
  }

  /** Whether this is one of the eight integer types. */
  public boolean isInteger() {
    return this != BOOL && !isFloat() && !isComplex();
  }

  /** Whether this is an unsigned integer type. */
  public boolean isUnsigned() {
    return isInteger() && compareTo(UINT8) >= 0;
  }

  /** The name that NumPy uses, such as {@code float32}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
