#include "ops/eager.h"

#include <forward_list>

#include "core/caller.h"
#include "core/host_memory.h"
#include "core/small_vector.h"
#include "core/traversal.h"
#include "ops/complex.h"
#include "ops/reads.h"

namespace ndb {
namespace {

thread_local bool transfers_allowed = false;

// In elements touched or multiply-adds. Less takes a few microseconds, or tens for a sort.
constexpr int64_t kLongWork = 1 << 15;

using Operands = SmallVector<Operand, kMaxArity>;

Type infer_for(const Op& op, const Attributes& attributes, std::span<const Argument> arguments,
               Operands& operands, const Type* out) {
  for (const Argument& argument : arguments)
    operands.emplace_back(argument.dtype, argument.shape(),
                          argument.plain ? &argument.number : nullptr);
  return infer(op, attributes, operands, out);
}

// One call's operands, typed by the op's rule.
class Invocation {
 public:
  Invocation(const Op& op, const Attributes& attributes, std::span<const Argument> arguments,
             const Type* out, Device device)
      : op_(op),
        attributes_(attributes),
        device_(device),
        result_(infer_for(op, attributes, arguments, operands_, out)) {
    numbers_.reserve(arguments.size());  // views point into it
    bool mixed = false;
    int64_t elements = result_.shape.product();
    for (size_t position = 0; position < arguments.size(); ++position) {
      const Argument& argument = arguments[position];
      if (argument.is_number()) {
        inputs_.push_back(number_view(argument, operands_[position].read_as));
        continue;
      }
      Reads::note(*argument.array);
      elements = std::max(elements,
                          inputs_.emplace_back(static_cast<const View&>(*argument.array)).count());
      mixed = mixed || argument.array->device != device_;
    }
    if (elements >= kLongWork / 2 ||
        (!op.elementwise && op.extra_work({attributes, operands_, result_.shape}) >= 8 * kLongWork))
      CallerScope::before_long_work();
    CallerScope::before_small_step();
    if (mixed) bring_together(arguments, out != nullptr);
  }

  Array run() {
    Array result = new_array(result_, result_strides(op_, result_.shape, inputs_), device_);
    run_into(result);
    return result;
  }

  std::vector<Array> run_all() {
    std::vector<Array> results{
        new_array(result_, result_strides(op_, result_.shape, inputs_), device_)};
    for (const Type& type : op_.more_results({attributes_, operands_, result_.shape}))
      results.push_back(new_array(type, device_));
    const std::vector<View> more(results.begin() + 1, results.end());
    run_call({.op = op_,
              .attributes = attributes_,
              .inputs = inputs_,
              .output = results[0],
              .more_outputs = more});
    return results;
  }

  // As if every operand were read before anything is written.
  void run_into_existing(const Array& out) {
    const bool edited = op_.edits_first_operand && same_elements(inputs_[0], out);
    const bool direct =
        op_.elementwise || edited ||
        (out.dtype == result_.dtype && out.strides == result_strides(op_, out.shape, inputs_));
    if (!direct || may_fail_midway()) {
      copy_elements(run(), out);
      return;
    }
    for (View& input : std::span<View>(inputs_).subspan(edited ? 1 : 0)) {
      if (may_overlap(input, out) && !(op_.elementwise && same_elements(input, out))) {
        input = keep(copy_of(input, input.dtype));
      }
    }
    run_into(out);
  }

 private:
  static bool same_elements(const View& a, const View& b) {
    return a.data == b.data && a.dtype == b.dtype && a.shape == b.shape && a.strides == b.strides;
  }

  // Data crosses between devices only by assignment. An array without axes counts as a number.
  void bring_together(std::span<const Argument> arguments, bool writes) {
    for (const View& input : inputs_) {
      if (!writes && device_ == Device::cpu) device_ = input.device;
    }
    for (int position = 0; position < std::ssize(arguments); ++position) {
      const Array* array = arguments[position].array;
      if (array == nullptr || array->device == device_) continue;
      const bool on_host = array->device == Device::cpu;
      if (on_host && array->rank() == 0) continue;
      // Indices and a generator's state only steer the op, and so may come from the host.
      const bool steers = position == 0 ? op_.takes_state : position >= op_.first_index;
      require((on_host && steers) || transfers_allowed || &op_ == &cast_op(), op_.name,
              ": the arrays are on different devices, ", device_, " and ", array->device,
              "; move one of them to the other's device");
      inputs_[position] = keep(on_device(*array, device_));
    }
  }

  // A refusal must leave the destination as it was.
  bool may_fail_midway() const {
    if (op_.first_index != kNoIndices && !op_.edits_first_operand) return true;
    return op_.refuses_values && !(op_.elementwise && is_float(result_.dtype));
  }

