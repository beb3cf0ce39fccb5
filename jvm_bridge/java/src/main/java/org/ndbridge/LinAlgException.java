package org.ndbridge;

/**
 * A matrix does not suit a function of {@link Linalg}: it is singular, not positive definite or not
 * square, or an iteration on it did not converge. In Python this is NumPy's {@code LinAlgError}.
 */
public final class LinAlgException extends IllegalArgumentException {
  private static final long serialVersionUID = 1;

  /** The message names the function, the matrix and the fault. */
  public LinAlgException(String message) {
    super(message);
  }
}
