// The op table. An entry holds all that is true of an op on every device.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/array.h"
#include "core/scalar.h"
#include "ops/attributes.h"
#include "ops/formula.h"

namespace ndb {

// What the rules see of an operand.
struct Operand {
  DType dtype;
  const Dims& shape;
  // Set for a plain number, which takes its dtype from the other operands.
  const Scalar* plain = nullptr;
  // The rules' answer: the dtype in which the op reads it.
  DType read_as = dtype;
};

// Where a view's elements lie, relative to those of its source.
struct Placement {
  int64_t offset;
  Dims strides;
};

// How a new result is laid out in memory. No value ever depends on it.
enum class Layout : uint8_t { row_major, like_operands, channels_last };

// A call with only the types of its operands, which have passed the op's rule.
struct CallTypes {
  const Attributes& attributes;
  std::span<Operand> operands;
  const Dims& result;

  const Dims& shape(int operand) const { return operands[operand].shape; }
};

// Where one operand holds a batch of `count` samples. A reshape updates `step` and `folded`.
struct Samples : CallTypes {
  int64_t count;
  int operand;
  int axis;
  int64_t step;  // as in ndb_samples
  bool folded = false;
};

constexpr int kMixed = -1;
constexpr int kNoIndices = INT32_MAX;

// A product of the first operand with weights, which a back end may pack or add an epilogue to.
enum class ProductKind : uint8_t { none, matrix, convolution };

struct Argument;
struct Call;
struct Op;
struct Value;

// The facts that set only some ops apart.
struct OpTraits {
  static constexpr int kNoFormula = -1;

  // Set for a view. It gives nothing if these strides must first be made row-major.
  std::optional<Placement> (*place)(const Attributes&, const View& source,
                                    const Dims& shape) = nullptr;

  // Set for an op that only copies pieces, and so needs no kernel of its own.
  void (*compose)(const Call&) = nullptr;

  // Set for an op that stands for several, which take its place in a program. The operands have
  // the dtypes that its rule asked for, and the first is an array. It may write its result to
  // `out`.
  Value (*expand)(const Attributes&, std::span<const Argument>, const Value* out) = nullptr;

  // Set for an op with several results. Its rule has passed and given the first; this gives the
  // others, which are row-major.
  std::vector<Type> (*more_results)(const CallTypes&) = nullptr;

  // Set for a loop or a branch, which has no kernel: it runs the graphs in its attributes.
  std::vector<Array> (*run_bodies)(const Op&, const Attributes&,
                                   std::span<const Argument>) = nullptr;

  // Runs in place of the kernel when the result is empty, for an op that may still have to refuse.
  void (*check_when_empty)(const Call&) = nullptr;

  // Set for a random op: what its parameters must satisfy, for the message that refuses them.
  std::string (*requirement)(const Call&) = nullptr;

  Layout layout = Layout::row_major;
  ProductKind product = ProductKind::none;
  bool elementwise = false;
  int formula = kNoFormula;  // its position in kFormulas
  Typing typing = Typing::any;
  int additions = 1;           // about as many as take the time of one element of an elementwise op
  bool keeps_floats = false;   // operands of one float dtype are read in it, and so is the result
  bool takes_complex = false;  // any other op is rewritten on the parts of complex operands
  bool refuses_values = false;       // its kernel may meet a value that it must refuse
  bool runs_if_unused = false;       // since callers use its refusal as a test
  bool edits_first_operand = false;  // which may then be the output, with any strides
  bool takes_state = false;          // of a generator, as its first operand
  bool read_only = false;            // a view that may show an element more than once
};

struct Op : OpTraits {
  static constexpr int kAnyNumber = 1 << 24;

  // The dtype and shape rule. It checks everything that a kernel will rely on.
  using Rule = Type(const Op&, const Attributes&, std::span<Operand>);
  // The steps of arithmetic besides one pass over the operands and the result.
  using Work = double(const CallTypes&);
  // The result's axis that holds the samples, or kMixed if one can affect another.
  using Follow = int(Samples&);

  // Only the traits have a default, so an entry that leaves out another fact does not compile.
  Op(const char* name, std::pair<int, int> operands, std::string_view attributes, Rule& rule,
     int first_index, Work& extra_work, Follow& sample_axis, const OpTraits& traits = {})
      : OpTraits(traits),
        name(name),
        fewest_operands(operands.first),
        most_operands(operands.second),
        attributes(attributes),
        rule(rule),
        first_index(first_index),
        extra_work(extra_work),
        sample_axis(sample_axis) {}

  const char* name;
  int fewest_operands, most_operands;
  std::string_view attributes;  // the names it accepts, separated by spaces
  Rule& rule;
  int first_index;  // the operands from here on index the first, along the axes from `axis` on
  Work& extra_work;
  Follow& sample_axis;
  int number = -1;  // its position in the table

  bool is_view() const { return place != nullptr; }
  bool has_several_results() const { return more_results != nullptr; }
};

std::span<const Op> op_table();
const Op& op_named(std::string_view name);
const Op& cast_op();

// Applies the op's rule. If the result is to be written to an array of type `out`, checks that it
// can be, and gives an elementwise result that array's shape.
Type infer(const Op& op, const Attributes& attributes, std::span<Operand> operands,
           const Type* out = nullptr);

// The same for an op with any number of results.
std::vector<Type> infer_all(const Op& op, const Attributes& attributes,
                            std::span<Operand> operands);

// For a way of calling that has room for only one.
void require_one_result(const Op& op);

// As ndb_op_follow_samples.
ndb_samples follow_samples(const Op& op, const Attributes& attributes, std::span<Operand> operands,
                           std::span<const ndb_samples> given, int64_t count);

Dims result_strides(const Op& op, const Dims& shape, std::span<const View> inputs);

}  // namespace ndb
