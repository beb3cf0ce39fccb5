#include "ops/fused.h"

#include "core/caller.h"
#include "ops/host.h"
#include "ops/reads.h"

namespace ndb::build {
namespace {

constexpr int64_t kManyElements = 8192;

[[noreturn]] void refuse(std::string_view what) {
  fail(NDB_INTERNAL_ERROR, "a fused formula cannot ", what);
}

}  // namespace

bool ChainBuilder::suits(const Value& x, std::initializer_list<Argument> others, int64_t fewest) {
  const auto is_on_host = [](const Argument& given) {
    return given.is_number() ||
           (!given.traced() && given.array->device == Device::cpu && !is_complex(given.dtype));
  };
  const auto is_large = [=](const Argument& given) { return given.shape().product() >= fewest; };
  return (x.count() >= fewest || std::ranges::any_of(others, is_large)) && is_on_host(x) &&
         std::ranges::all_of(others, is_on_host);
}

Value ChainBuilder::stand_in_for(const Value& x) { return {*this, add_input(x), x.type()}; }

Value ChainBuilder::finish(const Value& result) {
  number_links(result);
  return stored(layout_of(result));
}

void ChainBuilder::finish_into(const Value& result, const Value& out) {
  number_links(result);
  if (out.count() > 0) host::run({links_, inputs_, out});
}

Value ChainBuilder::finish_reduced(const Value& result, const Op& op, const Dims& axes,
                                   bool keepdims) {
  number_links(result);
  const View terms = layout_of(result);
  const std::array<Attribute, 2> settings{{{"axes", axes}, {"keepdims", keepdims}}};
  const Attributes attributes{std::span(settings)};
  if (terms.count() >= kFewestTerms) {
    std::array operands{Operand{terms.dtype, terms.shape}};
    Value out = new_array(infer(op, attributes, operands));
    if (host::reduce(op, {links_, inputs_, terms}, normalize_axes(axes, terms.rank()), out))
      return out;
  }
  const Value whole = stored(terms);
  return run(op, std::array{Argument(whole)}, attributes);
}

void ChainBuilder::number_links(const Value& result) {
  const int inputs = static_cast<int>(inputs_.size());
  for (Link& link : links_) {
    for (int& operand : link.operands) operand = operand < 0 ? inputs - 1 - operand : operand;
  }
  if (result.count() >= kManyElements) CallerScope::before_long_work();
}

View ChainBuilder::layout_of(const Value& result) const {
  return {nullptr, result.dtype, result.shape,
          result_strides(*links_.back().op, result.shape, inputs_)};
}

Value ChainBuilder::stored(const View& layout) {
  Value output = new_array(layout.type(), layout.strides);
  if (output.count() > 0) host::run({links_, inputs_, output});
  return output;
}

Value ChainBuilder::record(const Op& op, const Attributes& attributes,
                           std::span<const Argument> arguments) {
  if (!op.elementwise) refuse(join("apply ", op.name));
  SmallVector<Operand, kMaxArity> operands;
  for (const Argument& argument : arguments) operands.push_back(argument.operand());
  const Type type = infer(op, attributes, operands);
  Link link{&op, type.dtype, {}};
  const bool among_integers = op.typing == Typing::comparison && !is_float(operands[0].dtype) &&
                              !is_float(operands[1].dtype);
  for (size_t at = 0; at < arguments.size(); ++at) {
    Argument argument = arguments[at];
    if (among_integers) argument.number = argument.number.for_comparison();
    link.operands[at] = operand_for(argument, operands[at].read_as);
  }
  return {*this, add_link(link), type};
}

std::vector<Value> ChainBuilder::record_all(const Op& op, const Attributes& /*attributes*/,
                                            std::span<const Argument> /*arguments*/) {
  refuse(join("apply ", op.name));
}

Value ChainBuilder::ask(int32_t /*request*/, const Value& /*value*/, const std::string& /*text*/) {
  refuse("read or move a value");
}

int ChainBuilder::add_input(const Array& array) {
  for (const View& known : inputs_) {
    if (known.data == array.data && known.dtype == array.dtype && known.shape == array.shape &&
        known.strides == array.strides)
      return static_cast<int>(&known - inputs_.data());
  }
  if (inputs_.size() == kMostInputs) refuse("have so many operands");
  if (array.buffer != nullptr) Reads::note(array);
  inputs_.push_back(array);
  buffers_.push_back(array.buffer);
  return static_cast<int>(inputs_.size()) - 1;
}

int ChainBuilder::add_link(const Link& link) {
  links_.push_back(link);
  return -static_cast<int>(links_.size());
}

int ChainBuilder::operand_for(const Argument& argument, DType dtype) {
  DType held = argument.dtype;
  int number = 0;
  if (argument.is_number()) {
    held = argument.plain ? dtype : held;
    auto* element = reinterpret_cast<std::byte*>(numbers_.data() + inputs_.size());
    number = add_input({{element, held, {}, {}}, nullptr});
    argument.number.write(held, element);
  } else {
    number = argument.traced() ? argument.value->number() : add_input(*argument.array);
  }
  return held == dtype ? number : add_link({&cast_op(), dtype, {number}});
}

}  // namespace ndb::build