  View number_view(const Argument& argument, DType read_as) {
    const DType dtype = argument.plain ? read_as : argument.dtype;
    const bool among_integers = op_.typing == Typing::comparison && !is_float(operands_[0].dtype) &&
                                !is_float(operands_[1].dtype);
    void* element = &numbers_.emplace_back();
    (among_integers ? argument.number.for_comparison() : argument.number).write(dtype, element);
    return {static_cast<std::byte*>(element), dtype, {}, {}};
  }

  View keep(Array temporary) {
    temporaries_.push_back(temporary.buffer);
    return temporary;
  }

  void run_into(const View& out) {
    if (out.count() == 0 && op_.check_when_empty == nullptr) return;
    op_.elementwise ? run_chain(out) : run_call({op_, attributes_, inputs_, out});
  }

  // The call's inputs are `inputs_`.
  void run_call(const Call& call) {
    for (size_t position = 0; position < inputs_.size(); ++position) {
      const DType wanted = operands_[position].read_as;
      if (inputs_[position].dtype != wanted) {
        inputs_[position] = keep(copy_of(inputs_[position], wanted));
      }
    }
    run_on(backend_for(device_), call);
  }

  // Conversions become links, so that mixed dtypes need no temporary array.
  void run_chain(const View& out) {
    std::array<Link, kMaxArity + 2> links;
    const int input_count = static_cast<int>(inputs_.size());
    int link_count = 0;
    const auto append = [&](const Link& link) {
      links[link_count] = link;
      return input_count + link_count++;
    };
    Link main{&op_, result_.dtype, {}};
    for (int input = 0; input < input_count; ++input) {
      const DType wanted = operands_[input].read_as;
      main.operands[input] =
          inputs_[input].dtype == wanted ? input : append({&cast_op(), wanted, {input}});
    }
    const int value = append(main);
    if (out.dtype != result_.dtype) append({&cast_op(), out.dtype, {value}});
    backend_for(device_).run(Chain{std::span(links).first(link_count), inputs_, out});
  }

