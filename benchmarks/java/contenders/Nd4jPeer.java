package contenders;

import bench.Nd4jSettings;
import java.util.List;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.api.ops.DynamicCustomOp;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.factory.ops.NDBase;
import org.ndbridge.NDArray;

abstract class Nd4jPeer extends Contender {
  final NDBase base = new NDBase();
  private final WorkspaceConfiguration workspace = Nd4jSettings.workspaceFor(1 << 27);

  Nd4jPeer() {
    Nd4jSettings.apply();
    Nd4j.setDefaultDataTypes(DataType.DOUBLE, DataType.DOUBLE);
  }

  /** For an op that has no method. */
  static DynamicCustomOp.DynamicCustomOpsBuilder custom(String name, INDArray... inputs) {
    return DynamicCustomOp.builder(name).addInputs(inputs);
  }

  @Override
  Object copyOf(NDArray values) {
    INDArray flat = switch (values.dtype()) {
      case FLOAT64 -> Nd4j.createFromArray(values.toFloat64Array());
      case FLOAT32 -> Nd4j.createFromArray(values.toArray());
      case BOOL -> Nd4j.createFromArray(values.toBooleanArray());
      default -> Nd4j.createFromArray(values.toLongArray());
    };
    return flat.reshape(values.shape()).dup();
  }

  @Override
  double[] elementsOf(Object value) {
    return value instanceof INDArray array
        ? array.castTo(DataType.DOUBLE).dup('c').data().asDouble()
        : null;
  }

  @Override
  AutoCloseable openScope() {
    return Nd4jSettings.open(workspace);
  }

  /** A workspace suits every row, and is not always the faster way. */
  @Override
  List<Way> waysToFree(Row row, Object answer) {
    Way usual = super.waysToFree(row, answer).get(0);
    return usual == Way.SCOPE ? List.of(usual) : List.of(usual, Way.SCOPE);
  }

  /** Closing a view would free its operand. Operands, unlike results, lie outside the workspace. */
  @Override
  boolean isOperand(Object value) {
    return value instanceof INDArray array && (!array.isAttached() || array.isView());
  }

  @Override
  void close(Object array) {
    ((INDArray) array).close();
  }
}
