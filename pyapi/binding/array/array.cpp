#include "array.h"

#include <structmember.h>

namespace binding {

PyTypeObject* array_type;
int64_t calls_in_progress = 0;

namespace {

// Objects that are kept for reuse, as Python keeps its floats.
constexpr int kMostSpares = 64;
Array* spares[kMostSpares];
int spare_count = 0;

// Python's collector tracks it only while it is traced, since only a symbol can lead back to it.
Array* allocate() {
  Array* array = spare_count > 0 ? spares[--spare_count] : nullptr;
  if (array != nullptr) {
    PyObject_Init(&array->ob_base, array_type);
  } else if (array = PyObject_GC_New(Array, array_type); array == nullptr) {
    return nullptr;
  }
  array->handle = nullptr;
  array->target = Target::never;
  array->is_free = false;
  array->shape = array->pointer = array->symbol = array->weak_references = nullptr;
  array->former = nullptr;
  return array;
}

// A GPU's memory is freed under its lock, whose holder may be waiting for Python's.
void release(ndb_array* handle, ndb_device device) {
  PyThreadState* paused = device == NDB_CPU ? nullptr : PyEval_SaveThread();
  ndb_array_release(handle);
  if (paused != nullptr) PyEval_RestoreThread(paused);
}

void take(Array& array, ndb_array* handle) {
  ndb_array_info info;
  ndb_array_describe(handle, &info);
  array.handle = handle;
  array.is_free = false;
  array.lengths = info.view.shape;
  array.rank = info.view.rank;
  array.dtype = static_cast<int8_t>(info.view.dtype);
  array.device = static_cast<int8_t>(info.device);
}

// Lets go of what an array held, once it no longer does: that may run any Python code.
void discard(const Array& old) {
  if (old.handle != nullptr) release(old.handle, old.device);
  Py_XDECREF(old.shape);
  Py_XDECREF(old.pointer);
  Py_XDECREF(old.symbol);
}

// It comes before a handle is replaced, which another thread or an argument's `__index__` can do.
bool keep_for_calls(Array& array) {
  if (calls_in_progress == 0 || array.handle == nullptr) return true;
  ndb_array_retain(array.handle);
  auto* keeper = reinterpret_cast<Array*>(wrap(array.handle));
  if (keeper == nullptr) return false;
  keeper->former = std::exchange(array.former, keeper);
  return true;
}

void destroy(PyObject* self) {
  if (as_array(self).handle == nullptr) PyObject_GC_UnTrack(self);
  if (as_array(self).weak_references != nullptr) PyObject_ClearWeakRefs(self);
  discard(as_array(self));
  for (Array* former = as_array(self).former; former != nullptr;)
    Py_DECREF(&std::exchange(former, std::exchange(former->former, nullptr))->ob_base);
  if (spare_count < kMostSpares) {
    spares[spare_count++] = &as_array(self);
  } else {
    PyObject_GC_Del(self);
  }
  Py_DECREF(reinterpret_cast<PyObject*>(array_type));
}

// The symbol breaks a cycle, so an array is whole for as long as it lives.
int traverse(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(as_array(self).symbol);
  return 0;
}

PyObject* refuse_new(PyTypeObject* /*type*/, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyErr_SetString(PyExc_TypeError,
                  "make an NDArray with ndbridge.asarray, zeros, full or the like");
  return nullptr;
}

PyObject* get_shape(PyObject* self, void* /*unused*/) {
  Array& array = as_array(self);
  if (array.is_free) return PyObject_CallMethod(array.symbol, "shape", nullptr);
  if (array.shape == nullptr) array.shape = tuple_of(array.lengths, array.rank);
  return Py_XNewRef(array.shape);
}

int64_t size_of(const Array& array) {
  int64_t size = 1;
  for (int axis = 0; axis < array.rank; ++axis) size *= length_of(array, axis);
  return size;
}

PyObject* get_dtype(PyObject* self, void* /*unused*/) {
  return Py_NewRef(environment.dtypes[as_array(self).dtype]);
}

PyObject* get_ndim(PyObject* self, void* /*unused*/) {
  return PyLong_FromLong(as_array(self).rank);
}

PyObject* get_size(PyObject* self, void* /*unused*/) {
  if (as_array(self).is_free) return PyObject_CallMethod(as_array(self).symbol, "size", nullptr);
  return PyLong_FromLongLong(size_of(as_array(self)));
}

PyObject* get_nbytes(PyObject* self, void* /*unused*/) {
  const Ref size(get_size(self, nullptr));
  const Ref each(size ? PyLong_FromLong(kItemSizes[as_array(self).dtype]) : nullptr);
  return each ? PyNumber_Multiply(size, each) : nullptr;
}

PyObject* get_device(PyObject* self, void* /*unused*/) {
  return Py_XNewRef(PyTuple_GetItem(environment.device_names, as_array(self).device));
}

PyObject* get_is_traced(PyObject* self, void* /*unused*/) {
  return PyBool_FromLong(as_array(self).handle == nullptr ? 1 : 0);
}

PyObject* get_handle(PyObject* self, void* /*unused*/) {
  Array& array = as_array(self);
  if (array.pointer == nullptr) {
    array.pointer = PyObject_CallFunction(environment.cast, "ON", environment.handle_type,
                                          PyLong_FromVoidPtr(array.handle));
  }
  return Py_XNewRef(array.pointer);
}

PyObject* scalar_method(PyObject* self, PyObject* /*unused*/) {
  const int answer = is_scalar(self);
  return answer < 0 ? nullptr : PyBool_FromLong(answer);
}

PyObject* as_target(PyObject* self, PyObject* /*unused*/) {
  as_array(self).target = Target::always;
  return Py_NewRef(self);
}

PyObject* become(PyObject* self, PyObject* other) {
  if (!is_concrete(other)) return PyErr_Format(PyExc_TypeError, "expected a concrete array");
  Array& array = as_array(self);
  if (!keep_for_calls(array)) return nullptr;
  const Array old = array;
  PyObject_GC_UnTrack(self);
  ndb_array_retain(as_array(other).handle);
  take(array, as_array(other).handle);
  array.shape = array.pointer = array.symbol = nullptr;
  discard(old);
  return Py_NewRef(Py_None);
}

// bind(array or None, symbol, dtype's number, shape, device's number, is_free)
PyObject* bind(PyObject* /*module*/, PyObject* arguments) {
  PyObject *given = nullptr, *symbol = nullptr, *shape = nullptr;
  int8_t dtype = 0, device = 0;
  int is_free = 0;
  if (PyArg_ParseTuple(arguments, "OObO!bp", &given, &symbol, &dtype, &PyTuple_Type, &shape,
                       &device, &is_free) == 0)
    return nullptr;
  if (is_array(given) && !keep_for_calls(as_array(given))) return nullptr;
  auto* self = is_array(given) ? Py_NewRef(given) : reinterpret_cast<PyObject*>(allocate());
  if (self == nullptr) return nullptr;
  Array& array = as_array(self);
  const Array old = array;
  array = {old.ob_base,
           nullptr,
           nullptr,
           static_cast<int32_t>(PyTuple_Size(shape)),
           dtype,
           device,
           old.target,
           is_free != 0,
           Py_NewRef(shape),
           nullptr,
           Py_NewRef(symbol),
           old.weak_references,
           old.former};
  if (old.symbol == nullptr) PyObject_GC_Track(self);
  discard(old);
  return self;
}

// No Python code runs in here, so a Ctrl-C cannot come between a handle and its owner.
PyObject* wrap_pointer(PyObject* /*module*/, PyObject* pointer) {
  const Ref cast(
      PyObject_CallFunctionObjArgs(environment.cast, environment.address_type, pointer, nullptr));
  const Ref address(cast ? PyNumber_Long(cast) : nullptr);
  return address ? wrap(static_cast<ndb_array*>(PyLong_AsVoidPtr(address))) : nullptr;
}

PyObject* result_of(PyObject* module, PyObject* call) {
  PyObject* function = PyTuple_GetItem(call, 0);
  const Ref arguments(function ? PyTuple_GetSlice(call, 1, PY_SSIZE_T_MAX) : nullptr);
  const Ref pointer(arguments ? PyObject_CallObject(function, arguments) : nullptr);
  return pointer ? wrap_pointer(module, pointer) : nullptr;
}

PyGetSetDef properties[] = {
    {"dtype", get_dtype, nullptr, "The type of the elements.", nullptr},
    {"shape", get_shape, nullptr, "The length of each axis.", nullptr},
    {"ndim", get_ndim, nullptr, "The number of axes.", nullptr},
    {"size", get_size, nullptr, "The number of elements.", nullptr},
    {"nbytes", get_nbytes, nullptr, "The size of the elements in bytes.", nullptr},
    {"device", get_device, nullptr,
     R"(Where the elements are: "cpu", "cuda", or "cuda:1" and so on for further GPUs.)", nullptr},
    {"T", get_transposed, nullptr, "A view with the axes reversed.", nullptr},
    {"mT", get_matrices_transposed, nullptr, "A view with the last two axes swapped.", nullptr},
    {"_is_traced", get_is_traced, nullptr, nullptr, nullptr},
    {"_handle", get_handle, nullptr, nullptr, nullptr},
    {}};

PyMethodDef methods[] = {
    {"item", item, METH_NOARGS, "item($self, /)\n--\n\nThe only element, as a Python number."},
    {"tolist", tolist, METH_NOARGS,
     "tolist($self, /)\n--\n\nThe elements as nested lists of Python numbers."},
    {"reshape", reshape, METH_VARARGS,
     "reshape($self, /, *shape)\n--\n\nThe same elements under another shape."},
    {"transpose", transpose, METH_VARARGS,
     "transpose($self, /, *axes)\n--\n\nA view with the axes in this order, or reversed."},
    {"_is_scalar", scalar_method, METH_NOARGS, nullptr},
    {"_as_target", as_target, METH_NOARGS, nullptr},
    {"_become", become, METH_O, nullptr},
    {}};

PyMemberDef members[] = {
    {"_symbol", T_OBJECT_EX, offsetof(Array, symbol), READONLY, nullptr},
    {"__weaklistoffset__", T_PYSSIZET, offsetof(Array, weak_references), READONLY, nullptr},
    {}};

}  // namespace

PyMethodDef handle_functions[] = {{"wrap", wrap_pointer, METH_O, nullptr},
                                  {"result_of", result_of, METH_VARARGS, nullptr},
                                  {"bind", bind, METH_VARARGS, nullptr},
                                  {}};

PyObject* wrap(ndb_array* handle) {
  if (handle == nullptr) return raise_failure();
  Array* array = allocate();
  array != nullptr ? take(*array, handle) : ndb_array_release(handle);
  return reinterpret_cast<PyObject*>(array);
}

int64_t length_of(const Array& array, int axis) {
  return array.handle != nullptr ? array.lengths[axis]
                                 : PyLong_AsLongLong(PyTuple_GetItem(array.shape, axis));
}

// An array without axes is a target if it was made as an array, or is a view of a living one.
int is_scalar(PyObject* self) {
  const Array& array = as_array(self);
  if (array.rank > 0 || array.target != Target::if_shared)
    return array.rank == 0 && array.target == Target::never ? 1 : 0;
  if (array.handle == nullptr) {
    const Ref alone(PyObject_CallMethod(array.symbol, "is_alone", nullptr));
    return alone ? PyObject_IsTrue(alone) : -1;
  }
  ndb_array_info info;
  ndb_array_describe(array.handle, &info);
  return info.shared ? 0 : 1;
}

bool add_array_type(PyObject* module) {
  static char doc[] =
      "An n-dimensional array. It is made by `asarray`, `zeros`, `full` and the like.";
  PyType_Slot slots[64] = {{Py_tp_dealloc, as_slot(destroy)},
                           {Py_tp_traverse, as_slot(traverse)},
                           {Py_tp_new, as_slot(refuse_new)},
                           {Py_tp_getset, properties},
                           {Py_tp_methods, methods},
                           {Py_tp_members, members},
                           {Py_tp_doc, doc}};
  PyType_Slot* end = slots;
  while (end->slot != 0) ++end;
  add_indexing_slots(add_element_slots(add_operator_slots(end)));
  PyType_Spec spec = {"ndbridge.NDArray", sizeof(Array), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
                      slots};
  array_type = reinterpret_cast<PyTypeObject*>(PyType_FromSpec(&spec));
  return array_type != nullptr && PyModule_AddType(module, array_type) == 0;
}

}  // namespace binding
