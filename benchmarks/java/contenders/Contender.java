package contenders;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.lang.reflect.Array;
import java.lang.reflect.RecordComponent;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import org.ndbridge.ArrayFiles;
import org.ndbridge.NDArray;

/**
 * One library's side of the catalogue, in a JVM of its own. workers.py writes a subclass that has a
 * method for each row, and sends it requests, a line each.
 */
abstract class Contender {
  /** How a result is freed: by nobody, by closing it, or by a scope around the whole row. */
  enum Way { DROP, CLOSE, SCOPE }

  record Row(boolean hasTemporaries, Callable<Object> work) {}

  private static final int MOST_CHECKED = 1024;
  private static final int WARM_UP_CALLS = 16_000;
  private static final double WARM_UP_SECONDS = 0.012;
  private static final int SAMPLES = 5;
  private static final double SAMPLE_SECONDS = 0.0003;
  /** A call this long is sampled once in a round. */
  private static final double LONG_SECONDS = 0.003;

  private final Map<String, NDArray> originals = new HashMap<>();
  private final Map<String, Object> shared = new HashMap<>();
  private final List<Object> scratch = new ArrayList<>();
  private Path folder;

  // The compiler can neither hoist work that is read anew for each call, nor drop a stored result.
  private volatile Callable<Object> work;
  private Object result;

  /** This library's copy. */
  abstract Object copyOf(NDArray values);

  /** The elements of one of this library's arrays, or null for anything else. */
  abstract double[] elementsOf(Object value) throws Exception;

  abstract AutoCloseable openScope();

  /** The ways in which this library's users would free it. The fastest counts. */
  List<Way> waysToFree(Row row, Object answer) {
    if (row.hasTemporaries() || partsOf(answer) != null && !(answer instanceof AutoCloseable)) {
      return List.of(Way.SCOPE);
    }
    return List.of(answer instanceof AutoCloseable && !isOperand(answer) ? Way.CLOSE : Way.DROP);
  }

  /** Frees what a request has left behind. */
  void tidy() throws Exception {}

  boolean isOperand(Object value) {
    return operands().stream().anyMatch(operand -> operand == value);
  }

  final List<Object> operands() {
    List<Object> all = new ArrayList<>(shared.values());
    all.addAll(scratch);
    return all;
  }

