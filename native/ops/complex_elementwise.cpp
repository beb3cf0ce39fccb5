// Applies a complex formula. On the host its ops are recorded once, and then run in one pass.
#include <atomic>

#include "core/caller.h"
#include "core/small_vector.h"
#include "core/traversal.h"
#include "ops/complex.h"
#include "ops/complex_chain.h"
#include "ops/complex_formulas.h"
#include "ops/reads.h"
#include "ops/rules.h"

namespace ndb::build {
namespace {

constexpr int kMostOperands = ComplexFormula::kMostOperands;
constexpr int64_t kManyElements = 4096;

// The dtype in which an operand is split into parts, or else is the real part itself.
DType read_as(const Op& op, std::span<const Argument> operands, size_t at, DType dtype) {
  if (at == 0 && op.typing == Typing::selection) return DType::boolean;
  return is_complex(operands[at].dtype) && !operands[at].is_number() ? dtype : real_dtype(dtype);
}

Value op_by_op(const ComplexFormula& formula, const Op& op, std::span<const Argument> operands,
               DType dtype) {
  const DType real = real_dtype(dtype);
  std::array<Parts, kMostOperands> parts;
  for (size_t at = 0; const Argument& x : operands) {
    const DType wanted = read_as(op, operands, at, dtype);
    if (is_complex(wanted)) {
      parts[at++] = {as(build::op<"real_part">({x}), real), as(build::op<"imag_part">({x}), real)};
    } else {
      parts[at++] = {x.is_number() ? cast(x.number, wanted) : as(as_array(x), wanted),
                     cast(0, real)};
    }
  }
  return formula.apply(parts.data());
}

// Takes down a formula's ops on stand-ins without axes.
class ChainRecorder final : public Recorder {
 public:
  Value input(DType dtype) {
    inputs_.emplace_back(nullptr, dtype, Dims{}, Dims{});
    return {*this, static_cast<int>(inputs_.size()) - 1, {dtype, {}}};
  }

  std::unique_ptr<host::ComplexChain> finish(size_t given) {
    for (Link& link : links_) {
      for (int& operand : link.operands)
        operand = operand < 0 ? static_cast<int>(inputs_.size()) - 1 - operand : operand;
    }
    return host::prepare_complex({links_, inputs_, View()}, given);
  }

  // Until the end, a link's number is counted down from -1.
  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> arguments) override {
    std::vector<Operand> operands;
    for (const Argument& argument : arguments) operands.push_back(argument.operand());
    const Type type = infer(op, attributes, operands);
    Link link{&op, type.dtype, {}};
    for (size_t at = 0; const Argument& x : arguments) {
      link.operands[at] = x.traced() ? x.value->number() : constant(x, operands[at].read_as);
      ++at;
    }
    links_.push_back(link);
    return {*this, -static_cast<int>(links_.size()), type};
  }

  Values record_all(const Op& op, const Attributes& attributes,
                    std::span<const Argument> arguments) override {
    return {record(op, attributes, arguments)};
  }

  Value ask(int32_t /*request*/, const Value& /*value*/, const std::string& /*text*/) override {
    fail(NDB_INTERNAL_ERROR, "a complex formula cannot read or move a value");
  }

 private:
  int constant(const Argument& number, DType dtype) {
    const int value = input(dtype).number();
    inputs_.back().data = constants_.emplace_back(cast(number, dtype)).data;
    return value;
  }

