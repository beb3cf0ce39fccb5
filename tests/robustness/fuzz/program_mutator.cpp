// A changed byte seldom leaves a program whose types agree. These changes do: they add an op from
// the table with whatever operands and attributes its rule lets through, or change a number and
// declare each type anew. The rules alone decide what is valid, so new ops need nothing here.
#include <map>
#include <random>

#include "core/words.h"
#include "program/graph.h"

using namespace ndb;

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most_bytes);

namespace {

constexpr int64_t kUsual[] = {0, 1, 1, 1, 1, 2, 2, 2, 3, 3, 4, 5};
constexpr int64_t kOdd[] = {-1,  -2,  7,    17,      33,      65,        257,       4097,
                            513, 100, 1025, 1 << 24, 1 << 30, 1LL << 55, INT64_MAX, INT64_MIN};

std::string listed(const Dims& dims) {
  std::string text;
  for (const int64_t value : dims) text += join(text.empty() ? "" : ",", value);
  return text;
}

std::string word_for(const Type& type) { return join(type.dtype, "[", listed(type.shape), "]"); }

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  size_t below(size_t count) { return random_() % count; }

  std::string with_another_op(const std::string& text) {
    const Graph graph = parse_graph(text, "");
    const Op* op = nullptr;
    // Elementwise ops are most of the table, and share one driver.
    for (int turn = 0; turn < 5 && (op == nullptr || op->elementwise); ++turn)
      op = &op_table()[below(op_table().size())];
    for (int attempt = 1;; ++attempt) {
      try {
        return text + "\n" + lines_for(*op, graph);
      } catch (const Error&) {
        if (attempt == 60) throw;
      }
    }
  }

  // Wherever that number stands in one line, or in the whole text.
  std::string with_another_number(const std::string& text) {
    const size_t start = text.find_first_of("[,=", below(text.size() + 1)) + 1;
    const std::string old =
        text.substr(start, text.find_first_not_of("-0123456789", start) - start);
    require(!old.empty(), "no number here");
    const std::string other = to_text(number());
    if (below(2) == 0) return std::string(text).replace(start, old.size(), other);
    std::string changed = text;
    for (size_t at = 0; (at = changed.find_first_of("[,", at) + 1) != 0;) {
      if (changed.compare(at, changed.find_first_of(",]", at) - at, old) == 0)
        changed.replace(at, old.size(), other);
    }
    return changed;
  }

 private:
  int64_t number() {
    return below(8) == 0 ? kOdd[below(std::size(kOdd))] : kUsual[below(std::size(kUsual))];
  }

  Dims numbers(size_t count) {
    Dims dims;
    while (count-- > 0) dims.push_back(number());
    return dims;
  }

  DType dtype() {
    return dtype_numbered(static_cast<int64_t>(below(2) == 0 ? index_of(DType::float32) + below(2)
                                                             : below(kDTypeCount)));
  }

  // Unrelated shapes would seldom fit together.
  Type type_near(const std::vector<Type>& earlier) {
    if (earlier.empty() || below(5) == 0)
      return below(9) == 0 ? Type{DType::uint64, {2}} : Type{dtype(), numbers(below(6))};
    Type type = earlier[below(earlier.size())];
    if (below(3) == 0) type.dtype = dtype();
    if (below(3) == 0) type.shape = type.shape.from(static_cast<int>(below(type.shape.size() + 1)));
    for (int64_t& length : type.shape) length = below(3) == 0 ? number() : length;
    if (below(6) == 0) type.shape.push_back(4);
    check_shape(type.shape);
    return type;
  }

  std::string attribute(std::string_view name, const Op& op, const Dims& shape) {
    if (name == "dtype") return join(" dtype=", dtype());
    const bool has_window = op.attributes.find("stride") != std::string_view::npos;
    Dims values = numbers(1);
    if (name == "axes" || name == "shape") {
      values = name == "axes" ? axes_in_order(shape.size()) : shape;
      if (below(2) == 0) std::shuffle(values.begin(), values.end(), random_);
      for (int64_t& value : values) value = value == 1 && below(2) == 0 ? number() : value;
      if (below(2) == 0) values = values.from(static_cast<int>(below(values.size() + 1)));
      if (below(4) == 0) values.push_back(below(2) == 0 ? -1 : number());
    } else if (op.attributes.starts_with("start")) {
      values = numbers(shape.size());
      for (int64_t& value : values) value = below(2) == 0 ? value : name == "start" ? 0 : 1;
    } else if (has_window && name != "groups" && name != "count_padding") {
      values = numbers(std::max(shape.size() - 2, 0));
    }
    return below(12) == 0 ? "" : join(" ", name, "=", listed(values));
  }

