#include "script/replay.h"

#include <cmath>

#include "core/interrupts.h"
#include "functions/functions.h"

namespace ndb {
namespace {

using namespace build;

// The ABI's values for one statement's terms.
class Arguments {
 public:
  explicit Arguments(const Frame& frame) : frame_(frame) {}

  ndb_value of(const Term& term) {
    ndb_value value = term.literal;
    if (term.kind == Term::Kind::name) return named(term);
    if (term.kind == Term::Kind::text) {
      value.kind = NDB_VALUE_TEXT;
      value.text = term.text.data();
      value.count = std::ssize(term.text);
    } else if (term.kind == Term::Kind::list) {
      std::vector<ndb_value>& items = lists_.emplace_front();
      for (const Term& item : term.items) items.push_back(of(item));
      value.kind = NDB_VALUE_LIST;
      value.items = items.data();
      value.count = std::ssize(items);
    } else if (term.kind == Term::Kind::slice) {
      const int64_t step = bound(term.items[2], 1);
      value.kind = NDB_VALUE_SLICE;
      value.integers = slices_
                           .emplace_front(std::array{
                               bound(term.items[0], step < 0 ? INT64_MAX : 0),
                               bound(term.items[1], step < 0 ? INT64_MIN : INT64_MAX), step})
                           .data();
    }
    return value;
  }

  int64_t integer(const Term& term) { return functions::integer_of(of(term)); }

  std::vector<Argument> operands(const Statement& statement) {
    std::vector<Argument> all;
    all.reserve(statement.arguments.size());
    for (const Term& term : statement.arguments) all.push_back(reader.operand(of(term)));
    return all;
  }

  Attributes attributes(const Statement& statement) {
    Attributes all;
    for (const auto& [name, term] : statement.attributes)
      all.set(name, functions::dims_of(of(term)));
    return all;
  }

  // A function writes to a copy, since other statements, and other calls, may read the array.
  const Value& as_target(ndb_value& given) {
    require(given.kind == NDB_VALUE_TRACED, "only an array can be written to");
    if (!held_[given.count].traced()) {
      held_.push_back(copy(held_[given.count]));
      given.count = std::ssize(held_) - 1;
    }
    return held_[given.count];
  }

  // Python's tape has a loop or a map as one step, which gives each operand one share, in order. A
  // gradient taken here adds its shares in that order too, and so has the same bits.
  void keep_shares_apart() {
    for (auto value = held_.rbegin(); value != held_.rend(); ++value) {
      if (functions::is_differentiated(*value)) *value = copy(*value);
    }
  }

 private:
  ndb_value named(const Term& term) {
    ndb_value value = term.literal;
    const Frame::Slot& slot = frame_.slots.at(term.slot);
    if (const auto* number = std::get_if<Scalar>(&slot))
      return functions::with_number(value, *number);
    value.kind = NDB_VALUE_TRACED;
    value.count = std::ssize(held_);
    held_.push_back(std::get<Value>(slot));
    return value;
  }

  int64_t bound(const Term& term, int64_t absent) {
    const ndb_value value = of(term);
    return value.kind == NDB_VALUE_NONE ? absent : functions::integer_of(value);
  }

  const Frame& frame_;
  Values held_;
  std::forward_list<std::vector<ndb_value>> lists_;
  std::forward_list<std::array<int64_t, 3>> slices_;

