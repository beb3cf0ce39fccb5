package org.ndbridge.infer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.image.BufferedImage;
import java.awt.image.WritableRaster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.ndbridge.Checks;
import org.ndbridge.DType;
import org.ndbridge.NDArray;

/** What a server meets: models closed and overwritten in use, bad images, and hostile names. */
class ServingTest extends Checks {
  private static final String ESCAPES = "%1B[2J%C2%9B%E2%80%AE%0A";
  private static final String SHOWN = "\\u001b[2J\\u009b\\u202e\\u000a";
  private static final byte[] SLOW_FILE = "slow".getBytes(UTF_8);

  private interface Load<M> {
    M from(Path file) throws IOException;
  }

  private interface Call<M> {
    Object on(M model) throws IOException;
  }

  @TempDir Path folder;
  /** Runs in the middle of a call. */
  private Runnable meanwhile = () -> {};

  @Test
  void aClassifiersCallFinishesIfItIsClosedMeanwhile() throws Exception {
    Path slow = Files.write(folder.resolve("slow"), SLOW_FILE);
    NDArray pixels = Images.read(picture());
    for (DType dtype : new DType[] {null, DType.FLOAT64}) {
      finishes(Classifier::load, model(false, 1),
          List.<Call<Classifier>>of(model
              -> model.classifyImage(slow, 2, dtype),
              model
              -> model.classifyImage(SLOW_FILE, 2, dtype),
              model
              -> model.classifyImage(slowPicture(), 2, dtype),
              model
              -> model.classifyImageBatch(Collections.nCopies(20, SLOW_FILE), 2, dtype),
              model -> model.classifyImageBatch(slowList(pixels), 2, dtype)));
    }
  }

  @Test
  void aDetectorsCallFinishesIfItIsClosedMeanwhile() throws Exception {
    Path slow = Files.write(folder.resolve("slow"), SLOW_FILE);
    NDArray pixels = Images.read(picture());
    for (DType dtype : new DType[] {null, DType.FLOAT64}) {
      finishes(ObjectDetector::load, model(true, 1),
          List.<Call<ObjectDetector>>of(model
              -> model.detectObjects(slow, 0, dtype),
              model
              -> model.detectObjects(SLOW_FILE, 0, dtype),
              model
              -> model.detectObjects(slowPicture(), 0, dtype),
              model
              -> model.detectObjectsBatch(List.of(SLOW_FILE, slow), 0, dtype),
              model -> model.detectObjectsBatch(slowList(pixels), 0, dtype)));
    }
  }

  @Test
  void aPredictorsCallFinishesIfItIsClosedMeanwhile() throws Exception {
    Path slow = Files.write(folder.resolve("slow"), SLOW_FILE);
    NDArray doubles = NDArray.ones(1, 1, 2, 3);
    finishes(Predictor::load, model(false, 1),
        List.<Call<Predictor>>of(model
            -> model.predictImage(slow).toString(),
            model
            -> model.predictImage(SLOW_FILE).toString(),
            model
            -> model.predictImage(slowPicture()).toString(),
            model -> model.predict(slowList(doubles)).toString()));
  }

  @Test
  void theSecondDtypeLoadsAfterTheFileIsOverwrittenInPlace() throws IOException {
    Path file = model(false, 2);
    double[][] row = {{1, 2, 3, 4, 5, 6}};
    for (byte[] other : List.of(Files.readAllBytes(model(false, 3)), new byte[0])) {
      Path served = Files.copy(file, folder.resolve("served" + other.length + ".ndb"));
      try (Predictor predictor = Predictor.load(served)) {
        Files.write(served, other);
        assertArrayEquals(new double[] {2, 4, 6, 8, 10, 12}, predictor.predict(row)[0]);
      }
    }
  }

  @Test
  void aBadImageInABatchIsNamed() throws IOException {
    Path damaged = Files.writeString(folder.resolve("damaged.png"), "words");
    Path absent = folder.resolve("absent.png");
    try (Classifier classifier = Classifier.load(model(false, 1));
        ObjectDetector detector = ObjectDetector.load(model(true, 1))) {
      for (Call<List<?>> batch : List.<Call<List<?>>>of(images
               -> classifier.classifyImageBatch(images, 1),
               images -> detector.detectObjectsBatch(images, 0))) {
        assertFails(IOException.class, "images[9]: '" + damaged + "' is not an image",
            tenth(batch, damaged));
        assertFails(
            IOException.class, "images[9]: '" + folder + "' is a folder", tenth(batch, folder));
        assertFails(NoSuchFileException.class, absent + ": images[9]", tenth(batch, absent));
        assertFails(IOException.class, "images[9]: the data is not", tenth(batch, new byte[0]));
        assertRefused("images[9]: an image array must be", tenth(batch, NDArray.ones(2, 2, 3)));
        assertRefused("images[9]: an image is a Path", tenth(batch, null));
      }
    }
  }