  std::string lines_for(const Op& op, const Graph& graph) {
    std::string lines;
    const auto fresh = [&] { return join("n", below(100000)); };
    std::vector<std::string> names;
    std::vector<Type> types;
    const size_t spare = std::min(op.most_operands - op.fewest_operands, 3);
    for (size_t count = op.fewest_operands + below(spare + 1); names.size() < count;) {
      if (!graph.values.empty() && below(3) < (names.empty() ? 2 : 1)) {
        const size_t recent = below(2) == 0 ? 1 : graph.values.size();
        const Graph::Value& value = graph.values[graph.values.size() - 1 - below(recent)];
        names.push_back(value.name);
        types.push_back(value.type);
        continue;
      }
      types.push_back(type_near(types));
      check_shape(types.back().shape);
      lines += join(below(2) == 0 ? "input " : "constant ", names.emplace_back(fresh()), " ",
                    word_for(types.back()), "\n");
    }
    std::string attributes;
    for (const std::string_view name : split(op.attributes, ' '))
      attributes += attribute(name, op, types.empty() ? Dims{} : types[0].shape);

    std::vector<Operand> operands;
    for (const Type& type : types) operands.push_back({type.dtype, type.shape});
    Attributes parsed;
    for (const std::string_view word : split(attributes, ' ')) parsed.add(word);
    const Type result = infer(op, parsed, operands);
    std::string call = op.name;
    for (size_t at = 0; at < names.size(); ++at) {
      const Type read{operands[at].read_as, types[at].shape};
      const std::string name = read == types[at] ? names[at] : fresh();
      if (name != names[at])
        lines +=
            join(name, " ", word_for(read), " = cast ", names[at], " dtype=", read.dtype, "\n");
      call += " " + name;
    }
    const std::string name = fresh();
    return join(lines, name, " ", word_for(result), " = ", call, attributes, "\noutput ", name,
                "\n");
  }

  std::minstd_rand random_;
};

Type type_in(std::string_view word) {
  return parse_graph(join("input x ", word), "").values[0].type;
}

// Each op's line declares the type that its rule gives. Other lines stay as they are.
std::string with_true_types(std::string_view text) {
  std::string mended;
  std::map<std::string_view, Type> types;
  for (const std::string_view line : split(text, '\n')) {
    const Words words = split(line, ' ');
    if (words.size() == 3 && words[2].ends_with(']')) types[words[1]] = type_in(words[2]);
    if (words.size() == 4 && words[0] == "scalar") types[words[1]] = type_in(join(words[2], "[]"));
    if (words.size() < 4 || words[2] != "=") {
      mended += join(line, "\n");
      continue;
    }
    Attributes attributes;
    std::vector<Operand> operands;
    for (const std::string_view word : std::span(words).subspan(4)) {
      if (types.contains(word)) {
        operands.push_back({types[word].dtype, types[word].shape});
      } else {
        attributes.add(word);
      }
    }
    const Type& type = types[words[0]] = infer(op_named(words[3]), attributes, operands);
    mended += join(words[0], " ", word_for(type), line.substr(line.find(" = ")), "\n");
  }
  return mended;
}

// So that an output can be fused into its reader.
std::string without_an_output(std::string text) {
  const size_t start = text.find("\noutput ");
  require(start != text.rfind("\noutput "), "one output must stay");
  return text.erase(start, text.find('\n', start + 1) - start);
}

}  // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most_bytes,
                                          unsigned seed) {
  Mutator mutator(seed);
  std::string text(data, data + size);
  try {
    const size_t kind = mutator.below(10);
    if (kind < 1) text = mutator.with_another_op("");
    if (kind >= 1 && kind < 4) text = mutator.with_another_op(text);
    if (kind == 4) text = without_an_output(text);
    if (kind >= 5 && kind < 8) text = with_true_types(mutator.with_another_number(text));
    if (kind < 8 && text.size() <= most_bytes) return std::ranges::copy(text, data).out - data;
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): bytes can always be changed
  }
  return LLVMFuzzerMutate(data, size, most_bytes);
}
