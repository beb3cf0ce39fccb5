package contenders;

import org.ndbridge.DType;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;

abstract class Ours extends Contender {
  @Override
  Object copyOf(NDArray values) {
    return values.copy();
  }

  @Override
  double[] elementsOf(Object value) {
    if (!(value instanceof NDArray array)) {
      return null;
    }
    return array.dtype().isComplex() ? array.toInterleavedDoubleArray()
                                     : array.asType(DType.FLOAT64).toFloat64Array();
  }

  @Override
  AutoCloseable openScope() {
    return Scope.open();
  }

  @Override
  void close(Object value) throws Exception {
    if (value instanceof NDArray array) {
      array.close();
    } else {
      super.close(value);
    }
  }
}
