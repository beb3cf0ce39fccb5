package contenders;

import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.NDManager;
import ai.djl.ndarray.NDScope;
import ai.djl.ndarray.types.DataType;
import ai.djl.ndarray.types.Shape;
import java.util.List;
import org.ndbridge.Engine;

abstract class DjlPeer extends Contender {
  static {
    System.setProperty("ai.djl.offline", "true");
    System.setProperty("ai.djl.pytorch.num_threads", "" + Engine.getNumThreads());
  }

  final NDManager manager = NDManager.newBaseManager("PyTorch");

  static Shape shape(long... lengths) {
    return new Shape(lengths);
  }

  static int[] axes(int... axes) {
    return axes;
  }

  @Override
  Object copyOf(org.ndbridge.NDArray values) {
    Shape shape = shape(values.shape());
    NDArray wrapped = switch (values.dtype()) {
      case FLOAT64 -> manager.create(values.toFloat64Array(), shape);
      case FLOAT32 -> manager.create(values.toArray(), shape);
      case COMPLEX128 -> manager.create(values.toInterleavedDoubleArray(), shape.add(2)).complex();
      case BOOL -> manager.create(values.toBooleanArray(), shape);
      default -> manager.create(values.toLongArray(), shape);
    };
    return wrapped.duplicate(); // in PyTorch's own memory, which is aligned
  }

  @Override
  double[] elementsOf(Object value) {
    return value instanceof NDArray array ? array.toType(DataType.FLOAT64, true).toDoubleArray()
                                          : null;
  }

  @Override
  AutoCloseable openScope() {
    return new NDScope();
  }

  /** Some methods leave a temporary with the manager. */
  @Override
  void tidy() {
    List<Object> operands = operands();
    for (NDArray array : manager.getManagedArrays()) {
      if (operands.stream().noneMatch(operand -> operand == array)) {
        array.close();
      }
    }
  }

  @Override
  void close(Object value) {
    if (value instanceof NDList list) {
      list.close();
    } else {
      ((NDArray) value).close();
    }
  }
}
