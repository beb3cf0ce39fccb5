// The instructions that work on a strip: as many consecutive elements as half the vector registers
// hold. Those registers are an accumulator, and all other operands are in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace ndb::cpu {

constexpr int64_t kStripBytes = 1024;  // at most

enum class StripOp : uint8_t {
  none,
  // These combine the strip with a term.
  load,
  add,
  subtract,
  subtract_from,
  multiply,
  divide,
  divide_into,
  maximum,
  minimum,
  // Only a term compares.
  less,
  less_equal,
  equal,
  // Where the term holds, the strip stays or is replaced. The third operand is the alternative.
  keep_if,
  replace_if,
  // strip * x + y, with both roundings. The second does so four times, with a y for each.
  multiply_add,
  horner,
  // These have no operand.
  negative,
  abs,
  square,
  sqrt,
  exp,
  log,
  check,  // for NaN
  keep,   // needs no instruction
  // These leave the strip as it is.
  prefetch,
  store,
  // Stores its sum as the next group of a row. What follows the last whole strip goes to the end of
  // the second operand, which is one strip long.
  fold,
  end,
};

enum class StripOperand : uint8_t { none, array, scalar };

// An instruction's kind. Its term is an op on the first operands, or with `none` the first itself.
// Loads and stores bound a strip's speed, and each term saves one of both.
struct StripForm {
  StripOp op = StripOp::none;
  StripOp term = StripOp::none;
  std::array<StripOperand, 3> operands = {};

  bool operator==(const StripForm&) const = default;
};

constexpr int kHornerSteps = 4;

constexpr void for_each_strip_form(const auto& visit) {
  using enum StripOp;
  constexpr StripOperand kArray = StripOperand::array;
  constexpr StripOperand kScalar = StripOperand::scalar;
  for (const StripOperand kind : {kArray, kScalar}) {
    for (const StripOp op : {load, add, subtract, subtract_from, multiply}) {
      for (const StripOp term : {add, subtract, multiply}) visit({op, term, {kArray, kind}});
      visit(kind == kArray ? StripForm{op, square, {kArray}}
                           : StripForm{op, subtract, {kScalar, kArray}});
      visit({op, none, {kind}});
    }
    for (const StripOp op : {divide, divide_into, maximum, minimum}) visit({op, none, {kind}});
    for (const StripOp op : {keep_if, replace_if}) {
      for (const StripOp term : {less, less_equal, equal}) {
        visit({op, term, {kArray, kArray, kind}});
        visit({op, term, {kArray, kScalar, kind}});
        if (term != equal) visit({op, term, {kScalar, kArray, kind}});
      }
    }
    visit({multiply_add, none, {kind, kArray}});
    visit({multiply_add, none, {kind, kScalar}});
  }
  visit({horner, none, {kArray}});
  for (const StripOp op : {prefetch, store}) visit({op, none, {kArray}});
  visit({fold, none, {kArray, kArray}});
  for (const StripOp op : {negative, abs, square, sqrt, exp, log, check, end}) visit({op});
}

constexpr auto kStripForms = [] {
  constexpr size_t kCount = [] {
    size_t count = 0;
    for_each_strip_form([&](StripForm) { ++count; });
    return count;
  }();
  std::array<StripForm, kCount> forms;
  size_t next = 0;
  for_each_strip_form([&](StripForm form) { forms[next++] = form; });
  return forms;
}();

// A row of an operand starts at bases[base] + offset + row * row_bytes.
struct StripPlace {
  int base = 0;
  int64_t offset = 0;
  int64_t row_bytes = 0;
};

constexpr int kMostStripPlaces = 2048;

struct StripInstruction {
  uint16_t form;                                    // its position in kStripForms
  std::array<uint16_t, 1 + kHornerSteps> operands;  // those of its places
};

struct StripWork {
  const StripInstruction* code;
  const StripPlace* places;
  int64_t place_count;
  int64_t moving_count;  // of the first places, which move on from each strip of a row to the next
  int64_t rows;
  int64_t columns;
  int64_t strip_bytes;  // of a whole strip, which may be a half or a quarter of the widest
};

}  // namespace ndb::cpu