  @Test
  void aBadArgumentIsNotBlamedOnAnImage() throws IOException {
    // The second has a shape that the model lacks, so each is classified by itself.
    List<?> images = List.of(picture(), new BufferedImage(3, 3, BufferedImage.TYPE_INT_RGB));
    try (Classifier classifier = Classifier.load(model(false, 1));
        ObjectDetector detector = ObjectDetector.load(model(true, 1))) {
      assertEquals(refusal(() -> classifier.classifyImage(picture(), 0)),
          refusal(() -> classifier.classifyImageBatch(images, 0)));
      for (double threshold : new double[] {-1, 50, Double.NaN}) {
        assertEquals(refusal(() -> detector.detectObjects(picture(), threshold)),
            refusal(() -> detector.detectObjectsBatch(images, threshold)));
      }
    }
  }

  @Test
  void noTextPassesOnAnEscape() throws IOException {
    try (Classifier classifier = Classifier.load(model(false, 1));
        ObjectDetector detector = ObjectDetector.load(model(true, 1));
        Predictor predictor = Predictor.load(model(false, 1))) {
      Prediction best = classifier.classifyImage(picture(), 1).get(0);
      assertEquals("é\u001b[2J\u009b\u202e\n", best.label());
      assertEquals("Prediction[label=é" + SHOWN + ", probability=" + best.probability()
              + ", index=" + best.index() + "]",
          best.toString());
      List<Object> texts =
          new ArrayList<>(List.of(detector.detectObjects(picture(), 0).get(0), predictor.inputs()));
      for (Executable refused : List.<Executable>of(()
                                                        -> predictor.predict(),
               ()
                   -> predictor.predict(Map.of("\u001b", NDArray.ones(1))),
               ()
                   -> predictor.predict(NDArray.ones(7)),
               ()
                   -> predictor.predict(new double[1][5]),
               ()
                   -> Predictor.load("\u001b.onnx"),
               () -> Images.read(Files.createFile(folder.resolve("\u001b.png"))))) {
        texts.add(assertThrows(Exception.class, refused).getMessage());
      }
      for (Object text : texts) {
        assertTrue(text.toString().matches("\\P{C}+"), text.toString());
      }
    }
  }

  /** Each call gives what it gives undisturbed, and the next one is refused. */
  private <M extends AutoCloseable> void finishes(Load<M> load, Path file, List<Call<M>> calls)
      throws Exception {
    try (StandInReader reader = new StandInReader("slow", this::slowPicture)) {
      for (Call<M> call : calls) {
        Object expected;
        meanwhile = () -> {};
        try (M undisturbed = load.from(file)) {
          expected = call.on(undisturbed);
        }
        M model = load.from(file);
        meanwhile = () -> assertDoesNotThrow(model::close);
        assertEquals(expected, call.on(model));
        assertFails(IllegalStateException.class, "the model is closed", () -> call.on(model));
      }
    }
  }

  private static String refusal(Executable call) {
    return assertThrows(IllegalArgumentException.class, call).getMessage();
  }

  private static Executable tenth(Call<List<?>> batch, Object bad) {
    List<Object> images = new ArrayList<>(Collections.nCopies(11, picture()));
    images.set(9, bad);
    return () -> batch.on(images);
  }

  private static BufferedImage picture() {
    BufferedImage image = new BufferedImage(2, 1, BufferedImage.TYPE_INT_RGB);
    image.setRGB(0, 0, 0x008000);
    image.setRGB(1, 0, 0x004080);
    return image;
  }

  private BufferedImage slowPicture() {
    return new BufferedImage(picture().getColorModel(), picture().getRaster(), false, null) {
      @Override
      public WritableRaster getRaster() {
        meanwhile.run();
        return super.getRaster();
      }
    };
  }

  private List<NDArray> slowList(NDArray only) {
    return new AbstractList<>() {
      public NDArray get(int index) {
        meanwhile.run();
        return List.of(only).get(index);
      }

      public int size() {
        return 1;
      }
    };
  }

  /** It multiplies two pixels by a factor, and gives them as six scores or as one box. */
  private Path model(boolean boxes, int factor) throws IOException {
    String shape = boxes ? "1,1,6" : "1,6";
    Path file = Files.createTempFile(folder, "", ".ndb");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
      for (String dtype : List.of("float32", "float64")) {
        zip.putNextEntry(new ZipEntry(dtype));
        zip.write(
            ("input x T[1,1,2,3]\nscalar k T " + factor + "\nm T[1,1,2,3] = multiply x k\ny T["
                + shape + "] = reshape m shape=" + shape + "\noutput y\n")
                .replace("T", dtype)
                .getBytes(UTF_8));
      }
      zip.putNextEntry(new ZipEntry("manifest.txt"));
      zip.write(("ndb 1\nprogram float32 float32\nprogram float64 float64\ninput x" + ESCAPES
          + " layout=" + ESCAPES + " samples\noutput y samples\npreprocess size=1,2 crop=1,2 "
          + "crop_rounding=even filter=box scale=0.00390625 mean=0,0,0 std=1,1,1 channels=RGB "
          + "layout=HWC\n" + (boxes ? "boxes multibox\n" : "")
          + ("label %C3%A9" + ESCAPES + "\n").repeat(6))
              .getBytes(UTF_8));
    }
    return file;
  }
}
