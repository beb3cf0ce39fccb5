package contenders;

import java.util.Arrays;
import java.util.List;
import org.ndbridge.NDArray;

/** Plain Java on one thread, with matrices flat and row-major. The longer loops are here. */
abstract class Loops extends Contender {
  @Override
  Object copyOf(NDArray values) {
    return switch (values.dtype()) {
      case FLOAT64 -> values.toFloat64Array();
      case FLOAT32 -> values.toArray();
      case COMPLEX128 -> values.toInterleavedDoubleArray();
      case BOOL -> values.toBooleanArray();
      default -> values.toLongArray();
    };
  }

  @Override
  double[] elementsOf(Object value) {
    return null;
  }

  @Override
  AutoCloseable openScope() {
    return null;
  }

  @Override
  List<Way> waysToFree(Row row, Object answer) {
    return List.of(Way.DROP);
  }

  static double sum(double[] values) {
    double total = 0;
    for (double value : values) {
      total += value;
    }
    return total;
  }

  static double variance(double[] values) {
    double mean = sum(values) / values.length;
    double total = 0;
    for (double value : values) {
      total += (value - mean) * (value - mean);
    }
    return total / values.length;
  }

  static double dot(double[] a, int aStart, double[] b, int bStart, int length) {
    double total = 0;
    for (int at = 0; at < length; at++) {
      total += a[aStart + at] * b[bStart + at];
    }
    return total;
  }

  /** The products of stacked square matrices. */
  static double[] product(double[] a, double[] b, int side) {
    double[] c = new double[a.length];
    for (int start = 0; start < c.length; start += side * side) {
      for (int row = start; row < start + side * side; row += side) {
        for (int inner = 0; inner < side; inner++) {
          double factor = a[row + inner];
          int from = start + inner * side;
          for (int column = 0; column < side; column++) {
            c[row + column] += factor * b[from + column];
          }
        }
      }
    }
    return c;
  }

  static double[] sorted(double[] values, int rowLength) {
    double[] copy = values.clone();
    for (int start = 0; start < copy.length; start += rowLength) {
      Arrays.sort(copy, start, start + rowLength);
    }
    return copy;
  }

  static double quantile(double[] values, double fraction) {
    double[] ordered = sorted(values, values.length);
    double place = fraction * (values.length - 1);
    int below = (int) place;
    return ordered[below] + (place - below) * (ordered[below + 1] - ordered[below]);
  }

  static double[] numbers(double[] values) {
    return Arrays.stream(values).filter(value -> !Double.isNaN(value)).toArray();
  }

  static double[] joined(double[] a, double[] b) {
    double[] both = Arrays.copyOf(a, a.length + b.length);
    System.arraycopy(b, 0, both, a.length, b.length);
    return both;
  }

  static float[] softmax(float[] logits, int side) {
    float[] shares = new float[logits.length];
    for (int start = 0; start < logits.length; start += side) {
      float most = Float.NEGATIVE_INFINITY;
      float total = 0;
      for (int at = start; at < start + side; at++) {
        most = Math.max(most, logits[at]);
      }
      for (int at = start; at < start + side; at++) {
        shares[at] = (float) Math.exp(logits[at] - most);
        total += shares[at];
      }
      for (int at = start; at < start + side; at++) {
        shares[at] /= total;
      }
    }
    return shares;
  }
}
