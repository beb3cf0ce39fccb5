#include "cpu/nest_links.h"

namespace ndb::cpu {
namespace {

constexpr std::pair<std::string_view, StripOp> kCheapOps[] = {
    {"add", StripOp::add},           {"subtract", StripOp::subtract},
    {"multiply", StripOp::multiply}, {"divide", StripOp::divide},
    {"maximum", StripOp::maximum},   {"minimum", StripOp::minimum},
    {"negative", StripOp::negative}, {"abs", StripOp::abs},
    {"square", StripOp::square},     {"sqrt", StripOp::sqrt},
};

bool is(const Nest::Value& value, std::string_view name) {
  return value.op != nullptr && value.op->name == name;
}

// Whether the condition can hold only where x is NaN.
bool needs_nan(const Nest& nest, int condition, int x) {
  const auto tests = [&](int value) {
    return is(nest.values[value], "isnan") && nest.values[value].operands[0] == x;
  };
  const Nest::Value& both = nest.values[condition];
  return tests(condition) || (is(both, "bitwise_and") && std::ranges::any_of(both.read(), tests));
}

NestLink link_for(const Nest& nest, int number, bool guards) {
  const Nest::Value& value = nest.values[number];
  const auto [a, b, c, d] = value.operands;
  NestLink link{number, {value.read().begin(), value.read().end()}, std::nullopt};
  if (!is_float(value.dtype)) return link;
  if (!guards && is(value, "where") && needs_nan(nest, a, c)) return {number, {c}, StripOp::check};
  if ((is(value, "pow") && nest.values[b].number == 2) || (is(value, "multiply") && a == b))
    return {number, {a}, StripOp::square};
  for (const auto& [name, op] : kCheapOps) {
    if (is(value, name)) link.cheap = op;
  }
  return link;
}

}  // namespace

std::vector<NestLink> links_of(const Nest& nest, bool guards) {
  std::vector<NestLink> links;
  std::vector<bool> needed(nest.values.size());
  // Every cheap link passes NaN on, so a later check covers all that reaches it through them.
  std::vector<bool> checked(nest.values.size());
  for (int number = static_cast<int>(nest.values.size()) - 1; number >= 0; --number) {
    const Nest::Value& value = nest.values[number];
    if (value.op == nullptr || (!needed[number] && value.array < 0)) continue;
    NestLink& link = links.emplace_back(link_for(nest, number, guards));
    if (link.cheap == StripOp::check) {
      if (checked[number]) link.cheap = StripOp::keep;
      checked[number] = true;
    }
    for (const int operand : link.operands) {
      needed[operand] = true;
      if (link.cheap && checked[number]) checked[operand] = true;
    }
  }
  std::ranges::reverse(links);
  return links;
}

Reducer reducer_of(const Op& reduction) {
  const std::string_view name = reduction.name;
  if (name == "sum") return Reducer::sum;
  if (name == "prod") return Reducer::product;
  return name == "max" ? Reducer::max : Reducer::min;
}

}  // namespace ndb::cpu
