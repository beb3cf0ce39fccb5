// Conversions between JNI and the C ABI. A failure leaves a Java exception pending.
#pragma once

#include <jni.h>

#include <new>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ndbridge.h"
#include "org_ndbridge_internal_Native.h"

// The name under which the JVM looks for a method of org.ndbridge.internal.Native.
#define NATIVE(method) JNICALL Java_org_ndbridge_internal_Native_##method

namespace ndb::jni {

template <class T>
T* pointer(jlong address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

inline jlong address(const void* pointer) { return reinterpret_cast<jlong>(pointer); }

inline ndb_array* array_at(jlong handle) { return pointer<ndb_array>(handle); }

// Text goes to Java as bytes, since JNI's own strings are not quite UTF-8.
inline jbyteArray to_java(JNIEnv* env, std::string_view text) {
  const auto length = static_cast<jsize>(text.size());
  jbyteArray bytes = env->NewByteArray(length);
  if (bytes != nullptr)
    env->SetByteArrayRegion(bytes, 0, length, reinterpret_cast<const jbyte*>(text.data()));
  return bytes;
}

inline jlongArray to_java(JNIEnv* env, std::span<const jlong> values) {
  const auto length = static_cast<jsize>(values.size());
  jlongArray numbers = env->NewLongArray(length);
  if (numbers != nullptr) env->SetLongArrayRegion(numbers, 0, length, values.data());
  return numbers;
}

inline std::vector<jlong> from_java(JNIEnv* env, jlongArray numbers) {
  std::vector<jlong> values(env->GetArrayLength(numbers));
  env->GetLongArrayRegion(numbers, 0, static_cast<jsize>(values.size()), values.data());
  return values;
}

inline std::string from_java(JNIEnv* env, jbyteArray bytes) {
  std::string text(env->GetArrayLength(bytes), '\0');
  env->GetByteArrayRegion(bytes, 0, static_cast<jsize>(text.size()),
                          reinterpret_cast<jbyte*>(text.data()));
  return text;
}

// For a body that allocates: a C++ exception that reached the JVM's frames would end the process.
template <class Body>
auto guarded(JNIEnv* env, const Body& body) noexcept -> decltype(body()) {
  try {
    return body();
  } catch (const std::bad_alloc&) {
    if (jclass error = env->FindClass("java/lang/OutOfMemoryError"))
      env->ThrowNew(error, "out of memory");
    return {};
  }
}

// Throws this thread's last failure, through Native.fail.
inline void throw_last(JNIEnv* env, jclass native) {
  const ndb_status status = ndb_last_status();
  jbyteArray message = to_java(env, ndb_last_message());
  if (message == nullptr) return;
  jmethodID fail = env->GetStaticMethodID(native, "fail", "(I[B)V");
  if (fail != nullptr) env->CallStaticVoidMethod(native, fail, status, message);
}

inline bool succeeded(JNIEnv* env, jclass native, ndb_status status) {
  if (status != NDB_OK) throw_last(env, native);
  return status == NDB_OK;
}

inline jlong checked(JNIEnv* env, jclass native, const void* result) {
  if (result == nullptr) throw_last(env, native);
  return address(result);
}

inline std::vector<const ndb_array*> arrays_at(JNIEnv* env, jlongArray handles) {
  std::vector<const ndb_array*> arrays;
  for (const jlong handle : from_java(env, handles)) arrays.push_back(array_at(handle));
  return arrays;
}

// Java cannot release what it never receives.
inline jlongArray hand_over(JNIEnv* env, std::span<ndb_array* const> arrays) {
  jlongArray result = guarded(env, [&] {
    std::vector<jlong> handles;
    for (const ndb_array* array : arrays) handles.push_back(address(array));
    return to_java(env, handles);
  });
  if (result == nullptr) {
    for (ndb_array* array : arrays) ndb_array_release(array);
  }
  return result;
}

}  // namespace ndb::jni
