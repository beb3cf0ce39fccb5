// Factorisations and solvers. Each works on the last two axes of floats or complex numbers, and the
// axes before those are a stack. docs/ndb-format.md says what each gives.
#include "ops/rules.h"

namespace ndb {
namespace {

struct Stack {
  explicit Stack(const Operand& operand) : dtype(operand.dtype) {
    const Dims& shape = operand.shape;
    if (!is_inexact(dtype)) fail(NDB_INVALID_TYPE, "not defined for ", dtype, " operands");
    if (shape.size() < 2)
      fail(NDB_LINALG_ERROR, "needs a matrix or a stack of them, got shape ", shape);
    count = shape.first(shape.size() - 2);
    rows = shape[shape.size() - 2];
    columns = shape.back();
    shorter = std::min(rows, columns);
  }

  const Stack& square() const {
    if (rows != columns)
      fail(NDB_LINALG_ERROR, "needs square matrices, got ", rows, " by ", columns);
    return *this;
  }
  Type of(const Dims& each) const { return {dtype, count + each}; }
  Type real(const Dims& each) const { return {real_dtype(dtype), count + each}; }
  Type complex(const Dims& each) const { return {complex_dtype(dtype), count + each}; }
  // The number of singular vectors, or of Q's columns, along a side of this length.
  int64_t kept(int64_t side, const Attributes& attributes) const {
    return attributes.flag("full") ? side : shorter;
  }

  DType dtype;
  Dims count;
  int64_t rows, columns, shorter;
};

using Types = std::vector<Type>;
using Results = Types(const Stack&, const Attributes&);

Types square_matrix(const Stack& a, const Attributes& /*attributes*/) {
  return {a.square().of({a.rows, a.rows})};
}

// The search for a pivot numbers its rows in 32 bits.
constexpr int64_t kMostPivotRows = int64_t{1} << 30;

Types lu(const Stack& a, const Attributes& /*attributes*/) {
  require(a.rows < kMostPivotRows, "takes fewer than ", kMostPivotRows, " rows, got ", a.rows);
  return {a.of({a.rows, a.columns}), {DType::int64, a.count + Dims{a.rows}}};
}

Types det(const Stack& a, const Attributes& /*attributes*/) { return {a.square().of({})}; }

Types slogdet(const Stack& a, const Attributes& /*attributes*/) {
  return {a.square().of({}), a.real({})};
}

Types qr(const Stack& a, const Attributes& attributes) {
  const int64_t kept = a.kept(a.rows, attributes);
  return {a.of({a.rows, kept}), a.of({kept, a.columns})};
}

Types qr_r(const Stack& a, const Attributes& /*attributes*/) {
  return {a.of({a.shorter, a.columns})};
}

Types eigvalsh(const Stack& a, const Attributes& /*attributes*/) {
  return {a.square().real({a.rows})};
}

Types eigh(const Stack& a, const Attributes& /*attributes*/) {
  return {a.square().real({a.rows}), a.of({a.rows, a.rows})};
}

Types svdvals(const Stack& a, const Attributes& /*attributes*/) { return {a.real({a.shorter})}; }

Types svd(const Stack& a, const Attributes& attributes) {
  return {a.of({a.rows, a.kept(a.rows, attributes)}), a.real({a.shorter}),
          a.of({a.kept(a.columns, attributes), a.columns})};
}

Types eigvals(const Stack& a, const Attributes& /*attributes*/) {
  return {a.square().complex({a.rows})};
}

Types eig(const Stack& a, const Attributes& /*attributes*/) {
  return {a.square().complex({a.rows}), a.complex({a.rows, a.rows})};
}

template <Results kResults>
Type first_result(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  return kResults(Stack(operands[0]), attributes)[0];
}

template <Results kResults>
Types other_results(const CallTypes& call) {
  Types types = kResults(Stack(call.operands[0]), call.attributes);
  types.erase(types.begin());
  return types;
}

Type solve_rule(const Op& /*op*/, const Attributes& attributes, std::span<Operand> operands) {
  const Stack a(operands[0]), b(operands[1]);
  require(a.square().rows == b.rows && a.count == b.count && a.dtype == b.dtype, "cannot solve ",
          a.of({a.rows, a.rows}), " for ", b.of({b.rows, b.columns}));
  attributes.flag("lower");
  attributes.flag("unit");
  return b.of({b.rows, b.columns});
}

template <int kPasses>
double cubic_work(const CallTypes& call) {
  const Stack a(call.operands[0]);
  const double elements = std::max(count_of(call.shape(0)), count_of(call.result));
  return kPasses * elements * static_cast<double>(a.shorter);
}

int follow_stack(Samples& at) {
  return at.axis < at.shape(at.operand).size() - 2 ? at.axis : kMixed;
}

constexpr OpTraits kRefusing{.takes_complex = true, .refuses_values = true};

// An iteration costs about this many times an elimination.
constexpr int kIterative = 10;

template <Results kResults, int kPasses = 1>
Op with_one_result(const char* name) {
  return {name,         {1, 1},   "", first_result<kResults>, kNoIndices, cubic_work<kPasses>,
          follow_stack, kRefusing};
}

template <Results kResults, int kPasses = 1>
Op with_several_results(const char* name, std::string_view attributes = "") {
  Op op = with_one_result<kResults, kPasses>(name);
  op.attributes = attributes;
  op.more_results = other_results<kResults>;
  return op;
}

// As in `try: cholesky(a)`, to learn whether a matrix is definite.
Op as_a_test(Op op) {
  op.runs_if_unused = true;
  return op;
}

}  // namespace

std::vector<Op> matrix_ops() {
  return {
      as_a_test(with_one_result<square_matrix>("cholesky")),
      as_a_test(with_one_result<square_matrix>("inv")),
      with_one_result<square_matrix, kIterative>("expm"),
      with_one_result<det>("det"),
      with_several_results<slogdet>("slogdet"),
      with_several_results<lu>("lu"),
      as_a_test(
          Op("solve", {2, 2}, "", solve_rule, kNoIndices, cubic_work<1>, follow_stack, kRefusing)),
      as_a_test(Op("solve_triangular", {2, 2}, "lower unit", solve_rule, kNoIndices, cubic_work<1>,
                   follow_stack, kRefusing)),
      with_several_results<qr, 2>("qr", "full"),
      with_one_result<qr_r>("qr_r"),
      with_several_results<eigh, kIterative>("eigh"),
      with_one_result<eigvalsh, kIterative>("eigvalsh"),
      with_several_results<svd, kIterative>("svd", "full"),
      with_one_result<svdvals, kIterative>("svdvals"),
      with_several_results<eig, kIterative>("eig"),
      with_one_result<eigvals, kIterative>("eigvals"),
  };
}

}  // namespace ndb
