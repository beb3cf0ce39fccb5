// DLPack's capsules. _interop/dlpack.py decides on devices, streams and copies.
#include "dlpack.h"

#include <algorithm>
#include <cstdlib>

#include "interop.h"

namespace binding {
namespace {

constexpr uint8_t kTypeCodes[kDTypeCount]{DLPACK_BOOL,   DLPACK_INT,   DLPACK_INT,   DLPACK_INT,
                                          DLPACK_INT,    DLPACK_UINT,  DLPACK_UINT,  DLPACK_UINT,
                                          DLPACK_UINT,   DLPACK_FLOAT, DLPACK_FLOAT, DLPACK_COMPLEX,
                                          DLPACK_COMPLEX};

const char* capsule_name(bool versioned) { return versioned ? "dltensor_versioned" : "dltensor"; }

// A consumer renames the capsule, and from then on calls the deleter itself.
template <class Managed>
void delete_if_unconsumed(PyObject* capsule) {
  const char* name = capsule_name(std::is_same_v<Managed, DLManagedTensorVersioned>);
  if (PyCapsule_IsValid(capsule, name) == 0) return;
  PyObject *type = nullptr, *value = nullptr, *traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);  // a deleter may run Python code
  auto* managed = static_cast<Managed*>(PyCapsule_GetPointer(capsule, name));
  if (managed->deleter != nullptr) managed->deleter(managed);
  PyErr_Restore(type, value, traceback);
}

// It owns `managed` only if this succeeds.
PyObject* new_capsule(void* managed, bool versioned) {
  return PyCapsule_New(managed, capsule_name(versioned),
                       versioned ? delete_if_unconsumed<DLManagedTensorVersioned>
                                 : delete_if_unconsumed<DLManagedTensor>);
}

// ---- Export ----

// One allocation. It holds no Python object, so any thread may free it at any time.
struct Export {
  union {
    DLManagedTensor legacy;
    DLManagedTensorVersioned versioned;
  };
  ndb_array* array;
  int64_t shape[NDB_MAX_RANK];
  int64_t strides[NDB_MAX_RANK];
};

void free_export(Export* exported) {
  ndb_array_release(exported->array);
  std::free(exported);
}

template <class Managed>
void delete_export(Managed* managed) {
  free_export(static_cast<Export*>(managed->manager_ctx));
}

PyObject* export_array(ndb_array* array, bool versioned, bool is_copied, bool writable) {
  ndb_array_info info;
  if (ndb_array_describe(array, &info) != NDB_OK) return raise_failure();
  auto* exported = static_cast<Export*>(std::malloc(sizeof(Export)));
  if (exported == nullptr) return PyErr_NoMemory();
  const ndb_view& view = info.view;
  DLTensor tensor{view.data,
                  info.device == NDB_CPU ? DLDevice{DLPACK_CPU, 0}
                                         : DLDevice{DLPACK_CUDA, info.device - NDB_CUDA},
                  view.rank,
                  {kTypeCodes[view.dtype], static_cast<uint8_t>(8 * kItemSizes[view.dtype]), 1},
                  exported->shape,
                  exported->strides,
                  0};
  for (int axis = 0; axis < view.rank; ++axis) {
    tensor.shape[axis] = view.shape[axis];
    tensor.strides[axis] = view.strides[axis];
    if (view.shape[axis] == 0) tensor.data = nullptr;
  }
  if (versioned) {
    const uint64_t flags = (writable ? 0 : DLPACK_READ_ONLY) | (is_copied ? DLPACK_IS_COPIED : 0);
    exported->versioned = {{1, 0}, exported, delete_export, flags, tensor};
  } else {
    exported->legacy = {tensor, exported, delete_export};
  }
  exported->array = ndb_array_expose(array, true);
  PyObject* capsule =
      exported->array != nullptr ? new_capsule(exported, versioned) : raise_failure();
  if (capsule == nullptr) free_export(exported);
  return capsule;
}

// export_capsule(array, versioned, is_copied, writable)
PyObject* export_capsule(PyObject* /*module*/, PyObject* arguments) {
  PyObject* array = nullptr;
  int versioned = 0, is_copied = 0, writable = 0;
  if (PyArg_ParseTuple(arguments, "O!ppp", array_type, &array, &versioned, &is_copied, &writable) ==
      0)
    return nullptr;
  return export_array(as_array(array).handle, versioned != 0, is_copied != 0, writable != 0);
}

// Whether any consumer can be trusted with its memory.
bool is_plain(PyObject* array) {
  ndb_array_info info;
  return is_concrete(array) && ndb_array_describe(as_array(array).handle, &info) == NDB_OK &&
         info.device == NDB_CPU && info.view.writable &&
         std::all_of(info.view.strides, info.view.strides + info.view.rank,
                     [](int64_t stride) { return stride >= 0; });
}

// -1 if it is not given in the usual way.
long major_version(PyObject* version) {
  if (version == Py_None) return 0;
  if (!PyTuple_CheckExact(version) || PyTuple_Size(version) == 0) return -1;
  PyObject* major = PyTuple_GetItem(version, 0);
  int overflow = 0;
  return PyLong_CheckExact(major) ? PyLong_AsLongAndOverflow(major, &overflow) : -1;
}

PyObject* to_dlpack(PyObject* self, PyObject* const* arguments, Py_ssize_t count,
                    PyObject* keywords) {
  static Signature signature{"__dlpack__", 0, 0, {"stream", "max_version", "dl_device", "copy"}};
  PyObject* given[Signature::kMost]{Py_None, Py_None, Py_None, Py_None};
  if (!signature.bind(arguments, count, keywords, given)) return nullptr;
  const auto [stream, version, device, copy] = given;
  const long major = major_version(version);
  if (stream == Py_None && major >= 0 && device == Py_None &&
      (copy == Py_None || copy == Py_False) && is_plain(self))
    return export_array(as_array(self).handle, major >= 1, false, true);
  return slow_path("dlpack_export", {self, stream, version, device, copy});
}

// ---- Import ----

// Marks a producer's capsule as used, and gives a private one that owns its tensor instead.
PyObject* consume(PyObject* capsule, const DLTensor*& tensor, uint64_t& flags) {
  const bool versioned = PyCapsule_IsValid(capsule, capsule_name(true)) != 0;
  if (!versioned && PyCapsule_IsValid(capsule, capsule_name(false)) == 0) {
    return PyErr_Format(PyExc_BufferError,
                        "__dlpack__ must return an unused DLPack capsule, but gave %R", capsule);
  }
  void* managed = PyCapsule_GetPointer(capsule, capsule_name(versioned));
  Ref owner(new_capsule(managed, versioned));
  if (!owner) return nullptr;
  PyCapsule_SetName(capsule, versioned ? "used_dltensor_versioned" : "used_dltensor");
  if (!versioned) {
    tensor = &static_cast<DLManagedTensor*>(managed)->dl_tensor;
    flags = DLPACK_READ_ONLY;  // nothing says whether this memory may be written
    return owner.release();
  }
  const auto& newer = *static_cast<DLManagedTensorVersioned*>(managed);
  if (newer.version.major != 1)
    return PyErr_Format(PyExc_BufferError, "DLPack version %u is not supported",
                        newer.version.major);
  tensor = &newer.dl_tensor;
  flags = newer.flags;
  return owner.release();
}

// -1 for a failure.
ndb_device device_of(const DLDevice& device) {
  if (device.device_type == DLPACK_CPU) return NDB_CPU;
  const Ref code(
      slow_path("dlpack_device", {Ref(Py_BuildValue("ii", device.device_type, device.device_id))}));
  return code ? static_cast<ndb_device>(PyLong_AsLong(code)) : -1;
}

ndb_dtype dtype_of(const DLDataType& type) {
  for (ndb_dtype dtype = 0; dtype < kDTypeCount; ++dtype) {
    if (type.code == kTypeCodes[dtype] && type.bits == 8 * kItemSizes[dtype] && type.lanes == 1)
      return dtype;
  }
  return NDB_NO_DTYPE;
}

// The number of elements, or -1 for a failure.
int64_t checked_size(const DLTensor& tensor) {
  if (tensor.ndim < 0 || tensor.ndim > NDB_MAX_RANK) {
    PyErr_Format(PyExc_BufferError, "an array has at most %d axes; this one claims %d",
                 NDB_MAX_RANK, tensor.ndim);
    return -1;
  }
  if (tensor.ndim > 0 && tensor.shape == nullptr) {
    PyErr_SetString(PyExc_BufferError, "the DLPack tensor has no shape");
    return -1;
  }
  int64_t size = 1;
  bool is_empty = false;
  for (int axis = 0; axis < tensor.ndim; ++axis) {
    const int64_t length = tensor.shape[axis];
    is_empty = is_empty || length == 0;
    if (length >= 0 && !__builtin_mul_overflow(size, std::max<int64_t>(length, 1), &size)) continue;
    const Ref shape(tuple_of(tensor.shape, tensor.ndim));
    if (shape)
      PyErr_Format(PyExc_BufferError, "the DLPack tensor claims the shape %R",
                   static_cast<PyObject*>(shape));
    return -1;
  }
  if (is_empty || tensor.data != nullptr) return is_empty ? 0 : size;
  PyErr_SetString(PyExc_BufferError, "the DLPack tensor has elements but no memory");
  return -1;
}

// The elements as bytes, which need no alignment. Axes of length 1 make room for the new one.
ndb_array* borrow_bytes(ndb_device device, const ndb_view& view, int64_t size, PyObject* owner) {
  int64_t shape[NDB_MAX_RANK + 1], strides[NDB_MAX_RANK + 1];
  int rank = 0;
  for (int axis = 0; axis < view.rank; ++axis) {
    if (view.shape[axis] == 1) continue;
    shape[rank] = view.shape[axis];
    if (view.strides != nullptr && __builtin_mul_overflow(view.strides[axis], size, &strides[rank]))
      strides[rank] = INT64_MAX;  // which the engine refuses
    ++rank;
  }
  shape[rank] = size;
  strides[rank] = 1;
  return borrow(
      device,
      {view.data, NDB_UINT8, rank + 1, shape, view.strides != nullptr ? strides : nullptr, false},
      owner);
}

// It gives (array, whether the memory is ours alone, None), or for elements that cannot be shared,
// (their bytes, False, (type code, bits, shape)).
PyObject* import_capsule(PyObject* /*module*/, PyObject* capsule) {
  const DLTensor* tensor = nullptr;
  uint64_t flags = 0;
  const Ref owner(consume(capsule, tensor, flags));
  const ndb_device device = owner ? device_of(tensor->device) : -1;
  if (device < 0) return nullptr;
  const auto [code, bits, lanes] = tensor->dtype;
  const ndb_dtype dtype = dtype_of(tensor->dtype);
  const bool is_half = (code == DLPACK_FLOAT || code == DLPACK_BFLOAT) && bits == 16 && lanes == 1;
  if (dtype == NDB_NO_DTYPE && !is_half)
    return slow_path("refuse_dlpack_type", {Ref(Py_BuildValue("iii", code, bits, lanes))});
  const int64_t size = checked_size(*tensor);
  if (size < 0) return nullptr;

  const uintptr_t address = reinterpret_cast<uintptr_t>(tensor->data) + tensor->byte_offset;
  const bool writable = (flags & DLPACK_READ_ONLY) == 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the offset is not to be trusted
  const ndb_view view{reinterpret_cast<void*>(address),
                      dtype,
                      tensor->ndim,
                      tensor->shape,
                      tensor->strides,
                      writable};
  if (size == 0) {
    PyThreadState* paused = PyEval_SaveThread();  // for a GPU's lock
    ndb_array* empty =
        ndb_array_empty(is_half ? NDB_FLOAT32 : dtype, view.shape, view.rank, device);
    PyEval_RestoreThread(paused);
    return Py_BuildValue("NOO", wrap(empty), Py_True, Py_None);
  }
  if (!is_half && address % (bits / (code == DLPACK_COMPLEX ? 16 : 8)) == 0) {
    const bool is_ours = writable && (flags & DLPACK_IS_COPIED) != 0;
    return Py_BuildValue("NOO", wrap(borrow(device, view, owner)), is_ours ? Py_True : Py_False,
                         Py_None);
  }
  const Ref bytes(wrap(borrow_bytes(device, view, bits / 8, owner)));
  if (!bytes) return nullptr;
  return Py_BuildValue("OO(iiN)", static_cast<PyObject*>(bytes), Py_False, code, bits,
                       tuple_of(view.shape, view.rank));
}

PyObject* from_dlpack(PyObject* /*module*/, PyObject* const* arguments, Py_ssize_t count,
                      PyObject* keywords) {
  static Signature signature{"from_dlpack", 1, 1, {"x", "device", "copy"}};
  PyObject* given[Signature::kMost]{nullptr, Py_None, Py_None};
  if (!signature.bind(arguments, count, keywords, given)) return nullptr;
  const auto [x, device, copy, unused] = given;
  // These need no capsule.
  if (is_array(x) || (device == Py_None && shareable_dtype(x) != NDB_NO_DTYPE))
    return convert(x, NDB_NO_DTYPE, device, copy);
  return slow_path("dlpack_import", {x, device, copy});
}

}  // namespace

PyMethodDef dlpack_functions[] = {
    {"export_capsule", export_capsule, METH_VARARGS, nullptr},
    {"import_capsule", import_capsule, METH_O, nullptr},
    {"from_dlpack", as_method(from_dlpack), METH_FASTCALL | METH_KEYWORDS,
     "from_dlpack(x, /, *, device=None, copy=None)\n--\n\n"
     "An array over the memory of `x`, which is any library's array that speaks DLPack.\n\n"
     "Read-only memory stays read-only. 16-bit floats, which widen to float32, and unaligned "
     "memory\nare copied, as is everything with `copy=True`. With `copy=False` a copy is an "
     "error."},
    {}};

PyMethodDef dlpack_methods[] = {
    {"__dlpack__", as_method(to_dlpack), METH_FASTCALL | METH_KEYWORDS,
     "__dlpack__($self, /, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"
     "A DLPack capsule over this array's memory, for another library's `from_dlpack`."},
    {}};

}  // namespace binding
