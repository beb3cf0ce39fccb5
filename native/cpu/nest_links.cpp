#include "cpu/nest_links.h"

#include <numeric>

#include "cpu/lowering.h"

namespace ndb::cpu {
namespace {

constexpr std::pair<std::string_view, StripOp> kCheapOps[] = {
    {"add", StripOp::add},           {"subtract", StripOp::subtract},
    {"multiply", StripOp::multiply}, {"divide", StripOp::divide},
    {"maximum", StripOp::maximum},   {"minimum", StripOp::minimum},
    {"negative", StripOp::negative}, {"abs", StripOp::abs},
    {"square", StripOp::square},     {"sqrt", StripOp::sqrt},
    {"exp", StripOp::exp},           {"log", StripOp::log},
};

constexpr std::array<StripOp, kReducerCount> kReducingOps = {StripOp::add, StripOp::multiply,
                                                             StripOp::maximum, StripOp::minimum};

// A `where` that compares its own dtype needs no array of bools.
std::optional<NestLink> choice(const Nest& nest, int number) {
  const auto [condition, x, y, none] = nest.values[number].operands;
  const Nest::Value& test = nest.values[condition];
  const auto [a, b, c, d] = test.operands;
  if (test.op == nullptr || nest.values[a].dtype != nest.values[number].dtype) return std::nullopt;
  const auto link = [&](StripOp how, std::vector<int> operands) {
    return NestLink{number, std::move(operands), StripOp::keep_if, SumOf::elements, how};
  };
  if (is(test, "less")) return link(StripOp::less, {a, b, x, y});
  if (is(test, "greater")) return link(StripOp::less, {b, a, x, y});
  if (is(test, "less_equal")) return link(StripOp::less_equal, {a, b, x, y});
  if (is(test, "greater_equal")) return link(StripOp::less_equal, {b, a, x, y});
  if (is(test, "equal")) return link(StripOp::equal, {a, b, x, y});
  if (is(test, "not_equal")) return link(StripOp::equal, {a, b, y, x});
  return std::nullopt;
}

NestLink link_for(const Nest& nest, int number, bool guards) {
  const Nest::Value& value = nest.values[number];
  const auto [a, b, c, d] = value.operands;
  NestLink link{number, {value.read().begin(), value.read().end()}, std::nullopt};
  if (!is_float(value.dtype)) return link;
  if (!guards && is(value, "where") && needs_nan(nest, a, c)) return {number, {c}, StripOp::check};
  if (is(value, "where")) return choice(nest, number).value_or(link);
  if ((is(value, "pow") && nest.values[b].number == 2) || (is(value, "multiply") && a == b))
    return {number, {a}, StripOp::square};
  if (is(value, "multiply") && nest.values[a].number == 1) return {number, {b}, StripOp::keep};
  if (is(value, "multiply") && nest.values[b].number == 1) return {number, {a}, StripOp::keep};
  for (const auto& [name, op] : kCheapOps) {
    if (is(value, name)) link.cheap = op;
  }
  return link;
}

bool is_read_once(const Nest& nest, int value) {
  const auto reads = [&](const Nest::Value& each) {
    return std::ranges::count(each.read(), value) > 0;
  };
  return nest.values[value].array < 0 && std::ranges::count_if(nest.values, reads) == 1;
}

// A sum computes its terms itself, if it has a kernel for them and nothing else wants them.
void take_terms(const Tiling& tiling, NestLink& sum) {
  const Nest& nest = tiling.nest;
  const Nest::Value& value = nest.values[sum.value];
  if (!is(value, "sum") || tiling.is_split(value) || !is_read_once(nest, sum.operands[0])) return;
  const NestLink product = link_for(nest, sum.operands[0], /*guards=*/true);
  if (product.cheap != StripOp::multiply && product.cheap != StripOp::square) return;
  const int factor = product.operands.front();
  const auto has_lanes = [&](int each) { return has_axis(nest.values[each].axes, tiling.lane()); };
  const auto is_full = [&](int each) {
    return nest.values[each].axes == (value.axes | value.reduced);
  };
  if (value.reduced == axis_bit(tiling.lane())) {
    if (!std::ranges::all_of(product.operands, is_full)) return;
    const auto [a, b, c, d] = nest.values[factor].operands;
    const auto is_input = [&](int each) { return nest.values[each].op == nullptr; };
    // A strip adds up a long line of what it computes.
    const bool is_long = nest.shape[tiling.lane()] * size_of(value.dtype) >= 2 * kStripBytes;
    if (product.cheap == StripOp::square && is(nest.values[factor], "subtract") && is_full(a) &&
        nest.values[b].axes == value.axes) {
      sum.operands = {a, b};
      sum.terms = SumOf::squared_differences;
    } else if (!is_long || std::ranges::all_of(product.operands, is_input)) {
      sum.operands = {factor, product.operands.back()};
      sum.terms = SumOf::products;
    }
  } else if (product.cheap == StripOp::square && is(nest.values[factor], "subtract") &&
             is_read_once(nest, factor)) {
    const auto [a, b, c, d] = nest.values[factor].operands;
    if (has_lanes(a) == has_lanes(b)) return;
    sum.operands = {has_lanes(a) ? a : b, has_lanes(a) ? b : a};
    sum.terms = SumOf::squared_differences;
  }
}

// Whatever reads a mere copy reads its source.
void drop_copies(const Nest& nest, std::vector<NestLink>& links) {
  std::vector<int> sources(nest.values.size());
  std::iota(sources.begin(), sources.end(), 0);
  for (NestLink& link : links) {
    for (int& operand : link.operands) operand = sources[operand];
    const Nest::Value& value = nest.values[link.value];
    if (link.cheap == StripOp::keep && value.array < 0 &&
        nest.values[link.operands[0]].axes == value.axes)
      sources[link.value] = link.operands[0];
  }
  std::erase_if(links, [&](const NestLink& link) { return sources[link.value] != link.value; });
}

// A cheap link moves to the run of its first reader, if its operands are in memory anyway. It then
// needs no buffer of its own.
void delay_cheap_links(const Tiling& tiling, std::vector<NestLink>& links) {
  const Nest& nest = tiling.nest;
  for (auto link = links.end(); link != links.begin();) {
    --link;
    const auto reader = std::find_if(link + 1, links.end(), [&](const NestLink& later) {
      return std::ranges::count(later.operands, link->value) > 0;
    });
    const auto is_stored = [&](int operand) {
      return nest.values[operand].op == nullptr ||
             (nest.values[link->value].axes & ~(nest.values[operand].axes | tiling.unrolled)) != 0;
    };
    if (reader != links.end() && share_strips(tiling, *link, *reader) &&
        std::ranges::all_of(link->operands, is_stored))
      std::rotate(link, link + 1, reader);
  }
}

}  // namespace

bool share_strips(const Tiling& tiling, const NestLink& a, const NestLink& b) {
  const Nest::Value& first = tiling.nest.values[a.value];
  const Nest::Value& second = tiling.nest.values[b.value];
  return a.cheap && b.cheap && first.dtype == second.dtype &&
         (first.axes | tiling.unrolled) == (second.axes | tiling.unrolled);
}

std::vector<NestLink> links_of(const Tiling& tiling, bool guards) {
  const Nest& nest = tiling.nest;
  std::vector<NestLink> links;
  std::vector<bool> needed(nest.values.size());
  // Cheap arithmetic passes NaN on, so a later check covers all that reaches it that way.
  std::vector<bool> checked(nest.values.size());
  for (int number = static_cast<int>(nest.values.size()) - 1; number >= 0; --number) {
    const Nest::Value& value = nest.values[number];
    if (value.op == nullptr || (!needed[number] && value.array < 0)) continue;
    NestLink& link = links.emplace_back(link_for(nest, number, guards));
    if (value.reduced != 0 && value.reduced == tiling.unrolled && !finds_position(value)) {
      link.cheap = kReducingOps[static_cast<int>(reducer_of(*value.op))];
    } else {
      take_terms(tiling, link);
    }
    if (link.cheap == StripOp::check) {
      if (checked[number]) link.cheap = StripOp::keep;
      checked[number] = true;
    }
    for (const int operand : link.operands) {
      needed[operand] = true;
      if (link.cheap && link.test == StripOp::none && checked[number]) checked[operand] = true;
    }
  }
  std::ranges::reverse(links);
  drop_copies(nest, links);
  delay_cheap_links(tiling, links);
  return links;
}

Reducer reducer_of(const Op& reduction) {
  const std::string_view name = reduction.name;
  if (name == "sum") return Reducer::sum;
  if (name == "prod") return Reducer::product;
  return name == "max" || name == "argmax" ? Reducer::max : Reducer::min;
}

}  // namespace ndb::cpu
