package org.ndbridge.infer;

import java.io.Serializable;
import org.ndbridge.internal.Text;

/**
 * One object of a detector's answer.
 *
 * @param label the class's name, or its index as text if the model has no labels
 * @param score exactly what the model computed, in either dtype
 * @param box where the object is, clipped to the image
 * @param index the class's number
 */
public record Detection(String label, double score, Box box, int index) implements Serializable {
  /** With escapes for any control characters in the label. */
  @Override
  public String toString() {
    return "Detection[label=" + Text.printable(label) + ", score=" + score + ", box=" + box
        + ", index=" + index + "]";
  }
}
