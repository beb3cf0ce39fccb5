package org.ndbridge.infer;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.ndbridge.Checks;
import org.ndbridge.DType;
import org.ndbridge.Engine;
import org.ndbridge.Interop;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;

class ModelTest extends Checks {
  private static final double[][] DOUBLES = {{1, 2, 3, 4}};
  private static final float[][] FLOATS = {{1, 2, 3, 4}};
  private static final double[] IN_FLOAT64 = {0.1, 0.2, 3 * 0.1, 0.4};
  private static final double[] IN_FLOAT32 = {0.1f, 0.2f, 3 * 0.1f, 0.4f};

  @TempDir Path folder;

  @Test
  void itRunsInTheWiderOfItsOwnDtypeAndItsInputs() throws IOException {
    Path file = save(tenth("float32", "float64"));
    try (Predictor predictor = Predictor.load(file)) {
      Files.delete(file);
      assertEquals(
          List.of(new DataDesc("x", new long[] {-1, 2}, DType.FLOAT32, "NC")), predictor.inputs());
      assertEquals("y", predictor.outputs().get(0).name());
      assertValues(NDArray.array(predictor.predict(FLOATS)), IN_FLOAT32);
      assertArrayEquals(IN_FLOAT64, predictor.predict(DOUBLES)[0]);
    }
  }

  @Test
  void nothingIsNarrowedUnlessAsked() throws IOException {
    Path single = save(tenth("float32"));
    try (Predictor own = Predictor.load(single);
        Predictor asked = Predictor.load(single, DType.FLOAT32);
        Predictor wide = Predictor.load(save(tenth("float64")))) {
      assertRefused("holds only float32", () -> own.predict(DOUBLES));
      assertArrayEquals(IN_FLOAT32, asked.predict(DOUBLES)[0]);
      assertRefused("pass double[][]", () -> wide.predict(FLOATS));
    }
    assertRefused("holds only float32", () -> Predictor.load(single, DType.FLOAT64));
    assertRefused("not int32", () -> Predictor.load(single, DType.INT32));
  }

  @Test
  void flatRowsCarryIntegersOnlyExactly() throws IOException {
    String program = "input x int64[1,2]\ny int64[1,2] = multiply x x\noutput y\n";
    Map<String, String> entries = tenth("float32");
    entries.put("float32", program);
    try (Predictor squares = Predictor.load(save(entries))) {
      assertArrayEquals(new float[] {1, 4, 9, 16}, squares.predict(FLOATS)[0]);
      assertRefused("int64 cannot hold", () -> squares.predict(new float[][] {{1, 0.5f}}));
      assertRefused("float32 cannot hold", () -> squares.predict(new float[][] {{1, 9999}}));
    }
    entries.put("float32", "input x int32[1,2]\ny int32[1,2] = bitwise_invert x\noutput y\n");
    try (Predictor inverts = Predictor.load(save(entries))) {
      assertArrayEquals(new float[] {-1, 4}, inverts.predict(new float[][] {{0, -5}})[0]);
      assertRefused("int32 cannot hold", () -> inverts.predict(new float[][] {{0, 0x1p31f}}));
      assertRefused("float32 cannot hold", () -> inverts.predict(new float[][] {{0, -0x1p31f}}));
    }
  }

  @Test
  void flatRowsCarryTheEndsOfEveryIntegerType() throws IOException {
    Map<String, double[]> heldThenRefused = Map.of("bool", new double[] {0, 1, -1, 2}, "int8",
        new double[] {-128, 127, -129, 128}, "uint16", new double[] {0, 65535, -1, 65536}, "int64",
        new double[] {-0x1p63, 0x1p63 - 1024, Double.NaN, 0x1p63}, "uint64",
        new double[] {0x1p63, 0x1p64 - 2048, Double.NEGATIVE_INFINITY, 0x1p64});
    Map<String, String> entries = tenth("float32");
    for (String dtype : heldThenRefused.keySet()) {
      double[] values = heldThenRefused.get(dtype);
      entries.put(
          "float32", "input x T[1,2]\ny T[1,2] = maximum x x\noutput y\n".replace("T", dtype));
      try (Predictor same = Predictor.load(save(entries))) {
        double[] held = Arrays.copyOf(values, 2);
        assertArrayEquals(held, same.predict(new double[][] {held})[0]);
        assertRefused("cannot hold", () -> same.predict(new double[][] {{0, values[2]}}));
        assertRefused("cannot hold", () -> same.predict(new double[][] {{0, values[3]}}));
      }
    }
  }