 public:
  functions::Reader reader{held_};
};

// As the write that the caller of a traced function makes with its result.
Value written(const Value& target, const Value& values) {
  if (!values.traced() && values.buffer == target.buffer) return target;
  const Type type = target.type();
  std::array operands{Operand{values.dtype, values.shape}};
  infer(cast_op(), {{"dtype", values.dtype}}, operands, &type);
  return functions::broadcast_like(build::as(values, type.dtype), target);
}

bool is_one_step_of_a_tape(const functions::Function& function) {
  constexpr std::string_view kNames[] = {"scan", "while_loop", "cond", "vmap", "jacobian"};
  return function.info.group == std::string_view("internal") &&
         std::ranges::count(kNames, function.info.name) > 0;
}

Values call(const Statement& statement, Arguments& arguments) {
  const functions::Function& function = *statement.function;
  std::vector<ndb_value> given;
  given.reserve(statement.arguments.size());
  for (const Term& term : statement.arguments) given.push_back(arguments.of(term));
  if (is_one_step_of_a_tape(function)) arguments.keep_shares_apart();
  std::optional<Value> target;
  if (function.target >= 0 && given[function.target].kind != NDB_VALUE_DEFAULT &&
      given[function.target].kind != NDB_VALUE_NONE)
    target = arguments.as_target(given[function.target]);
  Values results;
  const Narrowing narrowing(statement.narrows);
  function.call(given, arguments.reader, functions::Result(results));
  if (target) results = {written(*target, results.at(0))};
  // Which operands are traced, and so which were narrowed, differs once the values are there.
  for (size_t at = 0; statement.narrows && at < std::min(results.size(), statement.types.size());
       ++at) {
    if (const DType declared = statement.types[at].dtype;
        is_inexact(declared) && is_inexact(results[at].dtype) &&
        is_complex(declared) == is_complex(results[at].dtype))
      results[at] = build::as(results[at], declared);
  }
  return results;
}

// Python's arithmetic, which the engine's is too except where Python would raise or go on exactly.
Scalar number(const Statement& statement, Arguments& arguments) {
  const Op& op = *statement.op;
  std::vector<Argument> operands = arguments.operands(statement);
  const Attributes attributes = arguments.attributes(statement);
  if (&op == &cast_op() && operands.size() == 1 && operands[0].number.dtype() == DType::float64 &&
      !operands[0].number.fits(attributes.dtype()))
    fail(NDB_OVERFLOW, "a length is not a finite number of 64 bits");
  const Scalar result = read(run(op, operands, attributes), "a number");
  const bool divides =
      &op == &entry<"divide">() || &op == &entry<"floor_divide">() || &op == &entry<"remainder">();
  if (divides && operands[1].number.as<double>() == 0)
    fail(NDB_DIVISION_BY_ZERO, "division by a length of zero");
  const bool grows = &op == &entry<"add">() || &op == &entry<"subtract">() ||
                     &op == &entry<"multiply">() || &op == &entry<"pow">();
  if (grows && result.is_integer()) {
    for (Argument& operand : operands) operand = operand.number.as<double>();
    // A result that has wrapped is out by a multiple of 2^64.
    if (std::abs(read(run(op, operands), "").as<double>() - result.as<double>()) > 0x1p62)
      fail(NDB_OVERFLOW, "arithmetic on lengths does not fit in 64 bits");
  }
  return result;
}

Scalar measure(const Statement& statement, Arguments& arguments) {
  const Value x = arguments.reader.array(arguments.of(statement.arguments[0]));
  const int64_t position = arguments.integer(statement.arguments[1]);
  if (statement.kind == Statement::Kind::length)
    return Scalar(x.shape[normalize_axis(position, x.rank())]);
  const Value flat = functions::ravel(x);
  return read(functions::at(flat, 0, position_in(flat.shape, 0, position)), "a length");
}

[[noreturn]] void refuse_lengths(const Statement& statement, const std::string& fact) {
  fail(NDB_GUARD_FAILED, "the function was traced for other lengths: ",
       statement.reason.empty() ? fact : statement.reason);
}

// The traced function has used the number of results, and their ranks.
void check_results(const Statement& statement, const Values& results) {
  const char* name = statement.op != nullptr ? statement.op->name : statement.function->info.name;
  if (results.size() != statement.types.size())
    refuse_lengths(statement, join(name, " now gives ", results.size(), " results"));
  for (size_t at = 0; at < results.size(); ++at) {
    const Type& declared = statement.types[at];
    if (results[at].dtype == declared.dtype && fits(results[at].shape, declared.shape)) continue;
    refuse_lengths({}, join(name, " now gives ", results[at].type(), ", not ", declared.dtype,
                            " of shape ", shown(declared.shape)));
  }
}

// A text argument may hold a script too, so the parser's own limit does not bound the stack.
class Nested {
 public:
  Nested() {
    require(depth_ < kDeepestFunction, "functions are nested more than ", kDeepestFunction,
            " deep");
    ++depth_;
  }
  Nested(const Nested&) = delete;
  Nested& operator=(const Nested&) = delete;
  ~Nested() { --depth_; }

