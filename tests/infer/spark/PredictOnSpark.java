import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.api.java.function.MapPartitionsFunction;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.StructType;
import org.ndbridge.Engine;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;
import org.ndbridge.infer.ModelReference;
import org.ndbridge.infer.Predictor;

/**
 * Predicts over an array column, noting what served each row. It then runs the example, with the
 * remaining arguments, on the same executors.
 */
public class PredictOnSpark {
  private static final StructType RESULTS =
      StructType.fromDDL("x array<double>, y array<double>, pid long, instance int, threads int");

  public static void main(String[] args) throws IOException {
    // Not broadcast, so that each task deserialises a reference of its own.
    ModelReference<Predictor> model = ModelReference.of(Predictor.class, Path.of(args[0]));
    MapPartitionsFunction<Row, Row> predict = rows -> {
      Predictor predictor = model.get(ClassifyOnSpark.cores());
      List<Row> results = new ArrayList<>();
      rows.forEachRemaining(row -> results.add(predict(predictor, row.getList(0))));
      return results.iterator();
    };
    SparkSession.builder()
        .getOrCreate()
        .read()
        .parquet(args[1])
        .repartition(12)
        .mapPartitions(predict, Encoders.row(RESULTS))
        .write()
        .parquet(args[2]);
    ClassifyOnSpark.main(Arrays.copyOfRange(args, 3, args.length));
  }

  private static Row predict(Predictor predictor, List<Double> row) {
    double[] x = row.stream().mapToDouble(Double::doubleValue).toArray();
    Scope scope = Scope.open();
    try (scope) {
      NDArray sample = NDArray.array(x, 1, x.length).asType(predictor.dtype());
      double[] y = predictor.predict(sample).get(0).toFloat64Array();
      return RowFactory.create(x, y, ProcessHandle.current().pid(),
          System.identityHashCode(predictor), Engine.getNumThreads());
    }
  }
}
