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

struct Call;

struct Op {
  static constexpr int kAnyNumber = 1 << 24;
  static constexpr int kNoFormula = -1;

  const char* name;
  int fewest_operands = 1;
  int most_operands = fewest_operands;
  std::string_view attributes = {};  // the names it accepts, separated by spaces

  // The dtype and shape rule. It checks everything that a kernel will rely on.
  Type (*rule)(const Op&, const Attributes&, std::span<Operand>) = nullptr;

  // Set for a view. It gives nothing if these strides must first be made row-major.
  std::optional<Placement> (*place)(const Attributes&, const View& source,
                                    const Dims& shape) = nullptr;

  // Set for an op that is made of others, and so needs no kernel of its own.
  void (*compose)(const Call&) = nullptr;

  // Runs in place of the kernel when the result is empty, for an op that may still have to refuse.
  void (*check_when_empty)(const Call&) = nullptr;

  Layout layout = Layout::row_major;
  bool elementwise = false;
  int formula = kNoFormula;  // its position in kFormulas
  Typing typing = Typing::any;
  bool refuses_values = false;       // its kernel may meet a value that it must refuse
  bool edits_first_operand = false;  // which may then be the output, with any strides
  // A bit for each operand that only steers the op, as an index does, and so may come from the
  // host.
  uint64_t steering_operands = 0;
  int number = -1;  // its position in the table

  bool is_view() const { return place != nullptr; }
  bool is(std::string_view other) const { return other == name; }
};

std::span<const Op> op_table();
const Op& op_named(std::string_view name);
const Op& cast_op();

// Applies the op's rule. If the result is to be written to an array of type `out`, checks that it
// can be, and gives an elementwise result that array's shape.
Type infer(const Op& op, const Attributes& attributes, std::span<Operand> operands,
           const Type* out = nullptr);

Dims result_strides(const Op& op, const Dims& shape, std::span<const View> inputs);

}  // namespace ndb
