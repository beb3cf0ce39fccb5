// Einstein summation, as a sequence of matrix products and dot products.
#include <bitset>

#include "core/caller.h"
#include "core/words.h"
#include "functions/functions.h"
#include "functions/table.h"

namespace ndb::functions {
namespace {

// A label is a letter; or for an axis under the ellipsis, its distance from the ellipsis's end,
// from 1 to kMaxRank, which is below every letter.
constexpr int kLabelCount = 128;
using Labels = std::bitset<kLabelCount>;
using Lengths = std::array<int64_t, kLabelCount>;

bool is_letter(int64_t c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

Labels set_of(const Dims& labels) {
  Labels set;
  for (const int64_t label : labels) set.set(label);
  return set;
}

Dims among(const Dims& labels, const Labels& set) {
  Dims kept;
  for (const int64_t label : labels) {
    if (set[label]) kept.push_back(label);
  }
  return kept;
}

struct Term {
  Value array;
  Dims labels;

  Dims axes_of(const Dims& wanted) const {
    Dims axes;
    for (const int64_t label : wanted)
      axes.push_back(std::ranges::find(labels, label) - labels.begin());
    return axes;
  }

  // With one axis for each group of labels.
  Value arranged(std::initializer_list<Dims> groups) const {
    Dims order;
    Dims shape;
    for (const Dims& group : groups) {
      order = order + axes_of(group);
      shape.push_back(permuted(array.shape, axes_of(group)).product());
    }
    return reshape(permute_dims(array, order), shape);
  }

  void sum_down_to(const Labels& needed) {
    const Dims axes = axes_of(among(labels, ~needed));
    if (!axes.empty()) array = sum(array, axes, array.dtype);
    labels = among(labels, needed);
  }

  void take_diagonals() {
    for (int first = 0; first < labels.size();) {
      const int64_t label = labels[first];
      const auto second = static_cast<int>(
          std::find(labels.begin() + first + 1, labels.end(), label) - labels.begin());
      if (second == labels.size()) {
        ++first;
        continue;
      }
      require(array.shape[first] == array.shape[second], "label '",
              std::string(1, static_cast<char>(label)), "' is on axes of different lengths in ",
              array.shape);
      array = diagonal(array, 0, first, second);
      labels.erase(second);
      labels.erase(first);
      labels.push_back(label);
    }
  }

  void drop_broadcast_axes(const Lengths& lengths) {
    Labels dropped;
    for (int axis = 0; axis < labels.size(); ++axis)
      dropped[labels[axis]] = array.shape[axis] != lengths[labels[axis]];
    if (dropped.none()) return;
    array = squeeze(array, axes_of(among(labels, dropped)));
    labels = among(labels, ~dropped);
  }
};

Dims parse_labels(std::string_view text, int64_t rank) {
  const size_t dots = text.find("...");
  const std::string_view before = text.substr(0, dots);
  const std::string_view after = dots == text.npos ? "" : text.substr(dots + 3);
  const int64_t unnamed = rank - std::ssize(before) - std::ssize(after);
  if (!std::ranges::all_of(before, is_letter) || !std::ranges::all_of(after, is_letter) ||
      unnamed < 0 || (unnamed > 0 && dots == text.npos))
    fail(NDB_INVALID_VALUE, quoted(text), " does not label an array with ", rank, " axes");
  Dims labels;
  for (const char letter : before) labels.push_back(letter);
  for (int64_t distance = unnamed; distance > 0; --distance) labels.push_back(distance);
  for (const char letter : after) labels.push_back(letter);
  return labels;
}

Dims output_labels(std::optional<std::string_view> given, const std::vector<Term>& terms) {
  std::array<int, kLabelCount> counts{};
  int64_t unnamed = 0;
  for (const Term& term : terms) {
    for (const int64_t label : term.labels) {
      ++counts[label];
      if (!is_letter(label)) unnamed = std::max(unnamed, label);
    }
  }
  std::string text(given.value_or("..."));
  for (char letter = 'A'; !given && letter <= 'z'; ++letter) {
    if (counts[letter] == 1) text += letter;
  }
  const Dims labels = parse_labels(text, std::ranges::count_if(text, is_letter) + unnamed);
  if (std::cmp_less(set_of(labels).count(), labels.size()) ||
      std::ranges::any_of(labels, [&](int64_t label) { return counts[label] == 0; })) {
    fail(NDB_INVALID_VALUE, "the output ", quoted(text),
         " repeats a label, or has one that no operand has");
  }
  return labels;
}

Lengths lengths_of(const std::vector<Term>& terms) {
  Lengths lengths;
  lengths.fill(1);
  for (const auto& [array, labels] : terms) {
    for (int axis = 0; axis < labels.size(); ++axis) {
      int64_t& known = lengths[labels[axis]];
      const int64_t length = array.shape[axis];
      if (known == 1) known = length;
      if (length == 1 || length == known) continue;
      const std::string letter(1, static_cast<char>(labels[axis]));
      fail(NDB_INVALID_VALUE,
           is_letter(labels[axis]) ? quoted(letter) : "an axis under the ellipsis",
           " has the lengths ", known, " and ", length);
    }
  }
  return lengths;
}

Term contract(Term left, Term right, const Labels& needed, const Lengths& lengths) {
  left.sum_down_to(needed | set_of(right.labels));
  right.sum_down_to(needed | set_of(left.labels));
  const Labels shared = set_of(left.labels) & set_of(right.labels);
  const Dims stack = among(left.labels, shared & needed);
  const Dims summed = among(left.labels, shared & ~needed);
  const Dims rows = among(left.labels, ~shared);
  const Dims columns = among(right.labels, ~shared);
  if (rows.empty() && columns.empty()) {
    const Value aligned = permute_dims(right.array, right.axes_of(left.labels));
    if (summed.empty()) return {left.array * aligned, stack};
    return {as(sum_of_products(left.array, aligned, left.axes_of(summed), false), aligned.dtype),
            stack};
  }
  const Value a = left.arranged({stack, rows, summed});
  const Value b = right.arranged({stack, summed, columns});
  const Dims labels = stack + rows + columns;
  Dims shape;
  for (const int64_t label : labels) shape.push_back(lengths[label]);
  return {reshape(summed.empty() ? a * b : matmul(a, b), shape), labels};
}

// Joins the two terms whose result is smallest.
void contract_a_pair(std::vector<Term>& terms, const Dims& wanted, const Lengths& lengths) {
  std::array<int, kLabelCount> uses{};
  for (const int64_t label : wanted) ++uses[label];
  for (const Term& term : terms) {
    for (const int64_t label : term.labels) ++uses[label];
  }
  struct {
    size_t first = 0, second = 1;
    Labels needed;
    double size = -1;
  } best;
  for (size_t first = 0; first < terms.size(); ++first) {
    for (size_t second = first + 1; second < terms.size(); ++second) {
      CallerScope::before_small_step();
      Labels needed;
      double size = 1;
      const Dims& left = terms[first].labels;
      const Dims& right = terms[second].labels;
      for (const Dims* labels : {&left, &right}) {
        for (const int64_t label : *labels) {
          if (needed[label] || uses[label] == left.contains(label) + right.contains(label))
            continue;
          needed.set(label);
          size *= static_cast<double>(lengths[label]);
        }
      }
      if (best.size < 0 || size < best.size) best = {first, second, needed, size};
    }
  }
  terms[best.first] = contract(terms[best.first], terms[best.second], best.needed, lengths);
  terms.erase(terms.begin() + static_cast<ptrdiff_t>(best.second));
}

Value einsum(std::string_view subscripts, const Values& operands, bool /*optimize*/) {
  std::string text(subscripts);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::string_view inputs = std::string_view(text).substr(0, arrow);
  const int64_t described = std::ranges::count(inputs, ',') + 1;
  if (described != std::ssize(operands)) {
    fail(NDB_INVALID_VALUE, quoted(subscripts), " describes ", described, " operands, got ",
         operands.size());
  }
  DType dtype = DType::boolean;
  for (const Value& operand : operands) dtype = promote(dtype, operand.dtype);
  std::vector<Term> terms;
  terms.reserve(operands.size());
  for (const Value& operand : operands)
    terms.push_back({as(operand, dtype), parse_labels(take_until(inputs, ','), operand.rank())});
  const Dims wanted = output_labels(
      arrow == text.npos ? std::nullopt : std::optional(std::string_view(text).substr(arrow + 2)),
      terms);
  for (Term& term : terms) term.take_diagonals();
  const Lengths lengths = lengths_of(terms);
  for (Term& term : terms) term.drop_broadcast_axes(lengths);
  while (terms.size() > 1) contract_a_pair(terms, wanted, lengths);
  terms[0].sum_down_to(set_of(wanted));
  const Value result = permute_dims(terms[0].array, terms[0].axes_of(wanted));
  return operands.size() == 1 ? copy(result) : result;
}

}  // namespace

void add_einsum(Table& table) {
  table.add<einsum>("einsum(subscripts, /, *operands, optimize=True)",
                    "The sum of products that the subscripts describe, as in \"ij,jk->ik\".\n\n"
                    "Operands are joined two at a time, always the pair whose result is smallest, "
                    "whatever `optimize` says.");
}

}  // namespace ndb::functions
