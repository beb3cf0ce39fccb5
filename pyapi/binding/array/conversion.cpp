// From whatever a caller gives to an array.
#include "call.h"
#include "functions.h"
#include "interop.h"

namespace binding {
namespace {

// The last array may go on any thread, or after the interpreter has.
void release_owner(void* context) {
  if (Py_IsInitialized() == 0) return;
  const PyGILState_STATE state = PyGILState_Ensure();
  auto* owner = static_cast<PyObject*>(context);
  // Python frees nested tuples without deep recursion, and so a long chain of round trips too.
  PyObject* holder = Py_REFCNT(owner) == 1 ? PyTuple_Pack(1, owner) : nullptr;
  Py_DECREF(owner);
  Py_XDECREF(holder);
  PyGILState_Release(state);
}

PyObject* cast(PyObject* operand, ndb_dtype dtype) {
  static Function& astype = *function_named("", "astype");
  PyObject* arguments[]{operand, environment.dtypes[dtype]};
  return invoke(astype, arguments, 2);
}

PyObject* copy_of(PyObject* array) {
  static Function& copy = *function_named("array", "copy");
  return invoke(copy, &array, 1);
}

PyObject* array_of_complex(PyObject* number) {
  ndb_array* array = ndb_array_empty(NDB_COMPLEX128, nullptr, 0, NDB_CPU);
  const double parts[]{PyComplex_RealAsDouble(number), PyComplex_ImagAsDouble(number)};
  if (array != nullptr) std::memcpy(data_of(array), parts, sizeof parts);
  return wrap(array);
}

// An array of any dtype and device, which `shares` the object's memory if it can. With `copies`
// it need not.
PyObject* any_array(PyObject* object, ndb_dtype wanted, bool copies, bool& shares) {
  shares = is_array(object);
  if (shares) return Py_NewRef(object);
  if (const ndb_dtype dtype = shareable_dtype(object); dtype != NDB_NO_DTYPE) {
    ndb_array* copy = copies ? copy_small_numpy(object, dtype) : nullptr;
    shares = copy == nullptr;
    return wrap(shares ? borrow_numpy(object, dtype) : copy);
  }
  if (PyComplex_CheckExact(object)) return array_of_complex(object);
  if (ndb_array* numbers = array_of_numbers(object, wanted)) return wrap(numbers);
  ndb_value number;
  if (wanted == NDB_NO_DTYPE && read_typed_number(object, number))
    return cast(object, number.dtype);
  const Ref found(slow_path(
      "from_unusual", {object, wanted == NDB_NO_DTYPE ? Py_None : environment.dtypes[wanted]}));
  if (!found) return nullptr;
  shares = PyTuple_GetItem(found, 1) == Py_True;
  return Py_NewRef(PyTuple_GetItem(found, 0));
}

template <bool kCopies>
PyObject* as_array_function(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count,
                            PyObject* keywords) {
  if (!kCopies && count == 1 && keywords == nullptr && is_array(arguments[0]))
    return Py_NewRef(arguments[0]);
  static Signature signature{
      kCopies ? "array" : "asarray", 1, 2, {"obj", "dtype", "device", "copy"}};
  PyObject* given[Signature::kMost]{nullptr, Py_None, Py_None, kCopies ? Py_True : Py_None};
  if (!signature.bind(arguments, count, keywords, given)) return nullptr;
  ndb_value dtype;
  dtype.integer = NDB_NO_DTYPE;
  if (given[1] != Py_None && !Call().read(NDB_TAKES_DTYPE, given[1], dtype)) return nullptr;
  return convert(given[0], static_cast<ndb_dtype>(dtype.integer), given[2], given[3]);
}

PyMethodDef conversion_functions[] = {
    {"asarray", as_method(as_array_function<false>), METH_FASTCALL | METH_KEYWORDS,
     "asarray(obj, /, dtype=None, *, device=None, copy=None)\n--\n\n"
     "An array of `obj`: an array, a buffer, a number or nested lists.\n\n"
     "Memory is shared where it can be, unless `copy` is true. With `copy=False` it must be."},
    {"array", as_method(as_array_function<true>), METH_FASTCALL | METH_KEYWORDS,
     "array(obj, /, dtype=None, *, device=None, copy=True)\n--\n\n"
     "`asarray`, but it copies by default."},
    {}};

bool add_methods(PyMethodDef* methods) {
  for (; methods->ml_name != nullptr; ++methods) {
    const Ref method(PyDescr_NewMethod(array_type, methods));
    auto* type = reinterpret_cast<PyObject*>(array_type);
    if (!method || PyObject_SetAttrString(type, methods->ml_name, method) < 0) return false;
  }
  return true;
}

}  // namespace

ndb_array* borrow(ndb_device device, const ndb_view& view, PyObject* owner) {
  Py_INCREF(owner);
  if (device == NDB_CPU) return ndb_array_borrow(&view, release_owner, owner);
  // The holder of a GPU's lock may be waiting for Python's.
  PyThreadState* paused = PyEval_SaveThread();
  ndb_array* array = ndb_array_borrow_on(device, NDB_LEGACY_STREAM, &view, release_owner, owner);
  PyEval_RestoreThread(paused);
  return array;
}

PyObject* convert(PyObject* object, ndb_dtype dtype, PyObject* device, PyObject* copy) {
  const int copies = copy == Py_None ? 0 : PyObject_IsTrue(copy);
  if (copies < 0) return nullptr;
  bool shares = false;
  PyObject* array = any_array(object, dtype, copies != 0 && dtype == NDB_NO_DTYPE, shares);
  const auto replace = [&](PyObject* other) {
    shares = shares && other == array;
    Py_DECREF(std::exchange(array, other));
  };
  if (array != nullptr && device != Py_None) replace(slow_path("moved", {array, device}));
  if (array != nullptr && dtype != NDB_NO_DTYPE && dtype != as_array(array).dtype)
    replace(cast(array, dtype));
  if (array != nullptr && copy == Py_False && !shares) {
    replace(PyErr_Format(
        PyExc_ValueError,
        "copy=False, but this value cannot have that dtype and device without a copy"));
  }
  if (array != nullptr && copies != 0 && shares) replace(copy_of(array));
  if (array != nullptr && array != object) as_array(array).target = Target::always;
  return array;
}

bool Call::read_foreign(PyObject* object, ndb_value& value) {
  if (PyLong_CheckExact(object)) return false;  // it was too large, and has set the error
  const ndb_dtype dtype = shareable_dtype(object);
  if (dtype != NDB_NO_DTYPE) {
    PyObject* array = keep(wrap(borrow_numpy(object, dtype)));
    return array != nullptr && read_simple(array, value);
  }
  if (PyComplex_CheckExact(object)) {
    PyObject* array = keep(array_of_complex(object));
    if (array == nullptr || !read_simple(array, value)) return false;
    value.flags = NDB_IS_PLAIN_NUMBER;
    return true;
  }
  if (!PyList_CheckExact(object) && !PyTuple_CheckExact(object))
    return read_typed_number(object, value);
  ndb_array* numbers = array_of_numbers(object, NDB_NO_DTYPE);
  PyObject* array = numbers != nullptr ? keep(wrap(numbers)) : nullptr;
  if (array == nullptr || !read_simple(array, value)) return false;
  value.flags |= NDB_IS_LITERAL;
  return true;
}

bool add_interop(PyObject* module) {
  return add_numpy(module) && add_counter(module) && add_methods(assignment_methods) &&
         PyModule_AddFunctions(module, conversion_functions) == 0 &&
         PyModule_AddFunctions(module, number_functions) == 0 &&
         PyModule_AddFunctions(module, dlpack_functions) == 0 && add_methods(numpy_methods) &&
         add_methods(number_methods) && add_methods(dlpack_methods);
}

}  // namespace binding
