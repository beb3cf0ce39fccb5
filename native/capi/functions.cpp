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
  const bool writes = function.target >= 0 && function.target < std::ssize(arguments) &&
                      arguments[function.target].kind == NDB_VALUE_ARRAY;
  const bool records = caller != nullptr && caller->record != nullptr && caller->ask != nullptr;
  CallersRecorder recorder(caller);
  Reader reader(records ? &recorder : nullptr);
  function.call(arguments, reader,
                {result, writes ? &required(arguments[function.target].array).array : nullptr});

  const bool may_be_first = function.info.gives == NDB_GIVES_SAME && result.token == nullptr &&
                            arguments[0].kind == NDB_VALUE_ARRAY && arguments[0].token != nullptr;
  if (may_be_first && result.array->array.buffer == arguments[0].array->array.buffer) {
    release(std::exchange(result.array, nullptr));
    result.token = arguments[0].token;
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
        call(function_numbered(function), span_of(arguments, count), caller, required(result));
      },
      caller);
}

void ndb_list_free(const ndb_value* list) {
  if (list != nullptr && list->kind == NDB_VALUE_LIST) delete[] list->items;
}
