import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.ndbridge.DType;
import org.ndbridge.Engine;
import org.ndbridge.infer.Classifier;
import org.ndbridge.infer.ModelReference;
import org.ndbridge.infer.ObjectDetector;
import org.ndbridge.infer.Prediction;
import org.ndbridge.infer.Predictor;

/** `send` writes references to the models in the working folder; `receive` uses them. */
public class SendReferences {
  private static final Path MESSAGE = Path.of("message");

  record Message(ModelReference<Classifier> single, ModelReference<Classifier> wide,
      ModelReference<ObjectDetector> detector, List<ModelReference<Predictor>> sums,
      List<?> predictions, List<?> detections) implements Serializable {}

  public static void main(String[] args) throws Exception {
    if (args[0].equals("send")) {
      send(Path.of(args[1]));
    } else {
      receive(Path.of(args[1]));
    }
  }

  private static void send(Path image) throws IOException {
    List<ModelReference<Predictor>> sums = new ArrayList<>();
    for (int number = 0; number < 8; number++) {
      sums.add(ModelReference.of(Predictor.class, Path.of("sum" + number + ".ndb")));
    }
    assert Engine.liveBytes() == 0 : "the sender keeps no loaded model";
    Path tiny = Path.of("tiny.ndb");
    Path boxes = Path.of("detector.ndb");
    try (Classifier classifier = Classifier.load(tiny, DType.FLOAT64);
        ObjectDetector detector = ObjectDetector.load(boxes);
        ObjectOutputStream file = new ObjectOutputStream(Files.newOutputStream(MESSAGE))) {
      file.writeObject(new Message(ModelReference.of(Classifier.class, tiny),
          ModelReference.of(Classifier.class, tiny, DType.FLOAT64),
          ModelReference.of(ObjectDetector.class, boxes), sums, classifier.classifyImage(image),
          detector.detectObjects(image)));
    }
    for (Callable<?> bad : List.<Callable<?>>of(()
                                                    -> ModelReference.of(Classifier.class, image),
             ()
                 -> ModelReference.of(ObjectDetector.class, tiny),
             ()
                 -> ModelReference.of(Predictor.class, Path.of("sum0.ndb"), DType.FLOAT32),
             () -> ModelReference.of(ObjectInputStream.class, tiny))) {
      try {
        bad.call();
      } catch (Exception refusal) {
        System.out.println(refusal.getMessage());
      }
    }
  }

  private static Message read() throws Exception {
    try (ObjectInputStream file = new ObjectInputStream(Files.newInputStream(MESSAGE))) {
      return (Message) file.readObject();
    }
  }

  private static void receive(Path image) throws Exception {
    ExecutorService tasks = Executors.newCachedThreadPool();
    Callable<Classifier> task = () -> read().wide().get(3);
    List<Future<Classifier>> got = tasks.invokeAll(Stream.generate(() -> task).limit(4).toList());
    tasks.shutdown();
    Message message = read();
    Classifier wide = message.wide().get(3);
    for (Future<Classifier> each : got) {
      assert each.get() == wide : "tasks share one instance";
    }
    wide.close();
    assert wide.classifyImage(image).equals(message.predictions());
    assert message.detector().get(3).detectObjects(image).equals(message.detections());
    for (Prediction each : message.single().get(3).classifyImage(image)) {
      System.out.println(Double.toHexString(each.probability()));
    }

    for (ModelReference<Predictor> sum : message.sums()) {
      System.out.println(Double.toHexString(sum.get(3).predict(new double[][] {{1}})[0][0]));
    }
    assert wide.classifyImage(image).equals(message.predictions()) : "dropped, and still in use";
    assert message.wide().get(3) != wide : "only the latest are kept";
    System.out.println(Double.toHexString(Engine.getNumThreads()));
  }
}