  const Op& op_;
  const Attributes& attributes_;
  Device device_;
  Operands operands_;
  SmallVector<View, kMaxArity> inputs_;
  SmallVector<uint64_t, kMaxArity> numbers_;
  std::vector<std::shared_ptr<Buffer>> temporaries_;
  Type result_;
};

// The commonest call: a formula on small host arrays that are alike in float dtype, shape and
// layout. Its rule has nothing to decide, and nothing needs converting.
bool is_uniform(const Op& op, std::span<const Argument> arguments) {
  if (!op.keeps_floats || std::ssize(arguments) != op.fewest_operands) return false;
  const Array* first = arguments[0].array;
  if (first == nullptr || !is_float(first->dtype) || first->count() >= kLongWork / 2) return false;
  return std::ranges::all_of(arguments, [&](const Argument& argument) {
    const Array* array = argument.array;
    return array != nullptr && array->dtype == first->dtype && array->device == Device::cpu &&
           array->shape == first->shape && consecutive_count(*array) > 0;
  });
}

Array run_uniform(const Op& op, std::span<const Argument> arguments) {
  CallerScope::before_small_step();
  SmallVector<View, kMaxArity> inputs;
  for (const Argument& argument : arguments) {
    Reads::note(*argument.array);
    inputs.emplace_back(static_cast<const View&>(*argument.array));
  }
  const View& model = inputs[0];
  std::shared_ptr<Buffer> buffer = allocate_host(model.count() * size_of(model.dtype));
  std::byte* data = buffer->data();
  Array result{{data, model.dtype, model.shape, row_major_strides(model.shape)}, std::move(buffer)};
  static_assert(kMaxArity == 4);
  const int last = op.fewest_operands - 1;
  const Link link{&op, model.dtype, {0, std::min(1, last), std::min(2, last), last}};
  cpu_backend().run(Chain{{&link, 1}, inputs, result});
  return result;
}

// A view reads nothing, unless its strides call for a copy.
Array run_view(const Op& op, const Attributes& attributes, std::span<const Argument> arguments) {
  Operands operands;
  const Type type = infer_for(op, attributes, arguments, operands, nullptr);
  const Array* source = arguments[0].array;
  const auto placement = source ? op.place(attributes, *source, type.shape) : std::nullopt;
  if (placement) {
    std::byte* first = source->data + placement->offset * size_of(type.dtype);
    return {{first, type.dtype, type.shape, placement->strides, source->device},
            source->buffer,
            source->writable && !op.read_only};
  }
  static const Op& copy = op_named("copy");
  const Array dense = run_op(copy, kNoAttributes, arguments);
  return run_view(op, attributes, std::array{Argument(dense)});
}

Array run_expanded(const Op& op, const Attributes& attributes, std::span<const Argument> arguments,
                   const Value* out) {
  Operands operands;
  const Type wanted_type = out != nullptr ? out->type() : Type{};
  infer_for(op, attributes, arguments, operands, out != nullptr ? &wanted_type : nullptr);
  SmallVector<Argument, kMaxArity + 1> typed;
  std::forward_list<Value> converted;
  for (size_t at = 0; at < arguments.size(); ++at) {
    const Argument& given = arguments[at];
    const DType wanted = operands[at].read_as;
    if (given.value != nullptr && given.dtype == wanted) {
      typed.push_back(given);
    } else if (at > 0 && given.is_number() && (given.plain || given.dtype == wanted)) {
      typed.emplace_back(given.number, wanted);
    } else if (!given.is_number() && given.dtype == wanted) {
      typed.push_back(converted.emplace_front(*given.array));
    } else {
      typed.push_back(converted.emplace_front(run_op(cast_op(), {{"dtype", wanted}}, {&given, 1})));
    }
  }
  return op.expand(attributes, typed, out);
}

}  // namespace

const Dims Argument::kNoAxes;

Array run_op(const Op& op, const Attributes& attributes, std::span<const Argument> arguments) {
  if (attributes.entries().empty() && is_uniform(op, arguments)) return run_uniform(op, arguments);
  if (op.is_view()) return run_view(op, attributes, arguments);
  if (op.has_several_results()) require_one_result(op);
  if (build::needs_lowering(op, arguments, attributes))
    return build::lowered(op, arguments, attributes);
  if (op.expand != nullptr) return run_expanded(op, attributes, arguments, nullptr);
  return Invocation(op, attributes, arguments, nullptr, Device::cpu).run();
}

std::vector<Array> run_op_all(const Op& op, const Attributes& attributes,
                              std::span<const Argument> arguments) {
  if (!op.has_several_results()) return {run_op(op, attributes, arguments)};
  if (op.run_bodies != nullptr) return op.run_bodies(op, attributes, arguments);
  if (build::needs_lowering(op, arguments, attributes)) {
    const Values results = build::lowered_all(op, arguments, attributes);
    return {results.begin(), results.end()};
  }
  return Invocation(op, attributes, arguments, nullptr, Device::cpu).run_all();
}

void run_op_into(const Op& op, const Attributes& attributes, std::span<const Argument> arguments,
                 const Array& out) {
  require(out.writable, "the array is read-only");
  if (op.has_several_results()) require_one_result(op);
  if (is_complex(out.dtype) ? !op.takes_complex
                            : build::needs_lowering(op, arguments, attributes)) {
    const Value target = out;
    return void(build::lowered(op, arguments, attributes, &target));
  }
  const Type type = out.type();
  if (op.expand != nullptr) {
    const Value target = out;
    const Array result = run_expanded(op, attributes, arguments, &target);
    if (result.buffer == out.buffer) return;
    return run_op_into(cast_op(), {{"dtype", out.dtype}}, std::array{Argument(result)}, out);
  }
  Invocation(op, attributes, arguments, &type, out.device).run_into_existing(out);
  out.buffer->count_write();
}

bool allow_transfers(bool allowed) { return std::exchange(transfers_allowed, allowed); }

Array new_array(const Type& type, const Dims& strides, Device device) {
  check_shape(type.shape);
  std::shared_ptr<Buffer> buffer = backend_for(device).allocate(type.bytes());
  return {{buffer->data(), type.dtype, type.shape, strides, device}, std::move(buffer)};
}

Array new_array(const Type& type, Device device) {
  return new_array(type, row_major_strides(type.shape), device);
}

void copy_elements(const View& from, const View& to) {
  if (to.count() == 0) return;
  if (is_complex(from.dtype)) {
    if (!is_complex(to.dtype)) refuse_complex(from.dtype);
    return copy_elements(pairs_of(from), pairs_of(to));
  }
  if (is_complex(to.dtype)) {
    const View pairs = pairs_of(to);
    const Dims strides = pairs.strides.first(to.rank());
    double zero = 0;
    copy_elements(from, pairs.laid_out(to.shape, strides));
    return copy_elements({reinterpret_cast<std::byte*>(&zero), pairs.dtype, {}, {}},
                         pairs.laid_out(to.shape, strides, 1));
  }
  const Link cast{&cast_op(), to.dtype, {0}};
  backend_for(to.device).run(Chain{{&cast, 1}, {&from, 1}, to});
}

Array copy_of(const View& view, DType dtype) {
  Array copy = new_array({dtype, view.shape}, view.device);
  copy_elements(view, copy);
  return copy;
}

Array as_row_major(const Array& array, DType dtype) {
  return array.dtype == dtype && array.is_row_major() ? array : copy_of(array, dtype);
}

Array on_device(const Array& array, Device device) {
  if (array.device == device) return array;
  if (array.device != Device::cpu && device != Device::cpu)
    return on_device(on_device(array, Device::cpu), device);
  Array copy = new_array(array.type(), device);
  if (array.count() == 0) return copy;
  const Array dense = as_row_major(array, array.dtype);
  if (device == Device::cpu) {
    gpu_backend(array.device).download(copy.data, dense.data, copy.type().bytes());
  } else {
    gpu_backend(device).upload(copy.data, dense.data, copy.type().bytes());
  }
  return copy;
}

}  // namespace ndb
