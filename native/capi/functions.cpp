#include "capi/guard.h"
#include "functions/table.h"

using namespace ndb;
using namespace ndb::functions;

namespace {

// The recorder behind an ndb_caller.
class CallersRecorder final : public Recorder {
 public:
  explicit CallersRecorder(const ndb_caller* caller) : caller_(caller) {}

  Value record(const Op& op, const Attributes& attributes,
               std::span<const Argument> operands) override {
    Handles handles;
    return Reader(this).value(recorded(op, attributes, operands, handles));
  }

  Values record_all(const Op& op, const Attributes& attributes,
                    std::span<const Argument> operands) override {
    Handles handles;
    Values results = Reader(this).arrays(recorded(op, attributes, operands, handles));
    std::vector<Operand> seen;
    for (const Argument& operand : operands) seen.push_back(operand.operand());
    require(results.size() == infer_all(op, attributes, seen).size(),
            "the recorder gave the wrong number of results");
    return results;
  }

  Value ask(int32_t request, const Value& value, const std::string& text) override {
    Handles handles;
    const ndb_value given = lent(value, handles);
    return Reader(this).value(answer([&](ndb_value* result) {
      return caller_->ask(caller_->context, request, &given, text.c_str(), result);
    }));
  }

 private:
  using Handles = std::vector<std::unique_ptr<ndb_array, decltype(&ndb_array_release)>>;

  static ndb_value lent(const Argument& operand, Handles& handles) {
    ndb_value value{};
    value.dtype = operand.plain ? NDB_NO_DTYPE : index_of(operand.dtype);
    if (operand.is_number()) return with_number(value, operand.number);
    value.token = operand.value != nullptr ? operand.value->token : nullptr;
    if (operand.traced()) {
      value.kind = NDB_VALUE_TRACED;
      value.flags = operand.value->flags;
      value.dtype = index_of(operand.dtype);
      value.device = static_cast<ndb_device>(operand.array->device);
      value.integers = operand.shape().begin();
      value.count = operand.shape().size();
    } else {
      value.array = handles.emplace_back(new ndb_array(*operand.array), ndb_array_release).get();
    }
    return value;
  }

  static ndb_value with_number(ndb_value value, const Scalar& number) {
    const DType dtype = number.dtype();
    if (is_float(dtype) || !number.fits(dtype)) {
      value.kind = is_float(dtype) ? NDB_VALUE_REAL : NDB_VALUE_HUGE;
      value.real = number.as<double>();
    } else if (dtype == DType::uint64) {
      value.kind = NDB_VALUE_UNSIGNED;
      value.integer = static_cast<int64_t>(number.as<uint64_t>());
    } else {
      value.kind = dtype == DType::boolean ? NDB_VALUE_BOOL : NDB_VALUE_SIGNED;
      value.integer = number.as<int64_t>();
    }
    return value;
  }

  template <class Callback>
  static ndb_value answer(const Callback& callback) {
    ndb_value result{};
    bool succeeded = false;
    call_back([&] { succeeded = callback(&result); });
    if (!succeeded) fail(NDB_RECORDER_FAILED, "the recorder failed");
    return result;
  }

  ndb_value recorded(const Op& op, const Attributes& attributes, std::span<const Argument> operands,
                     Handles& handles) {
    std::vector<ndb_attribute> settings;
    for (const auto& [name, values] : attributes.entries())
      settings.push_back({name.text(), values.begin(), values.size()});
    std::vector<ndb_value> values;
    for (const Argument& operand : operands) values.push_back(lent(operand, handles));
    return answer([&](ndb_value* result) {
      return caller_->record(caller_->context, op.number, settings.data(), std::ssize(settings),
                             values.data(), std::ssize(values), result);
    });
  }

  const ndb_caller* caller_;
};

const Function& function_numbered(ndb_function number) {
  const std::span<const Function> table = function_table();
  require(number >= 0 && number < std::ssize(table), "no function has the number ", number);
  return table[number];
}

void call(const Function& function, std::span<const ndb_value> arguments, const ndb_caller* caller,
          ndb_value& result) {
  const size_t count = function.parameters.size();
  require(arguments.size() <= count, "takes at most ", count, " arguments");
  std::array<const ndb_value*, kMostParameters> given;
  for (size_t at = 0; at < count; ++at) {
    const bool absent = at >= arguments.size() || arguments[at].kind == NDB_VALUE_DEFAULT;
    given[at] = absent ? &function.defaults[at] : &arguments[at];
    const ndb_parameter& parameter = function.parameters[at];
    if (given[at]->kind == NDB_VALUE_DEFAULT ||
        (given[at]->kind == NDB_VALUE_NONE && !parameter.takes_none &&
         parameter.takes != NDB_TAKES_KEY))
      fail(NDB_INVALID_TYPE, "needs a value for `", parameter.name, "`");
  }
  const bool writes = function.target >= 0 && given[function.target]->kind == NDB_VALUE_ARRAY;
  const bool records = caller != nullptr && caller->record != nullptr && caller->ask != nullptr;
  CallersRecorder recorder(caller);
  Reader reader(records ? &recorder : nullptr);
  function.body(function, reader, given.data(),
                {result, writes ? &required(given[function.target]->array).array : nullptr});

  const bool may_be_first = function.info.gives == NDB_GIVES_SAME && result.token == nullptr &&
                            given[0]->kind == NDB_VALUE_ARRAY && given[0]->token != nullptr;
  if (may_be_first && result.array->array.buffer == given[0]->array->array.buffer) {
    release(std::exchange(result.array, nullptr));
    result.token = given[0]->token;
  }
}

}  // namespace

int32_t ndb_function_count() {
  int32_t count = 0;
  guarded([&] { count = static_cast<int32_t>(function_table().size()); });
  return count;
}

ndb_status ndb_function_describe(ndb_function function, ndb_function_info* info) {
  return guarded([&] { required(info) = function_numbered(function).info; });
}

ndb_status ndb_function_call(ndb_function function, const ndb_value* arguments, int64_t count,
                             const ndb_caller* caller, ndb_value* result) {
  return guarded(
      [&] {
        const Function& entry = function_numbered(function);
        try {
          call(entry, span_of(arguments, count), caller, required(result));
        } catch (const Error& error) {
          if (error.status() == NDB_OUT_OF_MEMORY || error.status() == NDB_DEVICE_ERROR) throw;
          const std::string_view group = entry.info.group;
          throw error.named(group == "array" || group == "internal" ? "" : entry.info.name);
        }
      },
      caller);
}

void ndb_list_free(const ndb_value* list) {
  if (list != nullptr && list->kind == NDB_VALUE_LIST) delete[] list->items;
}
