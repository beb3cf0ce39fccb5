// Indexing by integers alone, which loops do so often that it has a short way.
#include "capi/guard.h"
#include "core/host_memory.h"
#include "functions/parameters.h"

using namespace ndb;

namespace {

View part_at(const Array& array, const int64_t* positions, int64_t count) {
  if (count > array.rank()) {
    fail(NDB_INDEX_OUT_OF_RANGE, count, " indices are too many for an array with ", array.rank(),
         " axes");
  }
  int axis = 0;
  int64_t offset = 0;
  for (const int64_t position : span_of(positions, count)) {
    offset += position_in(array.shape, axis, position) * array.strides[axis];
    ++axis;
  }
  const Dims shape = array.shape.from(axis);
  return array.laid_out(shape, array.strides.from(axis), shape.contains(0) ? 0 : offset);
}

Array copy_of_element(const Array& array, const View& element) {
  if (array.device != Device::cpu || Reads::is_recording()) {
    const CallerScope none(nullptr);
    return build::copy(array.viewed(element));
  }
  std::shared_ptr<Buffer> buffer = allocate_host(size_of(array.dtype));
  std::byte* data = buffer->data();
  if (is_complex(array.dtype)) {
    std::memcpy(data, element.data, size_of(array.dtype));
  } else {
    with_element_type(array.dtype, [&]<class T>(T) { std::memcpy(data, element.data, sizeof(T)); });
  }
  return {{data, array.dtype, {}, {}}, std::move(buffer)};
}

}  // namespace

ndb_array* ndb_array_at(const ndb_array* array, const int64_t* positions, int64_t count) {
  return caught([&] {
    const Array& whole = required(array).array;
    const View part = part_at(whole, positions, count);
    return ndb_array::of(part.rank() > 0 ? whole.viewed(part) : copy_of_element(whole, part));
  });
}

ndb_status ndb_array_set_at(ndb_array* array, const int64_t* positions, int64_t count,
                            const ndb_value* number) {
  return guarded([&] {
    const Array& whole = required(array).array;
    const View part = part_at(whole, positions, count);
    const Scalar value = functions::scalar_of(required(number));
    if (part.rank() > 0 || whole.device != Device::cpu || is_complex(whole.dtype)) {
      const Value target = whole.viewed(part);
      build::op<"cast">({value}, {{"dtype", whole.dtype}}, &target);
      return;
    }
    require(whole.writable, "the array is read-only");
    value.write(whole.dtype, part.data);
    whole.buffer->count_write();
  });
}
