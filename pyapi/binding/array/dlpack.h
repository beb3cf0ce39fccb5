// The structs of DLPack 1.0, under the specification's names. Shapes and strides count elements.
#pragma once

#include <cstdint>

enum { DLPACK_CPU = 1, DLPACK_CUDA = 2 };
enum { DLPACK_INT, DLPACK_UINT, DLPACK_FLOAT, DLPACK_BFLOAT = 4, DLPACK_COMPLEX, DLPACK_BOOL };
enum { DLPACK_READ_ONLY = 1, DLPACK_IS_COPIED = 2 };

struct DLPackVersion {
  uint32_t major;  // under another, only `version`, `manager_ctx` and `deleter` keep their places
  uint32_t minor;
};

struct DLDevice {
  int32_t device_type;
  int32_t device_id;
};

struct DLDataType {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
};

struct DLTensor {
  void* data;  // null if there are no elements; not always aligned
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t* shape;
  int64_t* strides;  // null for row-major
  uint64_t byte_offset;
};

// The form from before 1.0, which has no flags.
struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(DLManagedTensor* self);  // may be null
};

struct DLManagedTensorVersioned {
  DLPackVersion version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned* self);  // may be null
  uint64_t flags;
  DLTensor dl_tensor;
};
