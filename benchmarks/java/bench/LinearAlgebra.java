package bench;

import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.ejml.dense.row.factory.DecompositionFactory_DDRM;
import org.ejml.dense.row.factory.DecompositionFactory_MT_DDRM;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.ndbridge.Linalg;
import org.ndbridge.NDArray;
import org.ndbridge.Scope;

/**
 * Times one library's factorisations of float64 matrices. Each line that it prints has the work,
 * the median seconds, and one number from the result, on which the libraries must agree.
 */
public final class LinearAlgebra {
  private static final List<String> WORKS =
      List.of("Cholesky", "solve", "inverse", "QR", "eigh", "SVD");
  private static final double SECONDS = 2; // for each work

  private final int order;
  private final int last;
  private final double[][] general;
  private final double[][] definite;
  private final double[][] column;

  private LinearAlgebra(int order) {
    this.order = order;
    last = order - 1;
    Random random = new Random(0);
    general = new double[order][];
    column = new double[order][];
    Arrays.setAll(general, row -> random.doubles(order, -1, 1).toArray());
    Arrays.setAll(column, row -> random.doubles(1, -1, 1).toArray());
    definite = new double[order][order];
    for (int row = 0; row < order; row++) {
      for (int at = 0; at <= row; at++) {
        definite[row][at] = definite[at][row] = general[row][at];
      }
      definite[row][row] += 2 * Math.sqrt(order);
    }
  }

  @SuppressWarnings("try") // the scope only frees what is made within it
  private DoubleSupplier ndbridge(String work) {
    NDArray a = NDArray.array(general);
    NDArray s = NDArray.array(definite);
    NDArray b = NDArray.array(column);
    return () -> {
      try (Scope scope = Scope.open()) {
        return switch (work) {
          case "Cholesky" -> Linalg.cholesky(s).getDouble(last, last);
          case "solve" -> Linalg.solve(a, b).getDouble(0, 0);
          case "inverse" -> Linalg.inv(a).getDouble(0, 1);
          case "QR" -> Math.abs(Linalg.qr(a).R().getDouble(last, last));
          case "eigh" -> Linalg.eigh(s).eigenvalues().getDouble(last);
          default -> Linalg.svd(a).S().getDouble(0);
        };
      }
    };
  }

  /** Its solver and its inverse have no form for several threads. */
  private DoubleSupplier ejml(String work, boolean threads) {
    DMatrixRMaj a = new DMatrixRMaj(general);
    DMatrixRMaj s = new DMatrixRMaj(definite);
    DMatrixRMaj b = new DMatrixRMaj(column);
    return switch (work) {
      case "Cholesky" ->
        () -> {
          var cholesky = threads ? DecompositionFactory_MT_DDRM.chol(order, true)
                                 : DecompositionFactory_DDRM.chol(order, true);
          cholesky.decompose(s.copy());
          return cholesky.getT(null).get(last, last);
        };
      case "solve" ->
        () -> {
          DMatrixRMaj x = b.createLike();
          CommonOps_DDRM.solve(a, b, x);
          return x.get(0, 0);
        };
      case "inverse" ->
        () -> {
          DMatrixRMaj x = a.createLike();
          CommonOps_DDRM.invert(a, x);
          return x.get(0, 1);
        };
      case "QR" ->
        () -> {
          var qr = threads ? DecompositionFactory_MT_DDRM.qr(order, order)
                           : DecompositionFactory_DDRM.qr(order, order);
          qr.decompose(a.copy());
          qr.getQ(null, true);
          return Math.abs(qr.getR(null, true).get(last, last));
        };
      case "eigh" ->
        () -> {
          var eig = threads ? DecompositionFactory_MT_DDRM.eig(order, true, true)
                            : DecompositionFactory_DDRM.eig(order, true, true);
          eig.decompose(s.copy());
          return IntStream.range(0, order)
              .mapToDouble(at -> eig.getEigenvalue(at).real)
              .max()
              .orElseThrow();
        };
      default ->
        () -> {
          var svd = threads ? DecompositionFactory_MT_DDRM.svd(order, order, true, true, true)
                            : DecompositionFactory_DDRM.svd(order, order, true, true, true);
          svd.decompose(a.copy());
          return Arrays.stream(svd.getSingularValues()).max().orElseThrow();
        };
    };
  }

  /** Through OpenBLAS's LAPACK, wherever ND4J offers that. */
  private DoubleSupplier nd4j(String work) {
    Nd4jSettings.apply();
    INDArray a = Nd4j.createFromArray(general);
    INDArray s = Nd4j.createFromArray(definite);
    INDArray b = Nd4j.createFromArray(column);
    var lapack = Nd4j.getBlasWrapper().lapack();
    return switch (work) {
      case "Cholesky" ->
        () -> {
          INDArray factor = s.dup('f');
          lapack.potrf(factor, true);
          return factor.getDouble(last, last);
        };
      case "solve" -> () -> Nd4j.linalg().solve(a, b).getDouble(0, 0);
      case "inverse" -> () -> Nd4j.math().matrixInverse(a).getDouble(0, 1);
      case "QR" ->
        () -> {
          INDArray r = square();
          lapack.geqrf(a.dup('f'), r);
          return Math.abs(r.getDouble(last, last));
        };
      case "eigh" ->
        () -> {
          INDArray values = Nd4j.create(DataType.DOUBLE, order);
          lapack.syev('V', 'L', s.dup('f'), values);
          return values.getDouble(last);
        };
      default ->
        () -> {
          INDArray values = Nd4j.create(DataType.DOUBLE, order);
          lapack.gesvd(a.dup('f'), values, square(), square());
          return values.getDouble(0);
        };
    };
  }

  private INDArray square() {
    return Nd4j.create(DataType.DOUBLE, new long[] {order, order}, 'f');
  }

  /** Of two times it takes the shorter, since the first call warms up. */
  private static void report(String work, DoubleSupplier call) {
    double[] times = new double[1000];
    double answer = 0;
    int calls = 0;
    for (double spent = 0; spent < SECONDS && calls < times.length; spent += times[calls++]) {
      long start = System.nanoTime();
      answer = call.getAsDouble();
      times[calls] = (System.nanoTime() - start) / 1e9;
    }
    Arrays.sort(times, 0, calls);
    System.out.printf(Locale.ROOT, "%s %s %s%n", work, times[(calls - 1) / 2], answer);
  }

  /** Takes the library and the matrices' order. */
  public static void main(String[] arguments) {
    LinearAlgebra matrices = new LinearAlgebra(Integer.parseInt(arguments[1]));
    for (String work : WORKS) {
      report(work, switch (arguments[0]) {
        case "ndbridge" -> matrices.ndbridge(work);
        case "ND4J" -> matrices.nd4j(work);
        default -> matrices.ejml(work, arguments[0].endsWith("threads"));
      });
    }
    System.exit(0); // EJML's pool would keep the JVM alive
  }
}
