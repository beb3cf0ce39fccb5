#include "functions/table.h"

#include <typeinfo>

#include "core/words.h"

namespace ndb::functions {
namespace {

ndb_value value_of_kind(int32_t kind) {
  ndb_value value{};
  value.kind = kind;
  value.dtype = NDB_NO_DTYPE;
  return value;
}

ndb_value integer_value(int32_t kind, int64_t integer) {
  ndb_value value = value_of_kind(kind);
  value.integer = integer;
  return value;
}

// The text must live as long as the value.
ndb_value parse_default(std::string_view text) {
  if (text == "None") return value_of_kind(NDB_VALUE_NONE);
  if (text == "True" || text == "False") return integer_value(NDB_VALUE_BOOL, text == "True");
  if (const auto whole = parse_number<int64_t>(text))
    return integer_value(NDB_VALUE_SIGNED, *whole);
  ndb_value value = value_of_kind(text.starts_with('\'') ? NDB_VALUE_TEXT : NDB_VALUE_REAL);
  if (value.kind == NDB_VALUE_REAL) {
    value.real = number_in<double>(text);
  } else {
    value.text = &text[1];
    value.count = std::ssize(text) - 2;
  }
  return value;
}

// In place, since copying a value that was just stored piece by piece stalls the processor.
void export_value(Value&& array, ndb_value& value) {
  value.kind = array.traced() ? NDB_VALUE_TRACED : NDB_VALUE_ARRAY;
  value.token = array.token;
  value.array = array.token == nullptr ? ndb_array::of(std::move(array)) : nullptr;
}

template <class Export>
ndb_value exported_list(size_t count, const Export& export_item) {
  auto items = std::make_unique<ndb_value[]>(count);
  try {
    for (size_t at = 0; at < count; ++at) export_item(at, items[at]);
  } catch (const std::bad_alloc&) {
    for (const ndb_value& item : std::span(items.get(), count)) {
      if (item.kind == NDB_VALUE_ARRAY) delete item.array;
    }
    throw;
  }
  ndb_value list = value_of_kind(NDB_VALUE_LIST);
  list.count = static_cast<int64_t>(count);
  list.items = items.release();
  return list;
}

template <int kArity>
void apply_op(const Function& function, Reader& reader, const ndb_value* const* given,
              const Result& result) {
  const auto operands = [&] {
    if constexpr (kArity == 1) {
      return std::array{reader.operand(*given[0])};
    } else {
      return std::array{reader.operand(*given[0]), reader.operand(*given[1])};
    }
  }();
  result.give(build::run(*function.op, operands, kNoAttributes,
                         Parameter<Out>::read(reader, *given[kArity])));
}

Table* gather_functions() {
  auto* table = new Table;
  for (const auto add : {add_elementwise,
                         add_formulas,
                         add_comparison,
                         add_creation,
                         add_grids,
                         add_views,
                         add_joining,
                         add_repetition,
                         add_keys,
                         add_indexing,
                         add_reductions,
                         add_nan_reductions,
                         add_statistics,
                         add_counting,
                         add_sorting,
                         add_sets,
                         add_products,
                         add_einsum,
                         add_linalg,
                         add_complex,
                         add_solvers,
                         add_decompositions,
                         add_matrix_functions,
                         add_fourier,
                         add_special,
                         add_signals,
                         add_polynomials,
                         add_arrangements,
                         add_calculus,
                         add_piecewise,
                         add_tensor_products,
                         add_blas,
                         add_networks,
                         add_transposed_conv,
                         add_resize,
                         add_random,
                         add_surrogates,
                         add_scripts,
                         add_loops,
                         add_gradients,
                         add_batching}) {
    add(*table);
  }
  return table;
}

}  // namespace

void Result::give(Value&& value) const {
  if (values_ != nullptr) return values_->push_back(std::move(value));
  *result_ = {};
  result_->kind = NDB_VALUE_NONE;
  if (target_ == nullptr || value.buffer != target_->buffer)
    export_value(std::move(value), *result_);
}

void Result::give(Values&& values) const {
  if (values_ != nullptr) return values_->swap(values);
  *result_ = exported_list(values.size(), [&](size_t at, ndb_value& item) {
    export_value(std::move(values[at]), item);
  });
}

void Result::give(const Dims& shape) const {
  if (values_ != nullptr) {
    values_->emplace_back(new_array({DType::int64, {shape.size()}}));
    std::ranges::copy(shape, values_->back().as<int64_t>());
    return;
  }
  *result_ = exported_list(shape.size(), [&](size_t at, ndb_value& item) {
    item = integer_value(NDB_VALUE_SIGNED, shape[static_cast<int64_t>(at)]);
  });
}

void Result::give(bool truth) const {
  if (values_ != nullptr) return give(build::cast(truth, DType::boolean));
  *result_ = integer_value(NDB_VALUE_BOOL, truth);
}

// It is called while `error` is being handled. One of a derived type keeps that.
void Function::rethrow_named(const Error& error) const {
  const ndb_status status = error.status();
  if (status == NDB_OUT_OF_MEMORY || status == NDB_DEVICE_ERROR || typeid(error) != typeid(Error))
    throw;
  const std::string_view group = info.group;
  // A script's failure has the name of the function that it came from.
  if (group == "internal" &&
      std::ranges::count(parameters, NDB_TAKES_TEXT, &ndb_parameter::takes) > 0)
    throw;
  throw error.named(group == "array" || group == "internal" ? "" : info.name);
}

void Table::add_op(std::string_view name, const char* doc) {
  const Op& op = op_named(name);
  constexpr Takes kOperand{NDB_TAKES_OPERAND, false};
  constexpr Takes kOut{NDB_TAKES_TARGET, false};
  Function& function = op.fewest_operands == 1
                           ? add(join(name, "(x, /, *, out=None)"), doc, NDB_GIVES_VALUE,
                                 {kOperand, kOut}, apply_op<1>)
                           : add(join(name, "(x1, x2, /, *, out=None)"), doc, NDB_GIVES_VALUE,
                                 {kOperand, kOperand, kOut}, apply_op<2>);
  function.op = &op;
  function.info.op = op.number;
}

Function& Table::add(std::string_view signature, const char* doc, int32_t gives,
                     std::initializer_list<Takes> takes, Function::Body* body) {
  std::string_view name = take_until(signature, '(');
  const std::string_view group = name.find('.') == name.npos ? "" : take_until(name, '.');
  const std::string_view list = take_until(signature, ')');
  const std::string_view form = signature.empty() ? "" : signature.substr(sizeof " ->");
  constexpr std::array<std::string_view, NDB_GIVES_RECORD> kForms{"",     "new",  "view",
                                                                  "same", "list", "tuple"};
  if (!form.empty()) gives = static_cast<int32_t>(std::ranges::find(kForms, form) - kForms.begin());

  Function& function = entries_.emplace_back(Function{{}, body});
  add_parameters(function, list, takes);
  function.info = {kept(group),
                   kept(name),
                   kept(join("(", list, ")")),
                   doc,
                   function.parameters.data(),
                   static_cast<int32_t>(takes.size()),
                   gives,
                   gives == NDB_GIVES_RECORD ? kept(form) : "",
                   -1};
  return function;
}

void Table::add_parameters(Function& function, std::string_view list,
                           std::span<const Takes> takes) {
  int32_t passed = list.find('/') == list.npos ? NDB_BY_POSITION_OR_NAME : NDB_BY_POSITION;
  std::string_view rest = list;
  while (!rest.empty()) {
    std::string_view word = take_until(rest, ',');
    if (word.starts_with(' ')) word.remove_prefix(1);
    if (word == "/" || word == "*") {
      passed = word == "/" ? NDB_BY_POSITION_OR_NAME : NDB_BY_NAME;
      continue;
    }
    const size_t at = function.parameters.size();
    require(at < takes.size(), "(", list, ") has more parameters than its function");
    const bool variadic = word.starts_with('*');
    const char* name = kept(take_until(word, '=').substr(variadic ? 1 : 0));
    const char* default_text = word.empty() ? nullptr : kept(word);
    function.parameters.push_back({name, takes[at].kind, variadic ? NDB_VARIADIC : passed,
                                   takes[at].none || word == "None", default_text});
    function.defaults.push_back(word.empty() ? value_of_kind(NDB_VALUE_DEFAULT)
                                             : parse_default(default_text));
    if (takes[at].kind == NDB_TAKES_TARGET) function.target = static_cast<int>(at);
    if (variadic) passed = NDB_BY_NAME;
  }
  require(function.parameters.size() == takes.size(), "(", list, ") lacks a parameter");
}

std::span<const Function> function_table() {
  // Never destroyed: other threads may still call functions while the process exits.
  static const Table* const table = gather_functions();
  return table->entries();
}

const Function& function_named(std::string_view name) {
  std::string_view own = name;
  const std::string_view group = own.find('.') == own.npos ? "" : take_until(own, '.');
  for (const Function& function : function_table()) {
    if (own == function.info.name && group == function.info.group) return function;
  }
  fail(NDB_INVALID_VALUE, "there is no function named ", quoted(name));
}

}  // namespace ndb::functions
