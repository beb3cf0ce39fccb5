// What a gradient rule is, and the table of them. Rules are written with ordinary ops, so their
// results can be compiled and differentiated again.
//
// The order of a rule's ops decides the order of the sums in a second derivative. C++ leaves that
// of an operator's two sides open, so where both read one value, the first has a name.
#pragma once

#include "functions/functions.h"
#include "transforms/gradient/steps.h"

namespace ndb::gradient {

using namespace functions;

using V = const Value&;

// What a rule is given.
struct Site {
  const Step& step;
  int position;  // of the operand whose gradient is wanted
  V g;           // the gradient of the result
  V y;           // the result
  const Values* other_operands = nullptr;
  // For an op with several results. One that is unused or is no float has a gradient of zeros.
  std::span<const Value> gradients = {};

  V operand(int at) const {
    return other_operands != nullptr ? (*other_operands)[at] : step.operand(at);
  }
  V x() const { return operand(0); }
  const Dims& list(AttributeName name) const { return step.attributes.list(name); }
  int64_t axis() const { return step.attributes.number("axis"); }
};

// What a rule gives. The sweep sums it over the axes along which the operand was broadcast.
struct Share {
  // NOLINTNEXTLINE(google-explicit-constructor): most rules give plain values
  Share(Value given, const Attributes* within = nullptr)
      : values(std::move(given)), slice(within) {}

  Value values;
  const Attributes* slice;  // if it is set, the gradient is zero outside this slice
};

// The gradient with respect to one operand: a function of a Site, or of (g, y, operands...), which
// may stop early.
class Rule {
 public:
  Rule() = default;
  template <class Function>
  Rule(Function function) : Rule(adapted(+function)) {}  // NOLINT(google-explicit-constructor)

  bool is_flat() const { return call_ == nullptr; }
  Share operator()(const Site& at) const { return call_(function_, at); }

 private:
  using Erased = void (*)();

  template <class Result, class... Taken>
  static Rule adapted(Result (*function)(Taken...)) {
    Rule rule;
    rule.function_ = reinterpret_cast<Erased>(function);
    rule.call_ = [](Erased erased, const Site& at) -> Share {
      const auto typed = reinterpret_cast<Result (*)(Taken...)>(erased);
      if constexpr (std::is_invocable_v<decltype(typed), const Site&>) {
        return typed(at);
      } else {
        return [&]<int... kAt>(std::integer_sequence<int, kAt...>) {
          return typed((kAt == 0 ? at.g : kAt == 1 ? at.y : at.operand(kAt - 2))...);
        }(std::make_integer_sequence<int, sizeof...(Taken)>{});
      }
    };
    return rule;
  }

  Erased function_ = nullptr;
  Share (*call_)(Erased, const Site&) = nullptr;
};

// Where small changes of the operand change nothing.
constexpr Rule kFlat;

// What the search for needless NaN must know of an op.
enum class Kind : uint8_t {
  plain,
  unbounded,  // its slopes overflow, or are 0 where a root's is infinite
  summing,    // its rules add up many products, so it is too late to clear the sum
  product,    // the same, for a matrix product or a convolution
  linear,     // its rules multiply by nothing
  routing,    // they only move, share out and add up the gradient
  comparing,  // the same, and an element may lose a comparison
  selecting,  // the same, and an element may be left out
};

struct Rules {
  // True where a slope is infinite, unless it is known never to be.
  using Pole = std::optional<Value>(const Step&);

  std::string_view name;
  const Op* op;
  Kind kind = Kind::plain;
  std::vector<Rule> by_position = {};
  bool serves_all = false;  // one rule serves any number of operands
  int pole_position = -1;
  Pole* pole = nullptr;

  bool is_flat(int position) const {
    return position < std::ssize(by_position) && by_position[position].is_flat();
  }
  bool is_summing() const { return kind == Kind::summing || kind == Kind::product; }
  bool is_linear() const { return kind >= Kind::linear; }
  bool is_routing() const { return kind >= Kind::routing; }

  // Fails if the operand has no rule.
  Share operator()(const Site& at) const;

  Rules& for_all_operands() {
    serves_all = true;
    return *this;
  }
  void with_pole(int position, Pole* where) {
    pole_position = position;
    pole = where;
  }
};

class RuleTable {
 public:
  RuleTable();

  // The rules for an op's operands, in order.
  Rules& define(std::string_view op, Kind kind, std::vector<Rule> rules);
  Rules& define(std::string_view op, std::vector<Rule> rules) {
    return define(op, Kind::plain, std::move(rules));
  }
  // Rules that `with_rule` puts in place of the op's own.
  void define_instead(std::string_view op, std::string_view name, Kind kind,
                      std::vector<Rule> rules);

  std::deque<Rules> entries;  // the ops' own come first, by number
  std::unordered_map<std::string_view, Rules*> by_name;
};

const Rules& rules_of(const Op& op);
const Rules& rules_named(std::string_view name);

// Each file of rules adds its own.
void add_complex_rules(RuleTable& table);
void add_decomposition_rules(RuleTable& table);
void add_elementwise_rules(RuleTable& table);
void add_fourier_rules(RuleTable& table);
void add_indexing_rules(RuleTable& table);
void add_matrix_function_rules(RuleTable& table);
void add_product_rules(RuleTable& table);
void add_reduction_rules(RuleTable& table);
void add_signal_rules(RuleTable& table);
void add_solver_rules(RuleTable& table);
void add_special_rules(RuleTable& table);
void add_window_rules(RuleTable& table);

// ---- What rules are written with ----

using build::operator-;
inline Value operator-(V x) { return op<"negative">({x}); }

// As in indexed(x, "..., None").
inline Value indexed(V x, std::string_view key) { return get(x, parse_key(key)); }

// They take no memory, in a saved program either.
Value zeros(const Dims& shape, V like);
Value ones(const Dims& shape, V like);
// Undoes broadcasting.
Value summed_to(V g, const Dims& shape);
// An array of this shape that is zero outside a slice.
Value among_zeros(V values, const Dims& start, const Dims& step, const Dims& shape);
// 0, 1, ..., shaped to broadcast along one axis of an array of this rank.
Value positions_on(int64_t length, int axis, int rank, Device device);
// Pads one axis with a number, and crops it where a width is negative.
Value padded(V x, int64_t axis, int64_t before, int64_t after, int fill);
// Whether it is known to be one number that passes the test.
bool is_number(V x, bool (*test)(double));

// Adds each element of `g` to the position that a gather read it from.
Value ungathered(V g, const Dims& shape, const Values& indices, int64_t axis);

// A vector is a row on the left and a column on the right.
struct Matrices {
  Matrices(Value gradient, Value a, Value b);
  Value g, left, right;
};

}  // namespace ndb::gradient
