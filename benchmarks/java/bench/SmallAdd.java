package bench;

import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.ndbridge.NDArray;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** The sum of two arrays of eight doubles: in place, and in each way that it can be freed. */
public class SmallAdd {
  private static final double[] VALUES = {1, 2, 3, 4, 5, 6, 7, 8};

  @State(Scope.Thread)
  public static class Ours {
    final NDArray a = NDArray.array(VALUES);
    final NDArray b = NDArray.array(VALUES);
  }

  @State(Scope.Thread)
  public static class Theirs {
    final INDArray a = Nd4j.createFromArray(VALUES);
    final INDArray b = Nd4j.createFromArray(VALUES);
    final WorkspaceConfiguration workspace = Nd4jSettings.workspaceFor(0);

    @Setup
    public void prepare() {
      Nd4jSettings.apply();
    }
  }

  @Benchmark
  public void ndbridge(Ours arrays) {
    arrays.a.add(arrays.b).close();
  }

  @Benchmark
  public NDArray ndbridgeDropped(Ours arrays) {
    return arrays.a.add(arrays.b);
  }

  @Benchmark
  public NDArray ndbridgeInPlace(Ours arrays) {
    return arrays.a.addInplace(arrays.b);
  }

  @Benchmark
  public INDArray nd4jInPlace(Theirs arrays) {
    return arrays.a.addi(arrays.b);
  }

  @Benchmark
  public void nd4j(Theirs arrays) {
    arrays.a.add(arrays.b).close();
  }

  @Benchmark
  public INDArray nd4jDropped(Theirs arrays) {
    return arrays.a.add(arrays.b);
  }

  @Benchmark
  public long nd4jInWorkspace(Theirs arrays) {
    try (MemoryWorkspace open = Nd4jSettings.open(arrays.workspace)) {
      return arrays.a.add(arrays.b).length();
    }
  }
}
