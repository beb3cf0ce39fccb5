// A chain of plain arithmetic on single floats, as in the step of a recurrence. A kernel's call
// would take longer than its formula, and each link's result stays in a register for the next.
#include "cpu/chain.h"
#include "cpu/prepared.h"
#include "ops/formulas/arithmetic.h"

namespace ndb::cpu {
namespace {

constexpr std::array<std::string_view, 4> kNames{lanes::Add::name, lanes::Subtract::name,
                                                 lanes::Multiply::name, lanes::Divide::name};

// The previous link's result is no value's number.
constexpr int kPrevious = -1;

struct Step {
  int formula;  // among the names
  int first, second;
};

template <class T>
T apply(int formula, T a, T b) {
  if (formula < 2) return formula == 0 ? lanes::Add::apply(a, b) : lanes::Subtract::apply(a, b);
  return formula == 2 ? lanes::Multiply::apply(a, b) : lanes::Divide::apply(a, b);
}

template <class T>
std::unique_ptr<PreparedKernel> prepare(std::vector<Step> steps, int inputs) {
  return prepared([steps = std::move(steps), inputs](std::byte* const* starts) {
    std::array<T, kMostSmallValues> values;
    T result{};
    const auto read = [&](int value) {
      if (value == kPrevious) return result;
      return value < inputs ? *reinterpret_cast<const T*>(starts[value]) : values[value];
    };
    T* next = values.data() + inputs;
    for (const auto& [formula, first, second] : steps)
      *next++ = result = apply(formula, read(first), read(second));
    *reinterpret_cast<T*>(starts[inputs]) = result;
  });
}

}  // namespace

std::unique_ptr<PreparedKernel> prepare_scalar_chain(const Chain& chain) {
  const DType dtype = chain.output.dtype;
  const int inputs = static_cast<int>(chain.inputs.size());
  if (chain.output.count() != 1 || !is_float(dtype) ||
      inputs + chain.links.size() > kMostSmallValues)
    return nullptr;
  std::vector<Step> steps;
  for (const Link& link : chain.links) {
    const auto* name = std::ranges::find(kNames, link.op->name);
    if (name == kNames.end()) return nullptr;
    const auto source = [&](int value) {
      return value >= inputs && value == inputs + std::ssize(steps) - 1 ? kPrevious : value;
    };
    steps.push_back({static_cast<int>(name - kNames.begin()), source(link.operands[0]),
                     source(link.operands[1])});
  }
  return dtype == DType::float32 ? prepare<float>(std::move(steps), inputs)
                                 : prepare<double>(std::move(steps), inputs);
}

}  // namespace ndb::cpu
