package org.ndbridge.infer;

import java.io.Serializable;
import org.ndbridge.internal.Text;

/**
 * One class of a classifier's answer.
 *
 * @param label the class's name, or its index as text if the model has no labels
 * @param probability exactly what the model computed, in either dtype
 * @param index the class's position in the model's output
 */
public record Prediction(String label, double probability, int index) implements Serializable {
  /** With escapes for any control characters in the label. */
  @Override
  public String toString() {
    return "Prediction[label=" + Text.printable(label) + ", probability=" + probability
        + ", index=" + index + "]";
  }
}
