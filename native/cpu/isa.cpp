// Picks the instruction set, once.
#include <cstdlib>
#include <string>
#include <vector>

#include "core/words.h"
#include "cpu/kernels.h"

namespace ndb::cpu {

// NOLINTBEGIN(misc-use-internal-linkage): defined by the files in simd/, once per instruction set
namespace baseline {
void install(Kernels& table);
}
namespace avx2 {
void install(Kernels& table);
}
namespace avx512 {
void install(Kernels& table);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

struct InstructionSet {
  const char* name;
  void (*install)(Kernels&);
};

// Slowest first.
std::vector<InstructionSet> supported_sets() {
#ifdef __x86_64__
  std::vector<InstructionSet> sets;
#ifdef NDB_WITH_BASELINE
  sets.push_back({"baseline", baseline::install});
#endif
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return sets;
#ifdef NDB_WITH_AVX2
  sets.push_back({"avx2", avx2::install});
#endif
#ifdef NDB_WITH_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    sets.push_back({"avx512", avx512::install});
  }
#endif
  return sets;
#else
  return {{"neon", baseline::install}};
#endif
}

InstructionSet chosen_set() {
  const std::vector<InstructionSet> sets = supported_sets();
  require(!sets.empty(), "this build has no kernels that this processor can run");
  const char* forced = std::getenv("NDBRIDGE_ISA");
  if (forced == nullptr || *forced == '\0') return sets.back();
  for (const InstructionSet& set : sets) {
    if (std::string_view(forced) == set.name) return set;
  }
  fail(NDB_INVALID_VALUE, "NDBRIDGE_ISA is ", quoted(forced),
       ", but this processor runs only: ", available_isas());
}

}  // namespace

const Kernels& kernels() {
  static const Kernels table = [] {
    const InstructionSet set = chosen_set();
    Kernels filled{};
    filled.isa = set.name;
    set.install(filled);
    return filled;
  }();
  return table;
}

const char* available_isas() {
  static const auto* const names = [] {
    auto* text = new std::string;
    for (const InstructionSet& set : supported_sets())
      *text += join(text->empty() ? "" : " ", set.name);
    return text;
  }();
  return names->c_str();
}

}  // namespace ndb::cpu
