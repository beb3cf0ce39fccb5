// Adds a call of any function in the table, with arguments of mostly the kinds that it takes, or
// changes one word. So new functions need nothing here.
#include <random>

#include "core/words.h"
#include "script/script.h"

using namespace ndb;

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most_bytes);

namespace {

constexpr std::string_view kUsual = "0 0 1 1 1 2 2 3 -1 -1 -2 5";
constexpr std::string_view kOdd =
    "7 33 -9 1000000 4294967296 9223372036854775807 -9223372036854775808 18446744073709551615 "
    "0.5 1e300 nan -inf True None ... float32(2)";
constexpr std::string_view kDTypes = "float32 float64 float64 int64 int8 uint64 bool";
constexpr std::string_view kTexts =
    "'constant 'reflect 'wrap 'edge 'linear 'nearest 'lower 'right 'valid 'same 'fro 'ij 'ij->j "
    "'...i,...i 'ii 'ij,kj->ik '";
constexpr std::string_view kArithmetic =
    "add subtract multiply floor_divide remainder divide pow minimum less equal";

class Mutator {
 public:
  Mutator(unsigned seed, std::string_view text) : random_(seed) {
    for (const std::string_view line : split(text, '\n')) {
      const Words words = split(line, ' ');
      if (words.size() < 2 || line.starts_with(' ')) continue;
      if (words[0] == "function") functions_.push_back(words[1]);
      if (words[0] == "input" || words[0] == "constant") arrays_.push_back(words[1]);
      if (words[1] == "=") numbers_.push_back(words[0]);
      if (words.size() > 2 && words[2] == "=") arrays_.push_back(words[0]);
    }
  }

  size_t below(size_t count) { return random_() % count; }

  std::string new_input() {
    return join("input ", fresh(), " ", one_of(kDTypes), "[",
                one_of("? ?,? ?,3 ?,?,? 2,?,?,? 1,? 2 ?,4"), "]\n");
  }

  std::string new_number() {
    const size_t kind = below(4);
    if (kind < 2)
      return join(fresh(), kind == 0 ? " = length " : " = element ", array(), " ", integer(), "\n");
    return join(fresh(), " = ", one_of(kArithmetic), " ", integer(), " ", integer(), "\n");
  }

  std::string new_call() {
    const auto table = functions::function_table();
    const functions::Function* function = nullptr;
    // Elementwise functions are much of the table, and share one body.
    for (int turn = 0; turn < 3 && (function == nullptr || function->op != nullptr); ++turn)
      function = &table[below(table.size())];
    const std::string_view group = function->info.group;
    const std::string name = fresh();
    std::string line =
        join(name, " float32[] = call ", group, group.empty() ? "" : ".", function->info.name);
    for (size_t at = 0; at < function->parameters.size(); ++at) {
      const ndb_parameter& parameter = function->parameters[at];
      if (function->defaults[at].kind != NDB_VALUE_DEFAULT && below(3) > 0) continue;
      const auto takes =
          below(30) == 0 ? static_cast<int32_t>(below(NDB_TAKES_KEY + 1)) : parameter.takes;
      line += join(" ", parameter.name, "=", argument(takes));
    }
    return join(line, below(8) == 0 ? " narrow" : "", "\noutput ", name, " float32[]\n");
  }

  std::string with_another_argument(std::string text) {
    const size_t start = text.find_first_of("=[,", below(text.size() + 1)) + 1;
    const size_t end = std::min(text.find_first_of(" ,]\n", start), text.size());
    const size_t kind = below(3);
    return text.replace(start, end - start,
                        kind == 0   ? array()
                        : kind == 1 ? integer()
                                    : argument(static_cast<int32_t>(below(NDB_TAKES_KEY + 1))));
  }

 private:
  std::string one_of(const Words& words) {
    return words.empty() ? "1" : std::string(words[below(words.size())]);
  }
  std::string one_of(std::string_view words) { return one_of(split(words, ' ')); }
  std::string fresh() { return join("m", below(100000)); }
  std::string array() { return one_of(arrays_); }

  std::string integer() {
    const size_t kind = below(12);
    return kind == 0 ? one_of(kOdd) : kind < 3 ? one_of(numbers_) : one_of(kUsual);
  }

  std::string list_of(int32_t takes) {
    std::string text = "[";
    for (size_t left = below(4); left > 0; --left) text += argument(takes) + (left > 1 ? "," : "");
    return text + "]";
  }

  std::string key() {
    const auto bound = [&] { return below(2) == 0 ? "" : integer(); };
    std::string text = "[";
    for (size_t left = 1 + below(3); left > 0; --left) {
      const size_t kind = below(5);
      text += kind == 0   ? array()
              : kind == 1 ? integer()
              : kind == 2 ? one_of("None ...")
                          : join(bound(), ":", bound(), ":", bound());
      text += left > 1 ? "," : "]";
    }
    return text;
  }

  std::string argument(int32_t takes) {
    switch (takes) {
      case NDB_TAKES_ARRAY:
      case NDB_TAKES_TARGET:
        return array();
      case NDB_TAKES_OPERAND:
        return below(3) > 0 ? array() : integer();
      case NDB_TAKES_ARRAYS:
        return list_of(NDB_TAKES_ARRAY);
      case NDB_TAKES_INTEGERS:
        return below(3) == 0 ? integer() : list_of(NDB_TAKES_INTEGER);
      case NDB_TAKES_LISTS:
        return list_of(NDB_TAKES_INTEGERS);
      case NDB_TAKES_FLAG:
        return one_of("True False");
      case NDB_TAKES_TEXT:
        return functions_.empty() || below(2) == 0 ? one_of(kTexts) : one_of(functions_);
      case NDB_TAKES_DTYPE:
        return one_of(kDTypes);
      case NDB_TAKES_KEY:
        return key();
      default:
        return integer();
    }
  }

  std::minstd_rand random_;
  Words arrays_, numbers_, functions_;
};

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most_bytes,
                                          unsigned seed) {
  const std::string given(data, data + size);
  Mutator mutator(seed, given);
  std::string text = given;
  const size_t kind = mutator.below(12);
  if (kind < 3) {
    text = join("script\n", mutator.new_input(), mutator.new_input());
    text += Mutator(seed + 1, text).new_call();
  }
  if (kind >= 3 && kind < 6) text += mutator.new_call();
  if (kind == 6) text += mutator.below(2) == 0 ? mutator.new_input() : mutator.new_number();
  if (kind >= 7 && kind < 10) text = mutator.with_another_argument(text);
  if (kind < 10 && text.size() <= most_bytes) return std::ranges::copy(text, data).out - data;
  return LLVMFuzzerMutate(data, size, most_bytes);
}
