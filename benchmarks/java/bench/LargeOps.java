package bench;

import java.util.Random;
import java.util.function.Supplier;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;
import org.ndbridge.DType;
import org.ndbridge.NDArray;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Param;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** Elementwise ops that make a new array of 2^24 elements, which is then freed. */
@State(Scope.Thread)
public class LargeOps {
  private static final int SIZE = 1 << 24;

  @Param({"add float32", "add float64", "tanh float32", "exp float64"}) public String work;

  private static double[] values(long seed) {
    return new Random(seed).doubles(SIZE, -2, 2).toArray();
  }

  /** Both libraries must be doing the work that is named. */
  private void check(double last) {
    double a = values(0)[SIZE - 1];
    double expected = work.startsWith("add") ? a + values(1)[SIZE - 1]
        : work.startsWith("exp")             ? Math.exp(a)
                                             : Math.tanh(a);
    if (!(Math.abs(last - expected) < 1e-5)) {
      throw new AssertionError(work + " gave " + last + " instead of " + expected);
    }
  }

  @State(Scope.Thread)
  public static class Ours {
    Supplier<NDArray> op;

    @Setup
    public void prepare(LargeOps ops) {
      DType dtype = ops.work.endsWith("32") ? DType.FLOAT32 : DType.FLOAT64;
      NDArray a = NDArray.array(values(0)).asType(dtype);
      NDArray b = NDArray.array(values(1)).asType(dtype);
      op = ops.work.startsWith("add") ? ()
          -> a.add(b)
          : ops.work.startsWith("exp") ? a::exp
                                       : a::tanh;
      ops.check(op.get().at(-1).toFloat64Scalar());
    }
  }

  @State(Scope.Thread)
  public static class Theirs {
    final WorkspaceConfiguration workspace = Nd4jSettings.workspaceFor(8L * SIZE);
    Supplier<INDArray> op;

    @Setup
    public void prepare(LargeOps ops) {
      Nd4jSettings.apply();
      DataType dtype = ops.work.endsWith("32") ? DataType.FLOAT : DataType.DOUBLE;
      INDArray a = Nd4j.createFromArray(values(0)).castTo(dtype);
      INDArray b = Nd4j.createFromArray(values(1)).castTo(dtype);
      op = switch (ops.work.split(" ")[0]) {
        case "add" -> () -> a.add(b);
        case "exp" -> () -> Transforms.exp(a);
        default -> () -> Transforms.tanh(a);
      };
      ops.check(op.get().getDouble(SIZE - 1));
    }
  }

  @Benchmark
  public void ndbridge(Ours ours) {
    ours.op.get().close();
  }

  @Benchmark
  public void nd4j(Theirs theirs) {
    theirs.op.get().close();
  }

  @Benchmark
  public long nd4jInWorkspace(Theirs theirs) {
    try (MemoryWorkspace open = Nd4jSettings.open(theirs.workspace)) {
      return theirs.op.get().length();
    }
  }
}