  @Test
  void flatRowsMayBeManyEmptyOrLongAndLeakNothing() throws IOException {
    int ports = 50;
    StringBuilder manifest = new StringBuilder("ndb 1\nprogram float64 p\n");
    StringBuilder program = new StringBuilder();
    for (int at = 0; at < ports; at++) {
      manifest.append("input x# samples\noutput y# samples\n".replace("#", "" + at));
      program.append("input x# float64[1,2]\ny# float64[1,2] = negative x#\noutput y#\n".replace(
          "#", "" + at));
    }
    try (Predictor negates =
             Predictor.load(save(Map.of("manifest.txt", "" + manifest, "p", "" + program)))) {
      long before = Engine.liveBytes();
      double[][] rows = new double[ports][];
      for (int length : new int[] {0, 2, 10_000}) {
        Arrays.setAll(rows, at -> new Random(at).doubles(length).toArray());
        double[][] results = negates.predict(rows);
        for (int at = 0; at < ports; at++) {
          assertArrayEquals(Arrays.stream(rows[at]).map(x -> - x).toArray(), results[at]);
        }
      }
      rows[ports - 1] = new double[2];
      assertRefused("5000 samples", () -> negates.predict(rows));
      rows[ports - 1] = null;
      assertFails(NullPointerException.class, "a row is null", () -> negates.predict(rows));
      assertTrue(Engine.liveBytes() <= before);
    }
  }

  @Test
  void wrongInputsAreNamed() throws IOException {
    try (Predictor predictor = Predictor.load(save(tenth("float64")))) {
      NDArray x = NDArray.ones(1, 2);
      assertRefused("inputs [x]; got 2", () -> predictor.predict(x, x));
      assertRefused("inputs [x]; got [z]", () -> predictor.predict(Map.of("z", x)));
      assertRefused("(any, 2)", () -> predictor.predict(NDArray.ones(1, 3)));
      assertRefused("3 values do not fill", () -> predictor.predict(new double[][] {{1, 2, 3}}));
    }
  }

  @Test
  void aScopeOwnsResultsButNeverAModelAndAModelOwnsNoResult() throws IOException {
    Predictor predictor;
    try (Scope inner = Scope.open()) {
      predictor = Predictor.load(save(tenth("float64")));
    }
    NDArray result = predictor.predict(NDArray.ones(1, 2)).get(0);
    predictor.close();
    predictor.close();
    assertValues(result, 0.1, 0.1);
    assertFails(
        IllegalStateException.class, "the model is closed", () -> predictor.predict(DOUBLES));
  }

  @Test
  void aClassifierRanksAndRefuses() throws IOException {
    try (Classifier classifier = Classifier.load(save(tenth("float64")))) {
      assertEquals(List.of(new Prediction("a cat", 0.5, 0), new Prediction("🙂", 0.5, 1)),
          classifier.classify(NDArray.zeros(2)));
      assertEquals("🙂", classifier.classify(new float[] {1, 2}, 1).get(0).label());
      assertEquals(List.of(), classifier.classifyBatch(NDArray.zeros(0, 2), 1));
      assertEquals(List.of(), classifier.classifyImageBatch(List.of(), 1));
      assertRefused("classifyBatch", () -> classifier.classify(NDArray.zeros(1, 2)));
      assertRefused("classifyBatch", () -> classifier.classify(new double[4], 1));
      assertRefused("at least 1", () -> classifier.classify(NDArray.zeros(2), 0));
      assertRefused(
          "preprocess", () -> classifier.classifyImage(NDArray.zeros(DType.UINT8, 1, 1, 3)));
      assertRefused(
          "not java.lang.String", () -> classifier.classifyImageBatch(List.of("a.png"), 1));
    }
  }

