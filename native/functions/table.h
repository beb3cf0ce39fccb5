// The table of functions. Each binding makes its own from the entries, with their documentation.
#pragma once

#include "functions/parameters.h"

namespace ndb::functions {

constexpr int kMostParameters = 10;

// Turns what a function returns into the ABI's result.
class Result {
 public:
  Result(ndb_value& result, const Array* target) : result_(&result), target_(target) {}
  // For a call from within the engine. A shape or a truth becomes an array.
  explicit Result(Values& values) : values_(&values) {}

  void give(Value&& value) const;
  void give(Values&& values) const;
  void give(const Dims& shape) const;
  void give(bool truth) const;

 private:
  ndb_value* result_ = nullptr;
  const Array* target_ = nullptr;  // if it can have been written to
  Values* values_ = nullptr;
};

struct Function {
  using Body = void(const Function&, Reader&, const ndb_value* const* arguments, const Result&);

  // Takes an argument for each parameter, or for the first few.
  [[gnu::always_inline]] inline void call(std::span<const ndb_value> arguments, Reader& reader,
                                          const Result& result) const;
  [[noreturn]] void rethrow_named(const Error& error) const;

  ndb_function_info info;
  Body* body;
  const Op* op = nullptr;
  int target = -1;  // the parameter that it writes to
  std::vector<ndb_parameter> parameters = {};
  std::vector<ndb_value> defaults = {};
};

void Function::call(std::span<const ndb_value> arguments, Reader& reader,
                    const Result& result) const {
  try {
    const size_t count = parameters.size();
    require(arguments.size() <= count, "takes at most ", count, " arguments");
    std::array<const ndb_value*, kMostParameters> given;
    for (size_t at = 0; at < count; ++at) {
      const bool absent = at >= arguments.size() || arguments[at].kind == NDB_VALUE_DEFAULT;
      given[at] = absent ? &defaults[at] : &arguments[at];
      const ndb_parameter& parameter = parameters[at];
      if (given[at]->kind == NDB_VALUE_DEFAULT ||
          (given[at]->kind == NDB_VALUE_NONE && !parameter.takes_none &&
           parameter.takes != NDB_TAKES_KEY))
        fail(NDB_INVALID_TYPE, "needs a value for `", parameter.name, "`");
    }
    body(*this, reader, given.data(), result);
  } catch (const Error& error) {
    rethrow_named(error);
  }
}

class Table {
 public:
  // The signature is Python's, without types: those of `kBody` say what each parameter takes.
  // It may start with a group, as in "linalg.norm(", and end with "-> " and what the function
  // gives: new, view, same, list, tuple, or a record such as "TopK values indices".
  template <auto kBody>
  void add(std::string_view signature, const char* doc) {
    add<kBody>(signature, doc, kBody);
  }

  // For an elementwise op of one or two operands.
  void add_op(std::string_view name, const char* doc);

  std::span<const Function> entries() const { return entries_; }

 private:
  struct Takes {
    int32_t kind;
    bool none;
  };

  template <auto kBody, class Returned, class... Taken>
  void add(std::string_view signature, const char* doc, Returned (* /*body*/)(Taken...)) {
    static_assert(sizeof...(Taken) <= kMostParameters);
    constexpr int32_t kGives = std::is_same_v<Returned, bool>   ? NDB_GIVES_BOOL
                               : std::is_same_v<Returned, Dims> ? NDB_GIVES_SHAPE
                                                                : NDB_GIVES_VALUE;
    add(signature, doc, kGives,
        {{Parameter<std::remove_cvref_t<Taken>>::kTakes,
          kTakesNone<std::remove_cvref_t<Taken>>}...},
        [](const Function&, Reader& reader, const ndb_value* const* given, const Result& result) {
          [&]<size_t... kAt>(std::index_sequence<kAt...>) {
            result.give(kBody(Parameter<std::remove_cvref_t<Taken>>::read(reader, *given[kAt])...));
          }(std::index_sequence_for<Taken...>{});
        });
  }

  Function& add(std::string_view signature, const char* doc, int32_t gives,
                std::initializer_list<Takes> takes, Function::Body* body);
  void add_parameters(Function& function, std::string_view list, std::span<const Takes> takes);
  const char* kept(std::string_view text) { return texts_.emplace_front(text).c_str(); }

  std::vector<Function> entries_;
  std::forward_list<std::string> texts_;
};

std::span<const Function> function_table();
// With its group, as in "linalg.norm".
const Function& function_named(std::string_view name);

// Each file of this folder adds its own, and so do the entries in script/.
void add_arrangements(Table& table);
void add_batching(Table& table);
void add_blas(Table& table);
void add_calculus(Table& table);
void add_comparison(Table& table);
void add_complex(Table& table);
void add_counting(Table& table);
void add_creation(Table& table);
void add_decompositions(Table& table);
void add_einsum(Table& table);
void add_elementwise(Table& table);
void add_formulas(Table& table);
void add_fourier(Table& table);
void add_gradients(Table& table);
void add_grids(Table& table);
void add_indexing(Table& table);
void add_joining(Table& table);
void add_keys(Table& table);
void add_linalg(Table& table);
void add_loops(Table& table);
void add_matrix_functions(Table& table);
void add_nan_reductions(Table& table);
void add_networks(Table& table);
void add_piecewise(Table& table);
void add_polynomials(Table& table);
void add_products(Table& table);
void add_random(Table& table);
void add_reductions(Table& table);
void add_repetition(Table& table);
void add_resize(Table& table);
void add_scripts(Table& table);
void add_sets(Table& table);
void add_signals(Table& table);
void add_solvers(Table& table);
void add_sorting(Table& table);
void add_special(Table& table);
void add_statistics(Table& table);
void add_surrogates(Table& table);
void add_tensor_products(Table& table);
void add_transposed_conv(Table& table);
void add_views(Table& table);

}  // namespace ndb::functions