  std::vector<View> inputs_;
  std::vector<Link> links_;
  Values constants_;
};

// There is one for each precision, and each choice of which operands are complex.
const host::ComplexChain& chain_for(const ComplexFormula& formula, const Op& op,
                                    std::span<const View> inputs, DType dtype) {
  using Slots = std::array<std::atomic<const host::ComplexChain*>, 2 << kMostOperands>;
  // Never destroyed: other threads may still run ops while the process exits.
  static Slots* const chains = new Slots[complex_formulas().size()]{};
  size_t variant = dtype == DType::complex128 ? 1 : 0;
  for (const View& input : inputs) variant = 2 * variant + (is_complex(input.dtype) ? 1 : 0);
  auto& slot = chains[&formula - complex_formulas().data()][variant];
  const host::ComplexChain* known = slot.load(std::memory_order_acquire);
  if (known != nullptr) return *known;

  ChainRecorder recorder;
  Values stand_ins;
  for (const View& input : inputs) stand_ins.push_back(recorder.input(input.dtype));
  op_by_op(formula, op, std::vector<Argument>(stand_ins.begin(), stand_ins.end()), dtype);
  auto made = recorder.finish(inputs.size());
  return slot.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

bool can_write_during(const View& out, const View& input) {
  return !may_overlap(input, out) || (input.data == out.data && input.dtype == out.dtype &&
                                      input.shape == out.shape && input.strides == out.strides);
}

// As one real op on twice as many elements.
void run_on_pairs(const Op& op, std::span<const View> inputs, const View& result) {
  SmallVector<View, kMostOperands> pairs;
  for (const View& input : inputs) pairs.push_back(pairs_of(input));
  const Link link{&op, real_dtype(result.dtype), {0, static_cast<int>(inputs.size()) - 1}};
  cpu_backend().run(Chain{{&link, 1}, pairs, pairs_of(result)});
}

void compute(const ComplexFormula& formula, const Op& op, std::span<const View> inputs, DType dtype,
             const View& result, bool is_paired) {
  if (is_paired) {
    run_on_pairs(op, inputs, result);
  } else if (!host::run_interleaved(formula.name, inputs, result)) {
    chain_for(formula, op, inputs, dtype).run(inputs, result);
  }
}

template <OpName kName>
void run_whole(const Call& call) {
  static const ComplexFormula& formula = *formula_named(entry<kName>().name);
  const bool is_paired = formula.treats_parts_alike && call.inputs[0].shape == call.inputs[1].shape;
  compute(formula, entry<kName>(), call.inputs, call.output.dtype, call.output, is_paired);
}

Type whole_rule(const Op& /*op*/, const Attributes& /*attributes*/, std::span<Operand> operands) {
  return {operands[0].dtype, broadcast_shapes(operands[0].shape, operands[1].shape)};
}

template <OpName kName>
const Op& whole_op() {
  static const Op op("complex_arithmetic", {2, 2}, "", whole_rule, kNoIndices, one_pass,
                     follow_broadcast, {.compose = run_whole<kName>, .takes_complex = true});
  return op;
}

Value on_host(const ComplexFormula& formula, const Op& op, std::span<const Argument> operands,
              DType dtype, const Value* out) {
  Type type{formula.result_dtype(dtype), operands[0].shape()};
  for (const Argument& x : operands.subspan(1)) {
    if (x.shape() != type.shape) type.shape = broadcast_shapes(type.shape, x.shape());
  }
  if (out != nullptr) check_writable(type, *out);
  if ((out != nullptr ? out->shape : type.shape).product() >= kManyElements)
    CallerScope::before_long_work();
  CallerScope::before_small_step();

  SmallVector<View, kMostOperands> inputs;
  std::array<uint64_t, kMostOperands> numbers{};
  std::array<std::shared_ptr<Buffer>, kMostOperands> converted;
  bool is_direct = out != nullptr && out->dtype == type.dtype && out->device == Device::cpu;
  bool is_paired = formula.treats_parts_alike;
  for (size_t at = 0; at < operands.size(); ++at) {
    const Argument& x = operands[at];
    const DType wanted = read_as(op, operands, at, dtype);
    is_paired =
        is_paired && is_complex(wanted) && x.shape() == (is_direct ? out->shape : type.shape);
    if (x.is_number()) {
      x.number.write(wanted, &numbers[at]);
      inputs.emplace_back(reinterpret_cast<std::byte*>(&numbers[at]), wanted, Dims{}, Dims{});
      continue;
    }
    Reads::note(*x.array);
    View& input = inputs.emplace_back(static_cast<const View&>(*x.array));
    const bool converts_itself = is_paired && op.formula == Op::kNoFormula;
    if ((x.dtype != wanted && !converts_itself) || (is_direct && !can_write_during(*out, input))) {
      Array copy = copy_of(input, wanted);
      input = copy;
      converted[at] = std::move(copy.buffer);
    }
  }

  Value result = is_direct ? *out : Value(new_array(type, result_strides(op, type.shape, inputs)));
  if (result.count() == 0) return result;
  compute(formula, op, inputs, dtype, result, is_paired);
  if (is_direct) result.buffer->count_write();
  return result;
}

}  // namespace

void check_writable(const Type& result, const Value& out) {
  require(out.writable, "the array is read-only");
  const Type room = out.type();
  std::array operands{Operand{result.dtype, result.shape}};
  infer(cast_op(), {{"dtype", result.dtype}}, operands, &room);
}

Value run_formula(const ComplexFormula& formula, const Op& op, std::span<const Argument> operands,
                  DType dtype, const Value* out) {
  const bool is_on_host = std::ranges::all_of(operands, [](const Argument& x) {
    return x.is_number() || (!x.traced() && x.array->device == Device::cpu);
  });
  return is_on_host ? on_host(formula, op, operands, dtype, out)
                    : op_by_op(formula, op, operands, dtype);
}

const Op* on_whole_operands(const Op& op) {
  if (&op == &entry<"add">()) return &whole_op<"add">();
  if (&op == &entry<"subtract">()) return &whole_op<"subtract">();
  return &op == &entry<"multiply">() ? &whole_op<"multiply">() : nullptr;
}

std::optional<Value> dot_on_host(const Argument& a, const Argument& b, bool conjugates_first) {
  const auto suits = [&](const Argument& x) {
    return !x.is_number() && !x.traced() && x.array->device == Device::cpu && x.dtype == a.dtype &&
           consecutive_count(*x.array) > 0;
  };
  if (!is_complex(a.dtype) || !suits(a) || !suits(b) || a.array->count() != b.array->count())
    return std::nullopt;
  if (a.array->count() >= kManyElements) CallerScope::before_long_work();
  CallerScope::before_small_step();
  Reads::note(*a.array);
  Reads::note(*b.array);
  Value total = new_array({a.dtype, {}});
  host::complex_dot(*a.array, *b.array, conjugates_first, total);
  return total;
}

}  // namespace ndb::build
