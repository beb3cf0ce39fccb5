#include "capi/guard.h"

#include "core/small_vector.h"
#include "ops/eager.h"

namespace ndb {
namespace {

// A fixed buffer, since recording a failure must not allocate.
struct Failure {
  ndb_status status;
  std::array<char, 1024> message;
};
thread_local Failure last_failure{};

ndb_status record(ndb_status status, std::string_view message) {
  last_failure.message[message.copy(last_failure.message.data(), last_failure.message.size() - 1)] =
      '\0';
  return last_failure.status = status;
}

}  // namespace

ndb_status record_failure() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return record(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return record(NDB_OUT_OF_MEMORY, "out of memory");
  } catch (const std::length_error&) {
    return record(NDB_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return record(NDB_INTERNAL_ERROR, error.what());
  } catch (...) {
    return record(NDB_INTERNAL_ERROR, "unknown failure");
  }
}

Attributes attributes_of(const ndb_attribute* given, int64_t count) {
  Attributes attributes;
  for (const ndb_attribute& each : span_of(given, count))
    attributes.set(text_of(each.name), Dims(span_of(each.values, each.count)));
  return attributes;
}

std::vector<Array> arrays_of(const ndb_array* const* handles, int64_t count) {
  std::vector<Array> arrays;
  const std::span given = span_of(handles, count);
  arrays.reserve(given.size());
  for (const ndb_array* handle : given) arrays.push_back(values_of(handle));
  return arrays;
}

Array host_pixels(const ndb_array* pixels) { return on_device(values_of(pixels), Device::cpu); }

void hand_over(std::vector<Array> arrays, std::span<ndb_array*> handles) {
  require(arrays.size() == handles.size(), "there are ", arrays.size(), " outputs, but room for ",
          handles.size());
  SmallVector<std::unique_ptr<ndb_array>, 8> made;
  made.reserve(arrays.size());
  for (Array& array : arrays) made.emplace_back(ndb_array::of(std::move(array)));
  for (size_t at = 0; at < made.size(); ++at) handles[at] = made[at].release();
}

ndb_type exported(const Type& type) {
  ndb_type plain{index_of(type.dtype), type.shape.size(), {}};
  std::ranges::copy(type.shape, plain.shape);
  return plain;
}

}  // namespace ndb

ndb_status ndb_last_status() { return ndb::last_failure.status; }
const char* ndb_last_message() { return ndb::last_failure.message.data(); }