  @Test
  void itLoadsFromAStreamOrFromInsideAJar() throws IOException {
    byte[] bytes = Files.readAllBytes(save(tenth("float32", "float64")));
    try (
        FileSystem jar = FileSystems.newFileSystem(folder.resolve("a.jar"), Map.of("create", true));
        Predictor packed = Predictor.load(Files.write(jar.getPath("f.ndb"), bytes));
        Predictor streamed = Predictor.load(new ByteArrayInputStream(bytes))) {
      assertArrayEquals(IN_FLOAT64, packed.predict(DOUBLES)[0]);
      assertArrayEquals(IN_FLOAT64, streamed.predict(DOUBLES)[0]);
    }
  }

  @Test
  void anotherFormatGetsTheExportCommandAndTheLauncher() throws IOException {
    String onnx = Files.writeString(folder.resolve("m.onnx"), "not a zip").toString();
    for (String model : List.of(onnx, "microsoft/resnet-50", folder.toString())) {
      assertFails(
          IOException.class, "`ndbridge export " + model + " ", () -> Predictor.load(model));
      assertFails(IOException.class, "`ndbridge-java`", () -> Classifier.load(model));
    }
    assertFails(IOException.class, "ndbridge export",
        () -> Predictor.load(new ByteArrayInputStream(new byte[9])));
    assertFails(NoSuchFileException.class, "absent.ndb", () -> Predictor.load("absent.ndb"));
  }

  @Test
  void aDamagedFileIsRefused() throws IOException {
    Map<String, String> entries = tenth("float32");
    Path cut = save(entries);
    Files.write(cut, Arrays.copyOf(Files.readAllBytes(cut), 200));
    assertFails(IOException.class, "cut short", () -> Predictor.load(cut));
    entries.remove("float32");
    assertFails(IOException.class, "it has no 'float32'", () -> Predictor.load(save(entries)));
  }

  @Test
  void anImporterSuppliesOtherModels() throws IOException {
    List<String> events = new ArrayList<>();
    record Entries(Map<String, String> texts) implements Interop.ModelEntries {
      public byte[] bytes(String name) {
        return texts.get(name)
            .replace("scalar t float64 0.1", "constant t float64[]")
            .getBytes(UTF_8);
      }

      public NDArray array(String name) {
        return NDArray.scalar(0.1);
      }

      public void close() {}
    }
    Interop.setModelImporter((model, options) -> new Interop.ImportedModel() {
      public Interop.ModelEntries export(DType dtype) {
        events.add(model + options + dtype);
        return new Entries(tenth(dtype == null ? "float32" : dtype.toString()));
      }

      public void close() {
        events.add("closed");
      }
    });
    try (Predictor predictor = Predictor.load("some/model", null, Map.of("epoch", "3"))) {
      assertArrayEquals(IN_FLOAT64, predictor.predict(DOUBLES)[0]);
      assertArrayEquals(IN_FLOAT64, predictor.predict(DOUBLES)[0]);
    } finally {
      Interop.setModelImporter(null);
    }
    assertEquals(
        List.of("some/model{epoch=3}null", "some/model{epoch=3}float64", "closed"), events);
  }

  /** The entries of a model that multiplies rows of two by 0.1. */
  private static Map<String, String> tenth(String... dtypes) {
    Map<String, String> entries = new HashMap<>();
    StringBuilder manifest = new StringBuilder("ndb 1\n");
    for (String dtype : dtypes) {
      manifest.append("program T T\n".replace("T", dtype));
      entries.put(dtype,
          "input x T[1,2]\nscalar t T 0.1\ny T[1,2] = multiply x t\noutput y\n".replace(
              "T", dtype));
    }
    manifest.append(
        "input x layout=NC samples\noutput y samples\nlabel a%20cat\nlabel %F0%9F%99%82\n");
    entries.put("manifest.txt", manifest.toString());
    return entries;
  }

  private Path save(Map<String, String> entries) throws IOException {
    Path file = Files.createTempFile(folder, "", ".ndb");
    try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
      for (Map.Entry<String, String> entry : entries.entrySet()) {
        zip.putNextEntry(new ZipEntry(entry.getKey()));
        zip.write(entry.getValue().getBytes(UTF_8));
      }
    }
    return file;
  }
}
