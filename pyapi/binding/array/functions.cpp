#include "functions.h"

#include <algorithm>
#include <array>

#include "call.h"

namespace binding {
namespace {

constexpr int kMostFunctions = 512;
Function functions[kMostFunctions];
int function_count = 0;

// The dtype that a fill will have: that of the dtype argument, or else of the first array.
ndb_dtype fill_dtype(const Function& function, const ndb_value* values, int count) {
  for (int at = 0; at < count; ++at) {
    if (function.info.parameters[at].takes == NDB_TAKES_DTYPE &&
        values[at].kind == NDB_VALUE_SIGNED)
      return static_cast<ndb_dtype>(values[at].integer);
  }
  return values[0].token != nullptr ? as_array(static_cast<PyObject*>(values[0].token)).dtype
                                    : ndb_dtype{NDB_NO_DTYPE};
}

bool check_target(const Function& function, PyObject* target) {
  if (!is_array(target)) {
    PyErr_Format(PyExc_TypeError, "%s: `%s` is updated in place, so it must be an NDArray, got %R",
                 function.info.name, function.info.parameters[function.target].name,
                 Py_TYPE(target));
    return false;
  }
  return PySet_Size(environment.open_traces) == 0 || Ref(slow_path("before_write", {target}));
}

// Puts its name before the message of a plain TypeError, which says only what was wrong.
bool name_the_parameter(const Function& function, int at) {
  if (PyErr_Occurred() != PyExc_TypeError || strcmp(function.info.group, "array") == 0)
    return false;
  PyObject *kind = nullptr, *cause = nullptr, *traceback = nullptr;
  PyErr_Fetch(&kind, &cause, &traceback);
  const Ref owned[]{Ref(kind), Ref(cause), Ref(traceback)};
  PyErr_Format(PyExc_TypeError, "%s: %U: %S", function.info.name, function.names[at],
               cause != nullptr ? cause : Py_None);
  return false;
}

bool read_arguments(Call& call, const Function& function, PyObject* const* arguments, int count,
                    ndb_value* values) {
  for (int at = 0; at < count; ++at) {
    const ndb_parameter& parameter = function.info.parameters[at];
    PyObject* given = arguments[at];
    if (given == nullptr || at == function.fill) {
      start(values[at], NDB_VALUE_DEFAULT);
    } else if (given == Py_None && parameter.takes_none) {
      start(values[at], NDB_VALUE_NONE);
    } else if (at == function.target && !check_target(function, given)) {
      return false;
    } else if (parameter.takes > NDB_TAKES_TARGET || !read_simple(given, values[at])) {
      if (PyErr_Occurred() != nullptr || !call.read(parameter.takes, given, values[at]))
        return name_the_parameter(function, at);
    }
  }
  const int fill = function.fill;
  if (fill < 0 || fill >= count || arguments[fill] == nullptr) return true;
  return read_simple(arguments[fill], values[fill]) ||
         (PyErr_Occurred() == nullptr && call.read(NDB_TAKES_FILL, arguments[fill], values[fill],
                                                   fill_dtype(function, values, count)));
}

// Takes over the handle, if there is one.
PyObject* take_result(const ndb_value& result, Target target) {
  const bool is_new = result.kind == NDB_VALUE_ARRAY && result.token == nullptr;
  PyObject* object = is_new ? wrap(result.array) : object_for(result);
  if (object != nullptr && is_array(object) && as_array(object).target == Target::never)
    as_array(object).target = target;
  return object;
}

PyObject* take_list(Function& function, const ndb_value& list) {
  Ref results(take_items(list, function.info.gives == NDB_GIVES_LIST, Target::if_shared));
  if (!results || function.info.gives != NDB_GIVES_RECORD) return results.release();
  if (function.record == nullptr)
    function.record = slow_path("record_class", {Ref(PyUnicode_FromString(function.info.record))});
  // As `_make` does, but with no Python code.
  const Ref arguments(function.record ? PyTuple_Pack(1, static_cast<PyObject*>(results)) : nullptr);
  const auto make = reinterpret_cast<newfunc>(PyType_GetSlot(&PyTuple_Type, Py_tp_new));
  return arguments ? make(reinterpret_cast<PyTypeObject*>(function.record), arguments, nullptr)
                   : nullptr;
}

// False for a failure.
bool find_target(const Function& function, PyObject* first, Target& target) {
  const int32_t gives = function.info.gives;
  const int is_of_scalar = gives == NDB_GIVES_SAME && is_array(first) ? is_scalar(first) : 0;
  const bool is_target = gives == NDB_GIVES_NEW || (gives == NDB_GIVES_SAME && is_of_scalar == 0);
  target = gives == NDB_GIVES_VIEW ? Target::if_shared : is_target ? Target::always : Target::never;
  return is_of_scalar >= 0;
}

// It gives None once the engine has written to the target.
PyObject* call_engine(Function& function, PyObject* const* arguments, int count) {
  Call call;
  ndb_value values[kMostParameters];
  Target target = Target::never;
  if (!read_arguments(call, function, arguments, count, values) ||
      !find_target(function, arguments[0], target))
    return nullptr;
  ndb_value result;
  const ndb_status status =
      ndb_function_call(function.number, values, count, call.caller(), &result);
  call.resume();
  if (status != NDB_OK) return raise_failure();
  if (result.kind == NDB_VALUE_NONE) return Py_NewRef(Py_None);
  if (result.kind == NDB_VALUE_LIST) return take_list(function, result);
  return take_result(result, target);
}

// Has a trace record the call as one node. It gives NotImplemented if its ops will do, unless they
// have met the `failure` of needing a traced value.
PyObject* record_call(Function& function, PyObject* const* arguments, int count,
                      PyObject* failure) {
  const Ref given(PyDict_New());
  for (int at = 0; given && at < count; ++at) {
    if (arguments[at] != nullptr && PyDict_SetItem(given, function.names[at], arguments[at]) < 0)
      return nullptr;
  }
  Target target = Target::never;
  if (!given || !find_target(function, arguments[0], target)) return nullptr;
  PyObject* result =
      slow_path("record_call", {Ref(PyLong_FromLong(function.number)), given, failure});
  if (result != nullptr && is_array(result) && as_array(result).target == Target::never)
    as_array(result).target = target;
  return result;
}

PyObject* call_in_trace(Function& function, PyObject* const* arguments, int count) {
  if (function.takes_scripts || PySet_Size(environment.script_traces) > 0) {
    if (function.target >= 0 && function.target < count && arguments[function.target] != nullptr &&
        arguments[function.target] != Py_None && !is_array(arguments[function.target]))
      return call_engine(function, arguments, count);  // which refuses it
    Ref recorded(record_call(function, arguments, count, Py_None));
    if (recorded != Py_NotImplemented) return recorded.release();
  }
  PyObject* result = call_engine(function, arguments, count);
  PyObject* needs_values = PyDict_GetItemString(environment.slow_paths, "NeedsValuesError");
  if (result != nullptr || PyErr_ExceptionMatches(needs_values) == 0) return result;
  PyObject *kind = nullptr, *failure = nullptr, *traceback = nullptr;
  PyErr_Fetch(&kind, &failure, &traceback);
  PyErr_NormalizeException(&kind, &failure, &traceback);
  const Ref owned[]{Ref(kind), Ref(failure), Ref(traceback)};
  return record_call(function, arguments, count, failure);
}

int parameter_named(const Function& function, PyObject* name) {
  PyObject* const* end = function.names + function.info.parameter_count;
  PyObject* const* found = std::find(function.names, end, name);
  if (found == end) {
    found = std::find_if(function.names, end,
                         [&](PyObject* each) { return PyUnicode_Compare(each, name) == 0; });
  }
  const auto at = static_cast<int>(found - function.names);
  const int32_t passed = found == end ? NDB_BY_POSITION : function.info.parameters[at].passed;
  return passed == NDB_BY_POSITION || passed == NDB_VARIADIC ? -1 : at;
}

// As a method, `self` is the first argument.
PyObject* call(Function& function, PyObject* self, PyObject* const* arguments, Py_ssize_t count,
               PyObject* keywords) {
  const char* name = function.info.name;
  PyObject* given[kMostParameters] = {self};
  int filled = self != nullptr ? 1 : 0;
  Py_ssize_t next = 0;
  while (filled < function.positional && next < count) given[filled++] = arguments[next++];
  const auto spare = [&](Py_ssize_t at) { return Py_NewRef(arguments[next + at]); };
  const Ref rest(function.variadic >= 0 ? sequence_of<false>(count - next, spare) : nullptr);
  if (function.variadic >= 0) {
    if (!rest) return nullptr;
    given[function.variadic] = rest;
    filled = function.variadic + 1;
  } else if (next < count) {
    return PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, got %zd",
                        name, function.positional, filled + count - next);
  }
  for (Py_ssize_t at = 0, end = keywords != nullptr ? PyTuple_Size(keywords) : 0; at < end; ++at) {
    PyObject* keyword = PyTuple_GetItem(keywords, at);
    const int position = parameter_named(function, keyword);
    if (position < 0 || given[position] != nullptr) {
      return PyErr_Format(PyExc_TypeError, "%s() got %s argument %R", name,
                          position < 0 ? "an unexpected keyword" : "multiple values for", keyword);
    }
    given[position] = arguments[count + at];
    filled = std::max(filled, position + 1);
  }
  for (int at = 0; at < function.info.parameter_count; ++at) {
    if (given[at] == nullptr && function.info.parameters[at].default_text == nullptr)
      return PyErr_Format(PyExc_TypeError, "%s() is missing its argument %R", name,
                          function.names[at]);
  }
  return invoke(function, given, filled);
}

// Python passes a C function nothing to tell it from the others, so each has its own entry.
template <int kNumber>
PyObject* entry(PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* keywords) {
  return call(functions[kNumber], self, arguments, count, keywords);
}

constexpr auto kEntries = []<int... kNumbers>(std::integer_sequence<int, kNumbers...>) {
  // Deducing the type would pass Clang's limit on the length of a fold expression.
  return std::array<decltype(&entry<0>), kMostFunctions>{entry<kNumbers>...};
}(std::make_integer_sequence<int, kMostFunctions>{});

// The signature comes first, in the form that `inspect` reads. The text is kept for ever.
const char* doc_for(const ndb_function_info& info, bool is_method) {
  const char* rest = info.signature + (is_method ? strcspn(info.signature, ",)") : 0);
  PyObject* doc =
      PyBytes_FromFormat("%s%s%s\n--\n\n%s", info.name, is_method ? "($self" : "", rest, info.doc);
  return doc != nullptr ? PyBytes_AsString(doc) : nullptr;
}

bool describe(Function& function, ndb_function number) {
  function = {number, {}, 0, -1, -1, -1, false, {}, nullptr, {}, {}};
  if (ndb_function_describe(number, &function.info) != NDB_OK) return false;
  for (int at = 0; at < function.info.parameter_count; ++at) {
    const ndb_parameter& parameter = function.info.parameters[at];
    function.names[at] = PyUnicode_InternFromString(parameter.name);
    if (function.names[at] == nullptr) return false;
    if (parameter.passed <= NDB_BY_POSITION_OR_NAME) ++function.positional;
    if (parameter.passed == NDB_VARIADIC) function.variadic = at;
    if (parameter.takes == NDB_TAKES_TARGET) function.target = at;
    if (parameter.takes == NDB_TAKES_FILL) function.fill = at;
    if (parameter.takes == NDB_TAKES_TEXT && strcmp(function.info.group, "internal") == 0)
      function.takes_scripts = true;
  }
  function.definition = {function.info.name, as_method(kEntries[number]),
                         METH_FASTCALL | METH_KEYWORDS, doc_for(function.info, false)};
  return function.definition.ml_doc != nullptr;
}

// functions_of(group, module): a dict of them, which have that module as their home.
PyObject* functions_of(PyObject* /*module*/, PyObject* arguments) {
  const char* group = nullptr;
  PyObject* home = nullptr;
  if (PyArg_ParseTuple(arguments, "sU", &group, &home) == 0) return nullptr;
  Ref found(PyDict_New());
  for (int number = 0; found && number < function_count; ++number) {
    Function& function = functions[number];
    if (strcmp(function.info.group, group) != 0) continue;
    const Ref object(PyCFunction_NewEx(&function.definition, nullptr, home));
    if (!object || PyDict_SetItemString(found, function.info.name, object) < 0) return nullptr;
  }
  return found.release();
}

PyObject* record_descriptions(PyObject* /*module*/, PyObject* /*unused*/) {
  Ref found(PyList_New(0));
  for (int number = 0; found && number < function_count; ++number) {
    if (functions[number].info.gives != NDB_GIVES_RECORD) continue;
    const Ref text(PyUnicode_FromString(functions[number].info.record));
    if (!text || PyList_Append(found, text) < 0) return nullptr;
  }
  return found.release();
}

// as_method(member): a function of the table as a method of NDArray, and anything else as it is.
PyObject* method_for(PyObject* /*module*/, PyObject* member) {
  const PyCFunction code = PyCFunction_Check(member) ? PyCFunction_GetFunction(member) : nullptr;
  for (int number = 0; number < function_count; ++number) {
    Function& function = functions[number];
    if (function.definition.ml_meth != code) continue;
    function.method = function.definition;
    function.method.ml_doc = doc_for(function.info, true);
    return function.method.ml_doc != nullptr ? PyDescr_NewMethod(array_type, &function.method)
                                             : nullptr;
  }
  return Py_NewRef(member);
}

PyMethodDef module_functions[] = {
    {"functions_of", functions_of, METH_VARARGS, nullptr},
    {"record_descriptions", record_descriptions, METH_NOARGS, nullptr},
    {"as_method", method_for, METH_O, nullptr},
    {}};

}  // namespace

