// The process and arrays.
#include <algorithm>
#include <array>
#include <bit>

#include "shim.h"

using namespace ndb::jni;

jlong NATIVE(coreAddress)(JNIEnv* env, jclass native) {
  ndb_op_info first{};
  return succeeded(env, native, ndb_op_describe(0, &first)) ? address(first.name) : 0;
}

jlongArray NATIVE(runtime)(JNIEnv* env, jclass native) {
  ndb_runtime_info info{};
  if (!succeeded(env, native, ndb_runtime_describe(&info))) return nullptr;
  return to_java(env, std::array{info.threads, info.live_bytes, info.cached_bytes});
}

jbyteArray NATIVE(isa)(JNIEnv* env, jclass native) {
  ndb_runtime_info info{};
  return succeeded(env, native, ndb_runtime_describe(&info)) ? to_java(env, info.isa) : nullptr;
}

void NATIVE(setThreads)(JNIEnv* env, jclass native, jlong count) {
  succeeded(env, native, ndb_set_threads(count));
}

void NATIVE(setCacheLimit)(JNIEnv* env, jclass native, jlong bytes) {
  succeeded(env, native, ndb_set_cache_limit(bytes));
}

jint NATIVE(deviceCount)(JNIEnv* env, jclass native) {
  int32_t count = 0;
  succeeded(env, native, ndb_device_count(&count));
  return count;
}

void NATIVE(deviceWait)(JNIEnv* env, jclass native, jint device) {
  succeeded(env, native, ndb_device_wait(device));
}

void NATIVE(deviceTrim)(JNIEnv* env, jclass native, jint device) {
  succeeded(env, native, ndb_device_trim(device));
}

jlong NATIVE(toDevice)(JNIEnv* env, jclass native, jlong array, jint device) {
  return checked(env, native, ndb_array_to_device(array_at(array), device));
}

jlong NATIVE(emptyVector)(JNIEnv* env, jclass native, jint dtype, jlong length) {
  return checked(env, native, ndb_array_empty(dtype, &length, 1, NDB_CPU));
}

jint NATIVE(describe)(JNIEnv* env, jclass native, jlong array, jlongArray facts, jint room) {
  ndb_array_info info{};
  if (!succeeded(env, native, ndb_array_describe(array_at(array), &info))) return 0;
  const ndb_view& view = info.view;
  std::array<jlong, 4 + 2 * NDB_MAX_RANK> all;
  jlong* end = all.data();
  for (const jlong fact :
       std::array<jlong, 4>{address(view.data), view.dtype, info.device, view.writable})
    *end++ = fact;
  end = std::copy_n(view.shape, view.rank, end);
  end = std::copy_n(view.strides, view.rank, end);
  env->SetLongArrayRegion(facts, 0, std::min(room, static_cast<jint>(end - all.data())),
                          all.data());
  return view.rank;
}

jlong NATIVE(size)(JNIEnv* env, jclass native, jlong array) {
  ndb_array_info info{};
  if (!succeeded(env, native, ndb_array_describe(array_at(array), &info))) return 0;
  jlong count = 1;
  for (const int64_t length : std::span(info.view.shape, info.view.rank)) count *= length;
  return count;
}

void NATIVE(retain)(JNIEnv* /*env*/, jclass /*native*/, jlong array) {
  ndb_array_retain(array_at(array));
}

void NATIVE(release)(JNIEnv* /*env*/, jclass /*native*/, jlong array) {
  ndb_array_release(array_at(array));
}

jlong NATIVE(exposeForWriting)(JNIEnv* env, jclass native, jlong array) {
  return checked(env, native, ndb_array_expose(array_at(array), true));
}

jobject NATIVE(window)(JNIEnv* env, jclass /*native*/, jlong start, jint bytes) {
  return env->NewDirectByteBuffer(pointer<void>(start), bytes);
}

jlongArray NATIVE(npyDescribe)(JNIEnv* env, jclass native, jbyteArray start, jlong file_bytes) {
  return guarded(env, [&]() -> jlongArray {
    const std::string header = from_java(env, start);
    ndb_npy_info info{};
    if (!succeeded(env, native,
                   ndb_npy_describe(header.data(), std::ssize(header), file_bytes, &info)))
      return nullptr;
    std::vector<jlong> facts{info.header_bytes, std::bit_cast<jlong>(info.encoding),
                             info.fortran_order};
    facts.insert(facts.end(), info.shape, info.shape + info.rank);
    return to_java(env, facts);
  });
}

jlong NATIVE(decode)(JNIEnv* env, jclass native, jlong encoding, jlong count, jbyteArray data) {
  return guarded(env, [&] {
    const auto name = std::bit_cast<std::array<char, sizeof encoding>>(encoding);
    const std::string bytes = from_java(env, data);
    return checked(env, native,
                   ndb_array_decode(name.data(), &count, 1, bytes.data(), std::ssize(bytes)));
  });
}

jlong NATIVE(npyHeader)(JNIEnv* env, jclass native, jlong array) {
  return checked(env, native, ndb_npy_header(array_at(array)));
}
