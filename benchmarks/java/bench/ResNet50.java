package bench;

import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.ndbridge.ArrayFiles;
import org.ndbridge.Engine;
import org.ndbridge.NDArray;
import org.ndbridge.infer.Classifier;
import org.ndbridge.infer.Prediction;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;

/** One prepared image in float32, from the files that run.py leaves in the working folder. */
public class ResNet50 {
  @State(Scope.Thread)
  public static class Ours {
    Classifier classifier;
    NDArray sample;

    @Setup
    public void load() throws IOException {
      classifier = Classifier.load("resnet50.ndb");
      sample = ArrayFiles.load(Path.of("sample.npy"));
    }
  }

  @State(Scope.Thread)
  public static class Theirs {
    OrtSession session;
    Map<String, OnnxTensor> inputs;

    @Setup
    public void load() throws IOException, OrtException {
      OrtEnvironment environment = OrtEnvironment.getEnvironment();
      OrtSession.SessionOptions options = new OrtSession.SessionOptions();
      options.setIntraOpNumThreads(Engine.getNumThreads());
      session = environment.createSession("resnet50.onnx", options);
      FloatBuffer sample = FloatBuffer.wrap(ArrayFiles.load(Path.of("sample.npy")).toArray());
      inputs = Map.of(
          "pixels", OnnxTensor.createTensor(environment, sample, new long[] {1, 3, 224, 224}));

      NDArray expected = ArrayFiles.load(Path.of("probabilities.npy"));
      NDArray found = NDArray.array(logits()).softmax(1);
      if (!(found.subtract(expected).abs().max().toFloat64Scalar() < 1e-4)) {
        throw new AssertionError("ONNX Runtime and ndbridge disagree");
      }
    }

    float[][] logits() throws OrtException {
      try (OrtSession.Result result = session.run(inputs)) {
        return (float[][]) result.get(0).getValue();
      }
    }
  }

  @Benchmark
  public List<Prediction> ndbridge(Ours ours) {
    return ours.classifier.classify(ours.sample, 5);
  }

  @Benchmark
  public float[][] onnxRuntime(Theirs theirs) throws OrtException {
    return theirs.logits();
  }
}
