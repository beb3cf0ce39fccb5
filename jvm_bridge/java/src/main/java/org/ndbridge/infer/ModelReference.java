package org.ndbridge.infer;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.io.Serializable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.ndbridge.DType;
import org.ndbridge.Engine;

/**
 * A model that can be sent to other JVMs, such as Spark's executors. It carries the contents of a
 * {@code .ndb} file, so only the sender needs the file, and each JVM loads it once.
 *
 * <pre>{@code
 * Broadcast<ModelReference<Classifier>> model =
 *     context.broadcast(ModelReference.of(Classifier.class, Path.of("resnet50.ndb")));
 * images.mapPartitions(rows -> {
 *   Classifier classifier = model.value().get(TaskContext.get().cpus());
 *   ...
 * });
 * }</pre>
 *
 * @param <T> {@link Classifier}, {@link ObjectDetector} or {@link Predictor}
 */
public final class ModelReference<T extends AutoCloseable> implements Serializable {
  private static final long serialVersionUID = 1;

  /** A file may be larger than one array. */
  private static final int PIECE_BYTES = 1 << 20;

  /** An executor outlives its job, so it keeps only the models that it used last. */
  private static final int MOST_LOADED = 4;

  private static final Map<Key, LoadedModel> LOADED = new LinkedHashMap<>(MOST_LOADED, 1, true);

  private record Key(Class<?> kind, DType dtype, String digest) {}

  private final Class<T> kind;
  private final DType dtype;
  private final byte[][] pieces;
  private final String digest;

  private ModelReference(Class<T> kind, InputStream file, DType dtype) throws IOException {
    this.kind = kind;
    this.dtype = dtype;
    List<byte[]> read = new ArrayList<>();
    do {
      read.add(file.readNBytes(PIECE_BYTES));
    } while (read.get(read.size() - 1).length == PIECE_BYTES);
    pieces = read.toArray(byte[][] ::new);
    digest = digestOf(read);
    load().close(); // so that a bad file fails here, and not in every task
  }

  /** Reads and checks a file. The model runs in the wider of its own dtype and its inputs'. */
  public static <T extends AutoCloseable> ModelReference<T> of(Class<T> kind, Path file)
      throws IOException {
    return of(kind, file, null);
  }

  /** As {@link #of(Class, Path)}, but it runs in {@code dtype}, unless that is null. */
  public static <T extends AutoCloseable> ModelReference<T> of(
      Class<T> kind, Path file, DType dtype) throws IOException {
    try (InputStream stream = Files.newInputStream(file)) {
      return of(kind, stream, dtype);
    }
  }

  /** As {@link #of(Class, Path, DType)}, from a file's bytes. The stream is left open. */
  public static <T extends AutoCloseable> ModelReference<T> of(
      Class<T> kind, InputStream file, DType dtype) throws IOException {
    return new ModelReference<>(kind, file, dtype);
  }

  /**
   * This JVM's one instance of the model, which every reference to the same contents shares.
   * Closing it does nothing.
   *
   * @param threads the cores that the calling task may use, for {@link Engine#setNumThreads}.
   *     NDBRIDGE_NUM_THREADS overrides it.
   */
  public T get(int threads) throws IOException {
    if (System.getenv().getOrDefault("NDBRIDGE_NUM_THREADS", "").isEmpty()) {
      Engine.setNumThreads(threads);
    }
    Key key = new Key(kind, dtype, digest);
    synchronized (LOADED) {
      if (!LOADED.containsKey(key)) {
        LoadedModel loaded = load();
        loaded.share();
        LOADED.put(key, loaded);
      }
      if (LOADED.size() > MOST_LOADED) {
        LOADED.remove(LOADED.keySet().iterator().next());
      }
      return kind.cast(LOADED.get(key));
    }
  }

  private LoadedModel load() throws IOException {
    InputStream file = new SequenceInputStream(
        Collections.enumeration(Stream.of(pieces).map(ByteArrayInputStream::new).toList()));
    if (kind.equals(Classifier.class)) {
      return Classifier.load(file, dtype);
    }
    if (kind.equals(ObjectDetector.class)) {
      return ObjectDetector.load(file, dtype);
    }
    if (kind.equals(Predictor.class)) {
      return Predictor.load(file, dtype);
    }
    throw new IllegalArgumentException(
        "a model is a Classifier, an ObjectDetector or a Predictor, not a " + kind.getName());
  }

  private static String digestOf(List<byte[]> pieces) {
    try {
      MessageDigest sha = MessageDigest.getInstance("SHA-256");
      pieces.forEach(sha::update);
      return HexFormat.of().formatHex(sha.digest());
    } catch (NoSuchAlgorithmException impossible) {
      throw new AssertionError("every JVM has SHA-256", impossible);
    }
  }
}