PyObject* take_items(const ndb_value& list, bool as_list, Target target) {
  Py_ssize_t taken = 0;
  const auto take = [&](Py_ssize_t) { return take_result(list.items[taken++], target); };
  PyObject* results =
      as_list ? sequence_of<true>(list.count, take) : sequence_of<false>(list.count, take);
  for (; taken < list.count; ++taken) {
    if (list.items[taken].kind == NDB_VALUE_ARRAY) ndb_array_release(list.items[taken].array);
  }
  ndb_list_free(&list);
  return results;
}

Function* function_named(const char* group, const char* name) {
  Function* found = std::find_if(functions, functions + function_count, [&](const Function& each) {
    return strcmp(each.info.name, name) == 0 && strcmp(each.info.group, group) == 0;
  });
  return found == functions + function_count ? nullptr : found;
}

PyObject* invoke(Function& function, PyObject* const* arguments, int count) {
  Ref result(PySet_Size(environment.open_traces) == 0 ? call_engine(function, arguments, count)
                                                      : call_in_trace(function, arguments, count));
  PyObject* target =
      function.target >= 0 && function.target < count ? arguments[function.target] : nullptr;
  if (!result || target == nullptr || target == Py_None) return result.release();
  // A trace writes only now, when the call's own views of the target are gone.
  return result == Py_None ? Py_NewRef(target) : slow_path("write", {target, result});
}

bool add_functions(PyObject* module) {
  for (; function_count < std::min(ndb_function_count(), kMostFunctions); ++function_count) {
    if (!describe(functions[function_count], function_count)) return false;
  }
  if (function_count == 0 || function_count < ndb_function_count()) {
    PyErr_SetString(PyExc_ImportError, "the engine's table of functions cannot be read");
    return false;
  }
  return PyModule_AddFunctions(module, module_functions) == 0;
}

}  // namespace binding
