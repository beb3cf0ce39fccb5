package bench;

import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ops.executioner.OpExecutioner.ProfilingMode;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.nativeblas.NativeOps;
import org.nd4j.nativeblas.NativeOpsHolder;
import org.ndbridge.Engine;

/** ND4J's fastest settings, besides the JVM's options in run.py. Its main prints what is in use. */
public final class Nd4jSettings {
  private static final String[] LEVELS = {"generic x86", "generic x86", "AVX2", "AVX-512"};

  @SuppressWarnings("deprecation") // nothing else turns off the check of each operand's workspace
  public static void apply() {
    Nd4j.getExecutioner().setProfilingMode(ProfilingMode.DISABLED);
    Nd4j.getEnvironment().setMaxThreads(Engine.getNumThreads());
    Nd4j.getEnvironment().setMaxMasterThreads(Engine.getNumThreads());
  }

  /** A workspace is how ND4J reuses memory, as ndbridge's buffer cache does. */
  public static WorkspaceConfiguration workspaceFor(long bytes) {
    return WorkspaceConfiguration.builder().initialSize(bytes + (1 << 20)).build();
  }

  public static MemoryWorkspace open(WorkspaceConfiguration workspace) {
    return Nd4j.getWorkspaceManager().getAndActivateWorkspace(workspace, "benchmark");
  }

  public static void main(String[] arguments) {
    apply();
    NativeOps ops = NativeOpsHolder.getInstance().getDeviceNativeOps();
    System.out.printf("ND4J: %s, built for %s on a processor with %s; %s; %d threads.%n",
        Nd4j.getBackend().getClass().getSimpleName(), LEVELS[ops.binaryLevel()],
        LEVELS[ops.optimalLevel()], Nd4j.factory().blas().getBlasVendor(),
        Nd4j.getEnvironment().maxMasterThreads());
  }
}
