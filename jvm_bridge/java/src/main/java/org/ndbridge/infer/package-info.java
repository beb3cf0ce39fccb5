/**
 * Runs models that {@code ndbridge export} or Python has saved as {@code .ndb} files, with the same
 * bits as in Python. {@link org.ndbridge.infer.Predictor} takes and gives arrays, and {@link
 * org.ndbridge.infer.Classifier} names what is in an image.
 */
package org.ndbridge.infer;
