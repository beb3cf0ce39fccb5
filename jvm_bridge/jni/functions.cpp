// Calls of the table's functions. A failure is left for Java to fetch, and to put in its own words.
#include <array>
#include <memory>

#include "shim.h"

using namespace ndb::jni;

namespace {

constexpr jlong kFailed = org_ndbridge_internal_Native_FAILED;

// Room on the stack for the usual few, and on the heap for more.
template <class T, size_t kFew>
class Room {
 public:
  explicit Room(size_t count) : many_(count > kFew ? std::make_unique<T[]>(count) : nullptr) {}
  T* data() { return many_ ? many_.get() : few_.data(); }

 private:
  std::array<T, kFew> few_;
  std::unique_ptr<T[]> many_;
};

ndb_value value_of(int32_t kind, jlong bits, ndb_dtype dtype = NDB_NO_DTYPE) {
  ndb_value value{};
  value.kind = kind;
  value.dtype = dtype;
  value.integer = bits;  // the kind says how they are read
  return value;
}

// Reads the numbers that Call.java describes. The values point into them.
class Decoder {
 public:
  Decoder(const jlong* words, ndb_value* room) : next_(words), room_(room) {}

  const ndb_value* values(int64_t count) {
    ndb_value* first = room_;
    room_ += count;
    for (ndb_value& each : std::span(first, count)) each = value();
    return first;
  }

 private:
  ndb_value value() {
    const jlong head = *next_++;
    const jlong bits = *next_++;
    ndb_value value =
        value_of(static_cast<int32_t>(head), bits, static_cast<ndb_dtype>(head >> 32) - 1);
    if (value.kind == NDB_VALUE_LIST) {
      value.count = bits;
      value.items = values(bits);
    } else if (value.kind == NDB_VALUE_TEXT || value.kind == NDB_VALUE_SLICE) {
      value.count = bits;
      value.integers = next_;
      next_ += (bits + 7) / 8;
    }
    return value;
  }

  const jlong* next_;
  ndb_value* room_;
};

bool call(JNIEnv* env, jint function, jlongArray encoded, jint length, jint count,
          ndb_value& result) {
  Room<jlong, 48> words(length);
  Room<ndb_value, 24> values(length / 2);
  env->GetLongArrayRegion(encoded, 0, length, words.data());
  const ndb_value* arguments = Decoder(words.data(), values.data()).values(count);
  return ndb_function_call(function, arguments, count, nullptr, &result) == NDB_OK;
}

jlong call(jint function, std::initializer_list<ndb_value> arguments) {
  ndb_value result{};
  const ndb_status status =
      ndb_function_call(function, arguments.begin(), std::ssize(arguments), nullptr, &result);
  return status == NDB_OK ? result.integer : kFailed;
}

class Positions {
 public:
  Positions(JNIEnv* env, jlongArray index, jint count, jlong first) : room_(count) {
    data()[0] = first;
    if (count > 1) env->GetLongArrayRegion(index, 0, count, data());
  }
  jlong* data() { return room_.data(); }

 private:
  Room<jlong, NDB_MAX_RANK> room_;
};

// ndb_array_at would copy it, and a key that ends in an ellipsis does not.
jlong view_of_element(jint get_item, jlong array, std::span<const jlong> positions) {
  std::array<ndb_value, NDB_MAX_RANK + 1> parts;
  ndb_value key = value_of(NDB_VALUE_LIST, address(parts.data()));
  for (const jlong position : positions) parts[key.count++] = value_of(NDB_VALUE_SIGNED, position);
  parts[key.count++] = value_of(NDB_VALUE_ELLIPSIS, 0);
  return call(get_item, {value_of(NDB_VALUE_ARRAY, array), key});
}

}  // namespace

jbyteArray NATIVE(functionNames)(JNIEnv* env, jclass /*native*/) {
  return guarded(env, [&] {
    std::string names;
    ndb_function_info info{};
    for (int32_t at = 0, count = ndb_function_count(); at < count; ++at) {
      ndb_function_describe(at, &info);
      names.append(info.group).append(".").append(info.name).append(" ");
    }
    return to_java(env, names);
  });
}

jint NATIVE(lastStatus)(JNIEnv* /*env*/, jclass /*native*/) { return ndb_last_status(); }

jbyteArray NATIVE(lastMessage)(JNIEnv* env, jclass /*native*/) {
  return to_java(env, ndb_last_message());
}

jlong NATIVE(callUnary)(JNIEnv* /*env*/, jclass /*native*/, jint function, jlong array) {
  return call(function, {value_of(NDB_VALUE_ARRAY, array)});
}

jlong NATIVE(callBinary)(JNIEnv* /*env*/, jclass /*native*/, jint function, jlong array, jint kind,
                         jlong bits) {
  return call(function, {value_of(NDB_VALUE_ARRAY, array), value_of(kind, bits)});
}

jlong NATIVE(callInto)(JNIEnv* /*env*/, jclass /*native*/, jint function, jlong array, jint kind,
                       jlong bits, jlong out) {
  return call(function, {value_of(NDB_VALUE_ARRAY, array), value_of(kind, bits),
                         value_of(NDB_VALUE_ARRAY, out)});
}

jlong NATIVE(at)(JNIEnv* env, jclass /*native*/, jint get_item, jlong array, jlongArray index,
                 jint count, jlong first) {
  return guarded(env, [&] {
    Positions positions(env, index, count, first);
    ndb_array_info info{};
    ndb_array_describe(array_at(array), &info);
    if (count == info.view.rank)
      return view_of_element(get_item, array, std::span(positions.data(), count));
    const ndb_array* part = ndb_array_at(array_at(array), positions.data(), count);
    return part != nullptr ? address(part) : kFailed;
  });
}

jlong NATIVE(setAt)(JNIEnv* env, jclass /*native*/, jlong array, jlongArray index, jint count,
                    jlong first, jint kind, jlong bits) {
  return guarded(env, [&] {
    Positions positions(env, index, count, first);
    const ndb_value number = value_of(kind, bits);
    const ndb_status status = ndb_array_set_at(array_at(array), positions.data(), count, &number);
    return status == NDB_OK ? 0 : kFailed;
  });
}

jlong NATIVE(call)(JNIEnv* env, jclass /*native*/, jint function, jlongArray words, jint length,
                   jint count) {
  return guarded(env, [&] {
    ndb_value result{};
    return call(env, function, words, length, count, result) ? result.integer : kFailed;
  });
}

jlongArray NATIVE(callForList)(JNIEnv* env, jclass /*native*/, jint function, jlongArray words,
                               jint length, jint count) {
  ndb_value list{};
  if (!guarded(env, [&] { return call(env, function, words, length, count, list); }))
    return nullptr;
  const std::span items(list.items, list.count);
  jlongArray result = guarded(env, [&] {
    Room<jlong, NDB_MAX_RANK> bits(items.size());
    for (size_t at = 0; at < items.size(); ++at) bits.data()[at] = items[at].integer;
    return to_java(env, std::span(bits.data(), items.size()));
  });
  // Java cannot release what it never receives.
  for (const ndb_value& item : items) {
    if (result == nullptr && item.kind == NDB_VALUE_ARRAY) ndb_array_release(item.array);
  }
  ndb_list_free(&list);
  return result;
}
