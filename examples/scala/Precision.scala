import org.ndbridge.{Float64, NDArray, Scope}
import scala.util.Using

// A plain number takes an array's dtype, and a primitive brings its own.
object Precision {
  def main(args: Array[String]): Unit = Using.resource(Scope.open()) { _ =>
    val singles = NDArray.array(Array(1f, 2f))
    println(singles.add(0.1))
    println(singles.multiply(new Float64(0.1)).toFloat64Array.mkString("[", ", ", "]"))
  }
}