 private:
  static constinit inline thread_local int depth_ = 0;
};

}  // namespace

Frame::Frame(const Script& script, std::span<const Value> arrays,
             std::span<const int64_t> parameters) {
  require(arrays.size() == script.inputs.size() + script.constants.size() &&
              parameters.size() == script.parameters.size(),
          "the script takes ", script.inputs.size() + script.constants.size(), " arrays and ",
          script.parameters.size(), " integers, got ", arrays.size(), " and ", parameters.size());
  for (size_t at = 0; at < arrays.size(); ++at) {
    const auto& [slot, type, name] =
        at < script.inputs.size() ? script.inputs[at] : script.constants[at - script.inputs.size()];
    if (arrays[at].dtype != type.dtype || !fits(arrays[at].shape, type.shape)) {
      fail(NDB_GUARD_FAILED, "input ", at, " must be ", type.dtype, " of shape ", shown(type.shape),
           ", got ", arrays[at].type());
    }
    Value& value = std::get<Value>(slots.emplace(slot, arrays[at]).first->second);
    value.flags &= NDB_IS_DIFFERENTIATED;
  }
  for (size_t at = 0; at < parameters.size(); ++at)
    slots.emplace(script.parameters[at], Scalar(parameters[at]));
  for (const auto& [slot, value] : script.scalars) slots.emplace(slot, value);
}

void Frame::run(const Script& script, size_t position) {
  using Kind = Statement::Kind;
  const Statement& statement = script.statements[position];
  Arguments arguments(*this);
  const Narrowing unless_asked(false);
  if (statement.kind == Kind::guard) {
    if (arguments.integer(statement.arguments[0]) == 0) refuse_lengths(statement, "a guard fails");
  } else if (statement.types.empty()) {
    slots.emplace(statement.results[0], statement.kind == Kind::number
                                            ? number(statement, arguments)
                                            : measure(statement, arguments));
  } else {
    Values results = statement.kind == Kind::call
                         ? call(statement, arguments)
                         : run_all(*statement.op, arguments.operands(statement),
                                   arguments.attributes(statement));
    check_results(statement, results);
    for (size_t at = 0; at < results.size(); ++at) {
      results[at].flags &= NDB_IS_DIFFERENTIATED;
      slots.emplace(statement.results[at], std::move(results[at]));
    }
  }
  for (const std::vector<int>* used : {&statement.reads, &statement.results}) {
    for (const int slot : *used) {
      if (script.last_reads[slot] <= position) slots.erase(slot);
    }
  }
}

Values Frame::outputs(const Script& script) const {
  Values all;
  for (const auto& [slot, type, name] : script.outputs) {
    const Value& value = all.emplace_back(std::get<Value>(slots.at(slot)));
    if (value.dtype == type.dtype && fits(value.shape, type.shape)) continue;
    refuse_lengths({}, join("output ", all.size() - 1, " is now ", value.type(), ", not ",
                            type.dtype, " of shape ", shown(type.shape)));
  }
  return all;
}

Values replayed(const Script& script, std::span<const Value> arrays,
                std::span<const int64_t> parameters) {
  const Nested nested;
  check_interrupts();
  Frame frame(script, arrays, parameters);
  for (size_t at = 0; at < script.statements.size(); ++at) frame.run(script, at);
  return frame.outputs(script);
}

Values last_results(const Script& script, std::span<const Value> arrays,
                    std::span<const int64_t> parameters) {
  require(!script.statements.empty() && script.statements.back().kind == Statement::Kind::call,
          "the script does not end in a call");
  const Nested nested;
  Frame frame(script, arrays, parameters);
  for (size_t at = 0; at + 1 < script.statements.size(); ++at) frame.run(script, at);
  Arguments arguments(frame);
  Statement undeclared = script.statements.back();
  undeclared.types.clear();
  Values results = call(undeclared, arguments);
  for (Value& result : results) result.flags = 0;
  return results;
}

Body body_of(std::string_view text, Values captured, std::vector<int64_t> lengths) {
  return [script = std::make_shared<const Script>(parse_script(text, "function")),
          captured = std::move(captured), lengths = std::move(lengths)](const Values& inputs) {
    Values arrays = inputs;
    arrays.insert(arrays.end(), captured.begin(), captured.end());
    return replayed(*script, arrays, lengths);
  };
}

}  // namespace ndb
