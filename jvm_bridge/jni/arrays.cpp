// The process, arrays and ops.
#include <array>
#include <bit>
#include <cstring>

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

jlong NATIVE(empty)(JNIEnv* env, jclass native, jint dtype, jlongArray shape, jint device) {
  return guarded(env, [&] {
    const std::vector<jlong> lengths = from_java(env, shape);
    return checked(env, native,
                   ndb_array_empty(dtype, lengths.data(), std::ssize(lengths), device));
  });
}

jlongArray NATIVE(describe)(JNIEnv* env, jclass native, jlong array) {
  return guarded(env, [&]() -> jlongArray {
    ndb_array_info info{};
    if (!succeeded(env, native, ndb_array_describe(array_at(array), &info))) return nullptr;
    const ndb_view& view = info.view;
    std::vector<jlong> facts{address(view.data), view.dtype, info.device, view.writable};
    facts.insert(facts.end(), view.shape, view.shape + view.rank);
    facts.insert(facts.end(), view.strides, view.strides + view.rank);
    return to_java(env, facts);
  });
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

jint NATIVE(opCount)(JNIEnv* /*env*/, jclass /*native*/) { return ndb_op_count(); }

jbyteArray NATIVE(opName)(JNIEnv* env, jclass native, jint op) {
  ndb_op_info info{};
  return succeeded(env, native, ndb_op_describe(op, &info)) ? to_java(env, info.name) : nullptr;
}

jint NATIVE(opArity)(JNIEnv* env, jclass native, jint op) {
  ndb_op_info info{};
  return succeeded(env, native, ndb_op_describe(op, &info)) ? info.arity : 0;
}

jlong NATIVE(run)(JNIEnv* env, jclass native, jint op, jbyteArray attributes, jlongArray operands,
                  jlong out) {
  return guarded(env, [&] {
    const std::vector<jlong> triples = from_java(env, operands);
    std::vector<ndb_value> slots(triples.size() / 3);
    for (size_t at = 0; at < slots.size(); ++at) {
      slots[at].kind = static_cast<int32_t>(triples[3 * at]);
      slots[at].dtype = static_cast<ndb_dtype>(triples[3 * at + 1]);
      slots[at].integer = triples[3 * at + 2];  // the kind says how its bits are read
    }
    std::string text = from_java(env, attributes);
    std::vector<ndb_attribute> settings;
    std::vector<int64_t> values;
    values.reserve(text.size());
    for (char* next = text.data(); *next != '\0'; next += *next == ' ' ? 1 : 0) {
      ndb_attribute& setting = settings.emplace_back(next, values.data() + values.size(), 0);
      next = std::strchr(next, '=');
      for (*next++ = '\0'; *next != ' ' && *next != '\0'; next += *next == ',' ? 1 : 0) {
        values.push_back(std::strtoll(next, &next, 10));
        ++setting.count;
      }
    }
    return checked(env, native,
                   ndb_op_run(op, settings.data(), std::ssize(settings), slots.data(),
                              std::ssize(slots), array_at(out), nullptr));
  });
}

namespace {

ndb_value value_of(int32_t kind, jlong bits) {
  ndb_value value{};
  value.kind = kind;
  value.dtype = NDB_NO_DTYPE;
  value.integer = bits;
  return value;
}

jlong run(JNIEnv* env, jclass native, jint op, std::initializer_list<ndb_value> operands) {
  return checked(
      env, native,
      ndb_op_run(op, nullptr, 0, operands.begin(), std::ssize(operands), nullptr, nullptr));
}

}  // namespace

jlong NATIVE(unary)(JNIEnv* env, jclass native, jint op, jlong x) {
  return run(env, native, op, {value_of(NDB_VALUE_ARRAY, x)});
}

jlong NATIVE(binary)(JNIEnv* env, jclass native, jint op, jlong a, jlong b) {
  return run(env, native, op, {value_of(NDB_VALUE_ARRAY, a), value_of(NDB_VALUE_ARRAY, b)});
}

jlong NATIVE(binaryReal)(JNIEnv* env, jclass native, jint op, jlong array, jdouble number) {
  return run(
      env, native, op,
      {value_of(NDB_VALUE_ARRAY, array), value_of(NDB_VALUE_REAL, std::bit_cast<jlong>(number))});
}

jlong NATIVE(binaryInteger)(JNIEnv* env, jclass native, jint op, jlong array, jlong number) {
  return run(env, native, op,
             {value_of(NDB_VALUE_ARRAY, array), value_of(NDB_VALUE_SIGNED, number)});
}