  final NDArray original(String name) {
    return originals.computeIfAbsent(name, absent -> {
      try {
        return ArrayFiles.load(folder.resolve(name + ".npy"));
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
    });
  }

  final Object operand(String name) {
    return shared.computeIfAbsent(name, absent -> copyOf(original(name)));
  }

  /** A copy that lasts for one request, and that a row may write to. */
  final Object scratch(NDArray values) {
    scratch.add(copyOf(values));
    return scratch.get(scratch.size() - 1);
  }

  /** A request is a verb, a row's number and the folder of its operands. */
  final void serve() throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = requests.readLine()) != null;) {
      String[] words = line.split(" ", 3);
      if (!Path.of(words[2]).equals(folder)) {
        folder = Path.of(words[2]);
        originals.clear();
        shared.clear();
      }
      try {
        Row row = (Row) getClass().getDeclaredMethod("row" + words[1]).invoke(this);
        work = row.work();
        DoubleStream numbers =
            words[0].equals("answer") ? answer() : times(row, words[0].equals("warm"));
        replies.println(numbers.mapToObj(Double::toString).collect(Collectors.joining(" ")));
      } catch (Exception failure) {
        replies.println("failed: " + failure.toString().lines().findFirst().orElseThrow());
      }
      for (Object copy : scratch) {
        if (copy instanceof AutoCloseable array) {
          array.close();
        }
      }
      scratch.clear();
      tidy();
    }
    System.exit(0);
  }

  /** The number of elements, and then some of them, evenly spaced. */
  @SuppressWarnings("try")
  private DoubleStream answer() throws Exception {
    try (AutoCloseable scope = openScope()) {
      double[] all = flattened(work.call());
      int step = all.length / MOST_CHECKED | 1;
      return DoubleStream.concat(DoubleStream.of(all.length),
          IntStream.range(0, all.length).filter(at -> at % step == 0).mapToDouble(at -> all[at]));
    }
  }

  private double[] flattened(Object value) throws Exception {
    double[] elements = value instanceof double[] doubles ? doubles : elementsOf(value);
    List<?> parts = partsOf(value);
    if (elements != null) {
      return elements;
    } else if (parts != null) {
      List<double[]> flat = new ArrayList<>();
      for (Object part : parts) {
        flat.add(flattened(part));
      }
      return flat.stream().flatMapToDouble(Arrays::stream).toArray();
    } else if (value != null && value.getClass().isArray()) {
      return IntStream.range(0, Array.getLength(value))
          .mapToDouble(at -> number(Array.get(value, at)))
          .toArray();
    }
    return new double[] {number(value)};
  }

  /** Each library has its own text, dtypes and devices, which all count as 0. */
  private static double number(Object value) {
    return value instanceof Number number ? number.doubleValue()
        : Boolean.TRUE.equals(value)      ? 1
                                          : 0;
  }

  private static List<?> partsOf(Object value) {
    if (value instanceof Record) {
      return Arrays.stream(value.getClass().getRecordComponents())
          .map(part -> read(part, value))
          .toList();
    }
    return value instanceof Object[] parts ? Arrays.asList(parts)
        : value instanceof List<?> parts   ? parts
                                           : null;
  }

  private static Object read(RecordComponent part, Object record) {
    try {
      return part.getAccessor().invoke(record);
    } catch (ReflectiveOperationException failure) {
      throw new IllegalStateException(failure);
    }
  }

  /** The median seconds per call, for each way to free the result. */
  @SuppressWarnings("try")
  private DoubleStream times(Row row, boolean warmsUp) throws Exception {
    long start = System.nanoTime();
    List<Way> ways;
    try (AutoCloseable scope = openScope()) {
      ways = waysToFree(row, work.call());
    }
    double first = (System.nanoTime() - start) / 1e9;
    if (first > 10 * LONG_SECONDS) {
      return DoubleStream.of(first);
    }
    DoubleStream.Builder medians = DoubleStream.builder();
    for (Way way : ways) {
      medians.add(warmsUp ? warmUp(way) : median(way));
    }
    return medians.build();
  }

  private double warmUp(Way way) throws Exception {
    double spent = 0;
    for (int calls = 1; calls < WARM_UP_CALLS && spent < WARM_UP_SECONDS; calls *= 2) {
      spent += seconds(way, calls);
    }
    return spent;
  }

  /** Calls are timed in runs, since the shortest take no longer than reading the clock. */
  private double median(Way way) throws Exception {
    int calls = 1;
    double spent = seconds(way, calls);
    if (spent > LONG_SECONDS) {
      return spent;
    }
    for (; spent < SAMPLE_SECONDS / 2; spent = seconds(way, calls)) {
      calls *= 3;
    }
    double[] samples = new double[SAMPLES];
    for (int at = 0; at < SAMPLES; at++) {
      samples[at] = seconds(way, calls) / calls;
    }
    Arrays.sort(samples);
    return samples[SAMPLES / 2];
  }

  @SuppressWarnings("try")
  private double seconds(Way way, int calls) throws Exception {
    long start = System.nanoTime();
    for (int call = 0; call < calls; call++) {
      if (way == Way.DROP) {
        result = work.call();
      } else if (way == Way.CLOSE) {
        close(work.call());
      } else {
        try (AutoCloseable scope = openScope()) {
          result = work.call();
        }
      }
    }
    return (System.nanoTime() - start) / 1e9;
  }

  /** A subclass casts to its own class of arrays, since a cast to an interface is slow. */
  void close(Object array) throws Exception {
    ((AutoCloseable) array).close();
  }
}
