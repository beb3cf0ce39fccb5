// BLAS levels 1 to 3, on float arrays with any strides. As in BLAS, a routine updates its last
// array in place. `alpha` and `beta` are rounded to the arrays' dtype.
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

constexpr int kAnyRank = -1;

void check_floats(std::string_view name, const Value& x, int rank = kAnyRank) {
  if (!is_float(x.dtype))
    fail(NDB_INVALID_TYPE, name, " must be float32 or float64, got ", x.dtype);
  require(rank == kAnyRank || x.rank() == rank, name, " must be a ",
          rank == 1 ? "vector" : "matrix", ", got shape ", x.shape);
}

void check_updated(std::string_view name, const Value& x, const Dims& shape) {
  require(x.shape == shape, name, " must have shape ", shape, ", got ", x.shape);
  check_floats(name, x);
}

// Gives `use` a factor in this dtype.
template <class Use>
Value with_factor(const Number& value, DType dtype, const Use& use) {
  if (value.is_number() && value.plain) return use(Argument(value.number, dtype));
  return use(reshape(cast(value, dtype), {}));
}

Value scal(const Number& alpha, Out x) {
  check_floats("x", *x.array);
  return with_factor(alpha, x.array->dtype, [&](const Argument& factor) {
    return op<"multiply">({*x.array, factor}, {}, x);
  });
}

Value axpy(const Number& alpha, const Value& x, Out y) {
  check_floats("x", x);
  check_updated("y", *y.array, x.shape);
  return with_factor(alpha, y.array->dtype, [&](const Argument& factor) {
    return op<"fma">({factor, x, *y.array}, {}, y);
  });
}

Value asum(const Value& x) {
  check_floats("x", x);
  return sum_of_sizes(x, axes_in_order(x.rank()));
}

Value nrm2(const Value& x) {
  check_floats("x", x);
  return op<"norm">({x}, {{"axes", axes_in_order(x.rank())}});
}

Value dot(const Value& x, const Value& y) {
  check_floats("x", x, 1);
  check_floats("y", y, 1);
  require(x.shape == y.shape, "the vectors have lengths ", x.count(), " and ", y.count());
  return matmul(x, y);
}

// `b` is a matrix or a vector, and `c` is then the same.
Value product(const Argument& alpha, const Value& a, const Value& b, const Argument& beta,
              std::string_view name, Out c) {
  const Dims shape = a.shape.first(1) + b.shape.from(1);
  const Value matrix = with_trailing_axes(b, 2 - b.rank());
  if (c == nullptr) return reshape(op<"gemm">({a, matrix, 0, alpha, 0}), shape);
  check_updated(name, *c.array, shape);
  const Value addend = with_trailing_axes(*c.array, 2 - b.rank());
  const Value result = op<"gemm">({a, matrix, addend, alpha, beta}, {}, &addend);
  return result.traced() ? reshape(result, shape) : *c.array;
}

Value ger(const Number& alpha, const Value& x, const Value& y, Out a) {
  check_floats("x", x, 1);
  check_floats("y", y, 1);
  return product(alpha, with_trailing_axes(x, 1), with_rank(y, 2), 1, "a", a);
}

Value gemv(const Number& alpha, const Value& a, const Value& x, const Number& beta, Out y,
           bool trans) {
  check_floats("a", a, 2);
  check_floats("x", x, 1);
  return product(alpha, trans ? transposed(a) : a, x, beta, "y", y);
}

Value gemm(const Number& alpha, const Value& a, const Value& b, const Number& beta, Out c,
           bool trans_a, bool trans_b) {
  check_floats("a", a, 2);
  check_floats("b", b, 2);
  return product(alpha, trans_a ? transposed(a) : a, trans_b ? transposed(b) : b, beta, "c", c);
}

}  // namespace

void add_blas(Table& table) {
  table.add<scal>("blas.scal(alpha, x)", "`x = alpha * x`. Returns `x`.");
  table.add<axpy>("blas.axpy(alpha, x, y)", "`y = alpha * x + y`, rounded once. Returns `y`.");
  table.add<asum>("blas.asum(x)", "The sum of the absolute values.");
  table.add<nrm2>("blas.nrm2(x)",
                  "The Euclidean norm, which overflows or underflows only if the result does.");
  table.add<dot>("blas.dot(x, y)", "The dot product of two vectors, summed pairwise.");
  table.add<ger>("blas.ger(alpha, x, y, a)", "`a = alpha * outer(x, y) + a`. Returns `a`.");
  table.add<gemv>("blas.gemv(alpha, a, x, beta=0, y=None, *, trans=False)",
                  "`y = alpha * matmul(a, x) + beta * y`, with `a` transposed if `trans`; without "
                  "`y`, a new vector.");
  table.add<gemm>("blas.gemm(alpha, a, b, beta=0, c=None, *, trans_a=False, trans_b=False)",
                  "`c = alpha * matmul(a, b) + beta * c`, or a new matrix. With `beta` 0, `c` may "
                  "hold anything.");
}

}  // namespace ndb::functions
