#include "capi/guard.h"
#include "files/encoding.h"
#include "files/npy.h"
#include "ops/eager.h"
#include "ops/snapshot.h"

using namespace ndb;

namespace {

View checked_view(const ndb_view& given) {
  View view{static_cast<std::byte*>(given.data),
            dtype_numbered(given.dtype),
            Dims(span_of(given.shape, given.rank)),
            {}};
  check_shape(view.shape);
  const bool strided = given.strides != nullptr && view.count() > 0;
  view.strides = strided ? Dims(span_of(given.strides, given.rank)) : row_major_strides(view.shape);
  for (int axis = 0; strided && axis < view.rank(); ++axis) {
    // Producers leave anything in the stride of an axis with one position.
    if (view.shape[axis] == 1) view.strides[axis] = 1;
    const int64_t farthest = (int64_t{1} << 56) / view.shape[axis];
    require(view.strides[axis] >= -farthest && view.strides[axis] <= farthest, "strides ",
            view.strides, " reach too far");
  }
  require(view.data != nullptr || view.count() == 0, "the data pointer is null");
  require(reinterpret_cast<uintptr_t>(view.data) % size_of(real_dtype(view.dtype)) == 0,
          "the memory is not aligned for ", view.dtype);
  return view;
}

ndb_array_info info_of(const ndb_array& handle) {
  const Array& held = handle.array;
  return {{held.data, index_of(held.dtype), held.rank(), held.shape.begin(), held.strides.begin(),
           held.writable},
          static_cast<ndb_device>(held.device),
          static_cast<uint8_t>(
              std::min<int64_t>(held.buffer.use_count() + handle.references - 2, UINT8_MAX)),
          held.buffer->borrowed() ? 0 : held.buffer->epoch()};
}

}  // namespace

ndb_array* ndb_array_empty(ndb_dtype dtype, const int64_t* shape, int64_t rank, ndb_device device) {
  return guarded([&] {
    return ndb_array::of(
        new_array({dtype_numbered(dtype), Dims(span_of(shape, rank))}, device_numbered(device)));
  });
}

ndb_array* ndb_array_borrow(const ndb_view* view, void (*release)(void*), void* owner) {
  return ndb_array_borrow_on(NDB_CPU, NDB_NO_STREAM, view, release, owner);
}

ndb_array* ndb_array_borrow_on(ndb_device device, intptr_t stream, const ndb_view* view,
                               void (*release)(void*), void* owner) {
  const auto let_go = [release, owner] {
    if (release != nullptr) release(owner);
  };
  bool owned = false;
  ndb_array* handle = guarded([&] {
    auto buffer = std::make_shared<Buffer>(let_go);
    owned = true;
    View checked = checked_view(required(view));
    checked.device = device_numbered(device);
    if (checked.device != Device::cpu)
      buffer = gpu_backend(checked.device).borrow(checked, buffer, stream);
    // Writing elements that share memory would make the result depend on the threads.
    return new ndb_array(
        {checked, std::move(buffer), view->writable && !may_overlap_itself(checked)});
  });
  if (!owned) let_go();
  return handle;
}

ndb_status ndb_array_track_lender(ndb_array* array, bool (*can_write)(void*), void* owner) {
  return guarded([&] {
    require(can_write != nullptr, "a required pointer is null");
    required(array).array.buffer->track_lender([can_write, owner] { return can_write(owner); });
  });
}

ndb_array* ndb_array_expose(const ndb_array* array, bool for_writing) {
  return guarded([&] {
    const Array& held = values_of(array);
    return new ndb_array(held, for_writing && held.writable);
  });
}

ndb_status ndb_array_lend(const ndb_array* array, intptr_t stream) {
  return guarded([&] {
    const Array& held = required(array).array;
    if (held.device != Device::cpu) gpu_backend(held.device).lend(*held.buffer, stream);
  });
}

ndb_array* ndb_array_to_device(const ndb_array* array, ndb_device device) {
  return guarded(
      [&] { return new ndb_array(on_device(values_of(array), device_numbered(device))); });
}

ndb_array* ndb_array_snapshot(const ndb_array* array) {
  return guarded([&] { return new ndb_array(snapshot(values_of(array))); });
}

ndb_array* ndb_array_freeze(const ndb_array* array) {
  return guarded([&] {
    const Array& values = values_of(array);
    const Buffer& buffer = *values.buffer;
    const bool is_whole = !buffer.borrowed() && values.data == buffer.data() &&
                          values.is_row_major() && values.type().bytes() == buffer.bytes();
    return new ndb_array(is_whole ? freeze(values) : snapshot(values));
  });
}

ndb_status ndb_array_describe(const ndb_array* array, ndb_array_info* info) {
  if (array == nullptr || info == nullptr) return guarded([] { required<int>(nullptr); });
  *info = info_of(*array);  // it cannot fail, and bindings ask it of every result
  return NDB_OK;
}

ndb_status ndb_array_read(const ndb_array* array, ndb_array_info* info) {
  if (!Reads::is_recording()) return ndb_array_describe(array, info);
  return guarded([&] {
    values_of(array);
    required(info) = info_of(*array);
  });
}

void ndb_array_retain(ndb_array* array) { retain(array); }
void ndb_array_release(ndb_array* array) { release(array); }

ndb_array* ndb_array_decode(const char* encoding, const int64_t* shape, int64_t rank,
                            const void* data, int64_t bytes) {
  return guarded([&] {
    return new ndb_array(
        decode_array(text_of(encoding), Dims(span_of(shape, rank)), bytes_of(data, bytes)));
  });
}

ndb_array* ndb_npy_read(const void* data, int64_t bytes) {
  return guarded([&] { return new ndb_array(read_npy(bytes_of(data, bytes))); });
}

ndb_status ndb_npy_describe(const void* data, int64_t bytes, int64_t file_bytes,
                            ndb_npy_info* info) {
  return guarded([&] {
    required(info) = {};
    info->header_bytes = npy_header_bytes(bytes_of(data, bytes), file_bytes);
    if (bytes < info->header_bytes) return;
    const NpyLayout layout = npy_layout(bytes_of(data, bytes), file_bytes);
    layout.encoding.copy(info->encoding, sizeof info->encoding - 1);
    info->fortran_order = layout.fortran_order;
    info->rank = layout.shape.size();
    std::ranges::copy(layout.shape, info->shape);
  });
}

ndb_array* ndb_npy_header(const ndb_array* array) {
  return guarded([&] {
    const std::string header = npy_header(required(array).array.type());
    return new ndb_array(
        decode_array("|u1", {std::ssize(header)}, std::as_bytes(std::span(header))));
  });
}
