// Exchange with NumPy, through the little of its ABI that this needs. That is fixed for all of
// NumPy 2, so the build needs none of its headers.
#include <string_view>

#include "call.h"
#include "interop.h"

namespace binding {

PyTypeObject* numpy_type;

namespace {

constexpr unsigned kAbiVersion = 2;
constexpr int kMostAxes = 64;
constexpr unsigned kRowMajor = 0x1, kOwnsData = 0x4, kAligned = 0x100, kWritable = 0x400;
constexpr unsigned kWarnsOnWrite = 1U << 31;

// The first fields of a dtype and of an array.
struct NumPyDType {
  PyObject ob_base;
  PyTypeObject* scalar_type;
  char kind, letter, byte_order, unused;
  int number;
};
struct NumPyArray {
  PyObject ob_base;
  void* data;
  int rank;
  const int64_t* shape;
  const int64_t* byte_strides;
  PyObject* base;
  const NumPyDType* dtype;
  unsigned flags;
};

// Each takes over a reference: to the dtype, and to the base.
PyObject* (*new_array)(PyTypeObject*, PyObject* dtype, int rank, const int64_t* shape,
                       const int64_t* byte_strides, void* data, int flags, PyObject* prototype);
int (*set_base)(PyObject* array, PyObject* base);

PyObject* ufunc_ops;  // a dict: the op's number for each ufunc that stands for an operator

const NumPyArray& fields(PyObject* array) { return *reinterpret_cast<NumPyArray*>(array); }

// Whether NumPy allocated the memory, so that only its arrays lead there.
bool is_numpys(PyObject* array) {
  while (is_numpy(array) && fields(array).base != nullptr) array = fields(array).base;
  return is_numpy(array) && (fields(array).flags & kOwnsData) != 0;
}

// Whether Python can still reach such memory, other than through the engine. It cannot after
// `asarray(np.ones(n).reshape(-1, 2))`: each array in the chain of bases has one reference.
bool can_write(void* owner) {
  const PyGILState_STATE state = PyGILState_Ensure();
  auto* array = static_cast<PyObject*>(owner);
  while (array != nullptr && is_numpy(array) && Py_REFCNT(array) == 1) array = fields(array).base;
  PyGILState_Release(state);
  return array != nullptr;
}

constexpr char kExposure[] = "ndbridge.exposure";

void end_exposure(PyObject* capsule) {
  ndb_array_release(static_cast<ndb_array*>(PyCapsule_GetPointer(capsule, kExposure)));
}

PyObject* numpy_view(PyObject* array, const char* use, bool for_writing) {
  if (!is_concrete(array) || as_array(array).device != NDB_CPU)
    return slow_path("refuse_view", {array, Ref(PyUnicode_FromString(use))});
  ndb_array* exposed = ndb_array_expose(as_array(array).handle, for_writing);
  ndb_array_info info;
  if (exposed == nullptr || ndb_array_describe(exposed, &info) != NDB_OK) return raise_failure();
  Ref base(PyCapsule_New(exposed, kExposure, end_exposure));
  if (!base) {
    ndb_array_release(exposed);
    return nullptr;
  }
  const ndb_view& view = info.view;
  int64_t byte_strides[NDB_MAX_RANK];
  for (int axis = 0; axis < view.rank; ++axis)
    byte_strides[axis] = view.strides[axis] * kItemSizes[view.dtype];
  static int64_t nothing;  // given no memory, NumPy would allocate some
  Ref result(new_array(numpy_type, Py_NewRef(environment.dtypes[view.dtype]), view.rank, view.shape,
                       byte_strides, view.data != nullptr ? view.data : &nothing,
                       view.writable ? kWritable : 0, nullptr));
  return result && set_base(result, base.release()) == 0 ? result.release() : nullptr;
}

// view_of(array, use, for_writing)
PyObject* view_of(PyObject* /*module*/, PyObject* arguments) {
  PyObject* array = nullptr;
  const char* use = nullptr;
  int for_writing = 1;
  if (PyArg_ParseTuple(arguments, "O!s|p", array_type, &array, &use, &for_writing) == 0)
    return nullptr;
  return numpy_view(array, use, for_writing != 0);
}

PyObject* can_share(PyObject* /*module*/, PyObject* array) {
  return PyBool_FromLong(shareable_dtype(array) != NDB_NO_DTYPE ? 1 : 0);
}

PyObject* to_numpy(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                   PyObject* keywords) {
  static Signature signature{"__array__", 0, 2, {"dtype", "copy"}};
  PyObject* given[Signature::kMost]{Py_None, Py_None};
  if (!signature.bind(arguments, count, keywords, given)) return nullptr;
  Ref view(numpy_view(self, "given to NumPy", true));
  const bool as_it_is =
      (given[0] == Py_None || given[0] == environment.dtypes[as_array(self).dtype]) &&
      (given[1] == Py_None || given[1] == Py_False);
  return as_it_is ? view.release() : slow_path("convert_view", {view, given[0], given[1]});
}

bool is_call(PyObject* method) {
  Py_ssize_t size = 0;
  const char* text =
      PyUnicode_CheckExact(method) ? PyUnicode_AsUTF8AndSize(method, &size) : nullptr;
  return text != nullptr && std::string_view(text, static_cast<size_t>(size)) == "__call__";
}

// The arguments are (ufunc, method, *inputs, **options).
PyObject* run_ufunc(PyObject* /*self*/, PyObject* const* arguments, Py_ssize_t count,
                    PyObject* keywords) {
  const bool is_binary = count == 4 && keywords == nullptr && is_call(arguments[1]);
  if (PyObject* op = is_binary ? PyDict_GetItemWithError(ufunc_ops, arguments[0]) : nullptr) {
    const auto number = static_cast<ndb_op>(PyLong_AsLong(op));
    Call call;
    ndb_value operands[2];
    if (call.read_concrete(arguments[2], operands[0]) &&
        call.read_concrete(arguments[3], operands[1])) {
      ndb_array* result = ndb_op_run(number, nullptr, 0, operands, 2, nullptr, call.caller());
      call.resume();
      return wrap(result);
    }
  }
  if (PyErr_Occurred() != nullptr) return nullptr;
  const Py_ssize_t named = keywords != nullptr ? PyTuple_Size(keywords) : 0;
  const Ref values(
      sequence_of<false>(count + named, [&](Py_ssize_t at) { return Py_NewRef(arguments[at]); }));
  return slow_path("ufunc_call", {values, Ref(named > 0 ? Py_NewRef(keywords) : PyTuple_New(0))});
}

PyMethodDef numpy_functions[] = {
    {"view_of", view_of, METH_VARARGS, nullptr}, {"can_share", can_share, METH_O, nullptr}, {}};

}  // namespace

PyMethodDef numpy_methods[] = {
    {"__array__", as_method(to_numpy), METH_FASTCALL | METH_KEYWORDS,
     "__array__($self, /, dtype=None, copy=None)\n--\n\nA NumPy array over the same memory."},
    {"__array_ufunc__", as_method(run_ufunc), METH_FASTCALL | METH_KEYWORDS, nullptr},
    {}};

ndb_dtype shareable_dtype(PyObject* object) {
  // NumPy numbers C's types, and both long and long long have 64 bits.
  constexpr ndb_dtype kByNumber[]{NDB_BOOL,    NDB_INT8,     NDB_UINT8,     NDB_INT16,
                                  NDB_UINT16,  NDB_INT32,    NDB_UINT32,    NDB_INT64,
                                  NDB_UINT64,  NDB_INT64,    NDB_UINT64,    NDB_FLOAT32,
                                  NDB_FLOAT64, NDB_NO_DTYPE, NDB_COMPLEX64, NDB_COMPLEX128};
  static_assert(sizeof(long) == sizeof(int64_t) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  if (!is_numpy(object)) return NDB_NO_DTYPE;
  const NumPyArray& array = fields(object);
  const auto number = static_cast<size_t>(array.dtype->number);
  const bool is_usable = number < sizeof kByNumber / sizeof *kByNumber &&
                         array.dtype->byte_order != '>' && (array.flags & kAligned) != 0;
  const ndb_dtype dtype = is_usable ? kByNumber[number] : NDB_NO_DTYPE;
  // A complex number is aligned only as its parts are, so a stride may be half an element.
  for (int axis = 0; dtype >= NDB_COMPLEX64 && axis < array.rank; ++axis) {
    if (array.shape[axis] > 1 && array.byte_strides[axis] % kItemSizes[dtype] != 0)
      return NDB_NO_DTYPE;
  }
  return dtype;
}

ndb_array* borrow_numpy(PyObject* object, ndb_dtype dtype) {
  const NumPyArray& array = fields(object);
  int64_t strides[kMostAxes];
  ndb_view view{array.data,  dtype,   array.rank,
                array.shape, strides, (array.flags & (kWritable | kWarnsOnWrite)) == kWritable};
  for (int axis = 0; axis < array.rank && axis < kMostAxes; ++axis) {
    strides[axis] = array.byte_strides[axis] >> __builtin_ctzll(kItemSizes[dtype]);
    if (array.shape[axis] == 0) view.data = nullptr;
  }
  ndb_array* borrowed = borrow(NDB_CPU, view, object);
  // If that fails, the engine only goes on believing that NumPy can write.
  if (borrowed != nullptr && is_numpys(object)) ndb_array_track_lender(borrowed, can_write, object);
  return borrowed;
}

ndb_array* copy_small_numpy(PyObject* object, ndb_dtype dtype) {
  constexpr int64_t kMostBytes = 1 << 16;  // beyond that, threads help and Python's lock is let go
  const NumPyArray& array = fields(object);
  int64_t bytes = kItemSizes[dtype];
  for (int axis = 0; axis < array.rank; ++axis) bytes *= array.shape[axis];
  // A trace has to learn of what is read.
  if ((array.flags & kRowMajor) == 0 || bytes == 0 || bytes > kMostBytes ||
      PySet_Size(environment.open_traces) > 0)
    return nullptr;
  ndb_array* copy = ndb_array_empty(dtype, array.shape, array.rank, NDB_CPU);
  if (copy != nullptr) std::memcpy(data_of(copy), array.data, static_cast<size_t>(bytes));
  return copy;
}

bool add_numpy(PyObject* module) {
  const Ref numpy(PyImport_ImportModule("numpy._core._multiarray_umath"));
  const Ref capsule(numpy ? PyObject_GetAttrString(numpy, "_ARRAY_API") : nullptr);
  auto* api = static_cast<void**>(capsule ? PyCapsule_GetPointer(capsule, nullptr) : nullptr);
  if (api == nullptr) return false;
  if (reinterpret_cast<unsigned (*)()>(api[0])() >> 24 != kAbiVersion) {
    PyErr_SetString(PyExc_ImportError, "this build of ndbridge needs NumPy 2");
    return false;
  }
  numpy_type = static_cast<PyTypeObject*>(api[2]);
  new_array = reinterpret_cast<decltype(new_array)>(api[94]);
  set_base = reinterpret_cast<decltype(set_base)>(api[282]);
  ufunc_ops = PyDict_New();
  return PyModule_AddObjectRef(module, "ufunc_ops", ufunc_ops) == 0 &&
         PyModule_AddFunctions(module, numpy_functions) == 0;
}

}  // namespace binding
