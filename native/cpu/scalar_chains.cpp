// A program's chains of single elements, as in the step of a recurrence. Launching each would take
// several times as long as its arithmetic, so together they become one list of instructions.
#include "cpu/chain.h"
#include "cpu/prepared.h"
#include "ops/formulas/arithmetic.h"

namespace ndb::cpu {
namespace {

// The last result of each float dtype. A load waits some nine cycles for the store that it reads.
struct Registers {
  double wide;
  float narrow;

  template <class T>
  T& of() {
    if constexpr (std::is_same_v<T, double>) {
      return wide;
    } else {
      return narrow;
    }
  }
};

enum class Source : uint8_t { previous, number, memory };

struct Slot {
  Source source = Source::memory;
  Location location = {};
  uint64_t number = 0;  // its bits

  const std::byte* address(std::byte* const* starts) const {
    return source == Source::number ? reinterpret_cast<const std::byte*>(&number)
                                    : starts[location.start] + location.offset;
  }
};

// Each handler ends by calling the next, which compiles to one jump.
struct Instruction;
using Handler = void (*)(const Instruction&, std::byte* const* starts, Registers);

struct Instruction {
  Handler handler = nullptr;
  Location result = {};
  std::array<Slot, kMaxArity> operands = {};
  int arity = 0;
  MapKernel kernel = nullptr;
};

// A build without such jumps nests this many calls. Lower loses a register more often.
constexpr size_t kMostNested = 64;

void stop(const Instruction& /*own*/, std::byte* const* /*starts*/, Registers /*last*/) {}

void go_on(const Instruction& done, std::byte* const* starts, Registers registers) {
  const Instruction& next = *(&done + 1);
  next.handler(next, starts, registers);
}

[[gnu::noinline]] void run_kernel(const Instruction& own, std::byte* const* starts) {
  std::array<Stream, kMaxArity> operands;
  for (int at = 0; at < own.arity; ++at) operands[at] = {own.operands[at].address(starts), false};
  own.kernel(operands.data(), starts[own.result.start] + own.result.offset, 1);
}

void call_kernel(const Instruction& own, std::byte* const* starts, Registers /*stale*/) {
  run_kernel(own, starts);
  go_on(own, starts, {});
}

template <class T, Source kSource>
T read(const Slot& slot, std::byte* const* starts, T previous) {
  if constexpr (kSource == Source::previous) return previous;
  if constexpr (kSource == Source::number) return *reinterpret_cast<const T*>(&slot.number);
  return *reinterpret_cast<const T*>(starts[slot.location.start] + slot.location.offset);
}

template <class F, class T, Source kFirst, Source kSecond>
void apply(const Instruction& own, std::byte* const* starts, Registers registers) {
  T& last = registers.of<T>();
  last = F::apply(read<T, kFirst>(own.operands[0], starts, last),
                  read<T, kSecond>(own.operands[1], starts, last));
  *reinterpret_cast<T*>(starts[own.result.start] + own.result.offset) = last;
  go_on(own, starts, registers);
}

template <class F, class T, int... kPair>
Handler handler_of(const Instruction& own, std::integer_sequence<int, kPair...> /*all*/) {
  constexpr std::array kHandlers{apply<F, T, Source{kPair / 3}, Source{kPair % 3}>...};
  return kHandlers[3 * static_cast<int>(own.operands[0].source) +
                   static_cast<int>(own.operands[1].source)];
}

struct Copy {
  static constexpr const char* name = "cast";
  static auto apply(auto x, auto /*unused*/) { return x; }
};

// These have the same bits under every instruction set, and take less time than a kernel's call.
template <class T, class... Formulas>
Handler arithmetic_of(const Op& op, const Instruction& own, List<Formulas...> /*formulas*/) {
  Handler found = nullptr;
  ((found = std::string_view(op.name) == Formulas::name
                ? handler_of<Formulas, T>(own, std::make_integer_sequence<int, 9>{})
                : found),
   ...);
  return found;
}

Handler arithmetic_of(const Chain& chain, const Link& link, const Instruction& own) {
  constexpr List<lanes::Add, lanes::Subtract, lanes::Multiply, lanes::Divide, Copy> kPlain;
  if (!is_float(link.dtype) || dtype_of(chain, link.operands[0]) != link.dtype) return nullptr;
  return link.dtype == DType::float32 ? arithmetic_of<float>(*link.op, own, kPlain)
                                      : arithmetic_of<double>(*link.op, own, kPlain);
}

void append(std::vector<Instruction>& list, const PlacedChain& placed, Location room) {
  const auto& [chain, locations] = placed;
  std::vector<Slot> values;
  for (const View& input : chain.inputs) {
    Slot& slot = values.emplace_back(Slot{.location = locations[values.size()]});
    if (input.data == nullptr) continue;
    slot.source = Source::number;
    std::memcpy(&slot.number, input.data, size_of(input.dtype));
  }
  for (const Link& link : chain.links) {
    if (list.size() % kMostNested == kMostNested - 1) list.push_back({stop});
    const bool follows = list.size() % kMostNested > 0 && list.back().handler != call_kernel;
    Instruction next{.result = &link == &chain.links.back() ? locations.back() : room,
                     .arity = link.op->fewest_operands,
                     .kernel = kernel_for(kernels(), chain, link)};
    room.offset += sizeof(uint64_t);
    for (int at = 0; at < kMaxArity; ++at) {
      Slot& operand = next.operands[at] = values[link.operands[at < next.arity ? at : 0]];
      if (operand.source == Source::memory && follows && list.back().result == operand.location)
        operand.source = Source::previous;
    }
    next.handler = arithmetic_of(chain, link, next);
    if (next.handler == nullptr) next.handler = call_kernel;
    values.push_back({.location = next.result});
    list.push_back(next);
  }
}

}  // namespace

std::unique_ptr<PreparedKernel> prepare_scalar_chains(std::span<const PlacedChain> chains,
                                                      Location room) {
  std::vector<Instruction> list;
  for (const PlacedChain& chain : chains) append(list, chain, room);
  list.push_back({stop});
  return prepared([list = std::move(list)](std::byte* const* starts) {
    for (size_t at = 0; at < list.size(); at += kMostNested) list[at].handler(list[at], starts, {});
  });
}

}  // namespace ndb::cpu
