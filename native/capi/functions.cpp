#include "capi/recorder.h"
#include "functions/table.h"

using namespace ndb;
using namespace ndb::functions;

namespace {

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
