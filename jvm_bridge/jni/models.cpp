// Models.
#include <algorithm>
#include <array>
#include <cstdlib>
#include <limits>
#include <utility>

#include "shim.h"

using namespace ndb::jni;

namespace {

ndb_model* model_at(jlong handle) { return pointer<ndb_model>(handle); }

std::vector<ndb_port> ports_of(const ndb_model_info& info) {
  std::vector<ndb_port> ports(info.inputs, info.inputs + info.input_count);
  ports.insert(ports.end(), info.outputs, info.outputs + info.output_count);
  return ports;
}

// Calls visit(make, read, write) with JNI's functions for the Java array that carries this dtype.
template <class Visit>
auto with_row_functions(ndb_dtype dtype, const Visit& visit) {
  if (dtype == NDB_FLOAT32)
    return visit(&JNIEnv::NewFloatArray, &JNIEnv::GetFloatArrayRegion,
                 &JNIEnv::SetFloatArrayRegion);
  if (dtype == NDB_FLOAT64)
    return visit(&JNIEnv::NewDoubleArray, &JNIEnv::GetDoubleArrayRegion,
                 &JNIEnv::SetDoubleArrayRegion);
  return visit(&JNIEnv::NewLongArray, &JNIEnv::GetLongArrayRegion, &JNIEnv::SetLongArrayRegion);
}

// Releases what it holds. A few arrays need no allocation.
struct Held {
  explicit Held(size_t count)
      : many(count > few.size() ? count : 0),
        arrays(many.empty() ? few.data() : many.data(), count) {}
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
  ~Held() {
    for (ndb_array* array : arrays) ndb_array_release(array);
  }

  std::array<ndb_array*, 8> few{};
  std::vector<ndb_array*> many;
  std::span<ndb_array*> arrays;
};

ndb_array_info info_of(const ndb_array* array) {
  ndb_array_info info{};
  ndb_array_describe(array, &info);
  return info;
}

int64_t count_of(const ndb_view& view) {
  int64_t count = 1;
  for (const int64_t length : std::span(view.shape, view.rank)) count *= length;
  return count;
}

bool fits_in_java(JNIEnv* env, int64_t count) {
  if (count <= std::numeric_limits<jsize>::max() - 8) return true;
  if (jclass error = env->FindClass("java/lang/IllegalArgumentException"))
    env->ThrowNew(error, "the result does not fit in a Java array; give a smaller batch");
  return false;
}

ndb_dtype row_dtype(ndb_dtype own, ndb_dtype floats) {
  if (own == NDB_FLOAT32 || own == NDB_FLOAT64) return floats;
  return own == NDB_UINT64 ? NDB_UINT64 : NDB_INT64;
}

// With the lengths that Java has chosen, if it has.
ndb_type shaped(JNIEnv* env, ndb_type port, jlongArray shape) {
  if (shape != nullptr) env->GetLongArrayRegion(shape, 0, port.rank, port.shape);
  return port;
}

// The row's length, which Java has checked, settles the port's free length.
ndb_array* from_row(JNIEnv* env, jobject row, jsize length, const ndb_type& port,
                    ndb_dtype floats) {
  std::array<int64_t, NDB_MAX_RANK> shape;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  int64_t fixed = 1;
  for (const int64_t each : std::span(port.shape, port.rank)) fixed *= std::abs(each);
  for (int axis = 0; axis < port.rank; ++axis)
    shape[axis] = port.shape[axis] >= 0 ? port.shape[axis] : length / std::max<int64_t>(fixed, 1);
  const ndb_dtype dtype = row_dtype(port.dtype, floats);
  ndb_array* array = ndb_array_empty(dtype, shape.data(), port.rank, NDB_CPU);
  if (array == nullptr) return nullptr;
  with_row_functions(
      dtype, [&]<class Row, class T>(auto, void (JNIEnv::*read)(Row, jsize, jsize, T*), auto) {
        (env->*read)(static_cast<Row>(row), 0, length, static_cast<T*>(info_of(array).view.data));
      });
  return array;
}

// `output` is row-major. It is replaced by a copy if its device or dtype is not the row's.
jobject to_row(JNIEnv* env, jclass native, ndb_array*& output, ndb_dtype floats) {
  ndb_array_info info = info_of(output);
  const ndb_dtype dtype = row_dtype(info.view.dtype, floats);
  const int64_t count = count_of(info.view);
  if (!fits_in_java(env, count)) return nullptr;
  const auto replace = [&](ndb_array* copy) {
    if (checked(env, native, copy) == 0) return false;
    ndb_array_release(std::exchange(output, copy));
    info = info_of(output);
    return true;
  };
  if (info.device != NDB_CPU && !replace(ndb_array_to_device(output, NDB_CPU))) return nullptr;
  if (info.view.dtype != dtype && !replace(ndb_input_convert(output, dtype, ""))) return nullptr;
  return with_row_functions(
      dtype,
      [&]<class Row, class T>(auto make, auto,
                              void (JNIEnv::*write)(Row, jsize, jsize, const T*)) -> jobject {
        const auto length = static_cast<jsize>(count);
        const Row row = (env->*make)(length);
        if (row != nullptr) (env->*write)(row, 0, length, static_cast<const T*>(info.view.data));
        return row;
      });
}

jdoubleArray classify(JNIEnv* env, jclass native, const ndb_model* model, const ndb_array* batch,
                      jlong top_k) {
  Held held(2);
  const ndb_status status =
      ndb_model_classify(model, batch, top_k, held.arrays.data(), &held.arrays[1]);
  if (!succeeded(env, native, status)) return nullptr;
  const ndb_view indices = info_of(held.arrays[0]).view;
  const ndb_view shares = info_of(held.arrays[1]).view;
  const int64_t count = count_of(indices);
  if (!fits_in_java(env, 2 * count)) return nullptr;
  std::vector<jdouble> pairs(2 * count);
  for (int64_t at = 0; at < count; ++at) {
    pairs[2 * at] = static_cast<double>(static_cast<const int64_t*>(indices.data)[at]);
    pairs[2 * at + 1] = shares.dtype == NDB_FLOAT32 ? static_cast<const float*>(shares.data)[at]
                                                    : static_cast<const double*>(shares.data)[at];
  }
  const auto length = static_cast<jsize>(pairs.size());
  jdoubleArray result = env->NewDoubleArray(length);
  if (result != nullptr) env->SetDoubleArrayRegion(result, 0, length, pairs.data());
  return result;
}

}  // namespace

jint NATIVE(manifestCountDtypes)(JNIEnv* /*env*/, jclass /*native*/, jlong start, jlong bytes) {
  int32_t count = 0;
  return ndb_manifest_count_dtypes(pointer<void>(start), bytes, &count) == NDB_OK ? count : 0;
}

jlong NATIVE(modelBegin)(JNIEnv* env, jclass native, jint dtype) {
  return checked(env, native, ndb_model_begin(dtype));
}

void NATIVE(modelAllowWinograd)(JNIEnv* env, jclass native, jlong model) {
  succeeded(env, native, ndb_model_allow_winograd(model_at(model)));
}

void NATIVE(modelSetDevice)(JNIEnv* env, jclass native, jlong model, jint device) {
  succeeded(env, native, ndb_model_set_device(model_at(model), device));
}

jbyteArray NATIVE(modelWanted)(JNIEnv* env, jclass native, jlong model) {
  const char* name = ndb_model_wanted(model_at(model));
  return checked(env, native, name) != 0 ? to_java(env, name) : nullptr;
}

void NATIVE(modelSupply)(JNIEnv* env, jclass native, jlong model, jlong start, jlong bytes) {
  succeeded(env, native, ndb_model_supply(model_at(model), pointer<void>(start), bytes));
}

void NATIVE(modelSupplyArray)(JNIEnv* env, jclass native, jlong model, jlong array) {
  succeeded(env, native, ndb_model_supply_array(model_at(model), array_at(array)));
}

jlongArray NATIVE(modelNumbers)(JNIEnv* env, jclass native, jlong model) {
  return guarded(env, [&]() -> jlongArray {
    ndb_model_info info{};
    if (!succeeded(env, native, ndb_model_describe(model_at(model), &info))) return nullptr;
    std::vector<jlong> numbers{info.dtype, info.input_count, info.output_count, info.label_count};
    for (const ndb_port& port : ports_of(info)) {
      numbers.insert(numbers.end(), {port.type.dtype, port.type.rank});
      numbers.insert(numbers.end(), port.type.shape, port.type.shape + port.type.rank);
    }
    return to_java(env, numbers);
  });
}

jbyteArray NATIVE(modelTexts)(JNIEnv* env, jclass native, jlong model) {
  return guarded(env, [&]() -> jbyteArray {
    ndb_model_info info{};
    if (!succeeded(env, native, ndb_model_describe(model_at(model), &info))) return nullptr;
    std::string texts;
    const auto add = [&](const char* text) { texts.append(text).push_back('\0'); };
    add(info.boxes);
    add(info.preprocess);
    for (const ndb_port& port : ports_of(info)) {
      add(port.name);
      add(port.layout);
    }
    for (const char* label : std::span(info.labels, info.label_count)) add(label);
    return to_java(env, texts);
  });
}

jint NATIVE(modelDtypeFor)(JNIEnv* env, jclass native, jlong model, jlongArray inputs) {
  return guarded(env, [&]() -> jint {
    const std::vector<const ndb_array*> given = arrays_at(env, inputs);
    ndb_dtype dtype = NDB_NO_DTYPE;
    succeeded(env, native,
              ndb_model_dtype_for(model_at(model), given.data(), std::ssize(given), &dtype));
    return dtype;
  });
}

jlongArray NATIVE(modelRun)(JNIEnv* env, jclass native, jlong model, jlongArray inputs,
                            jint output_count) {
  return guarded(env, [&]() -> jlongArray {
    const std::vector<const ndb_array*> given = arrays_at(env, inputs);
    std::vector<ndb_array*> outputs(output_count);
    const ndb_status status = ndb_model_run(model_at(model), given.data(), std::ssize(given),
                                            outputs.data(), output_count);
    return succeeded(env, native, status) ? hand_over(env, outputs) : nullptr;
  });
}

jobject NATIVE(modelRunRows)(JNIEnv* env, jclass native, jlong model, jint floats,
                             jobjectArray rows, jobject first, jint first_length,
                             jlongArray first_shape) {
  return guarded(env, [&]() -> jobject {
    ndb_model_info info{};
    if (!succeeded(env, native, ndb_model_describe(model_at(model), &info))) return nullptr;
    Held held(info.input_count + info.output_count);
    ndb_array** const inputs = held.arrays.data();
    ndb_array** const outputs = inputs + info.input_count;
    for (jsize at = 0; at < info.input_count; ++at) {
      jobject row = at == 0 ? first : env->GetObjectArrayElement(rows, at);
      const jsize length = at == 0 ? first_length : env->GetArrayLength(static_cast<jarray>(row));
      const ndb_type& port = info.inputs[at].type;
      inputs[at] = first_shape == nullptr || at > 0
                       ? from_row(env, row, length, port, floats)
                       : from_row(env, row, length, shaped(env, port, first_shape), floats);
      if (checked(env, native, inputs[at]) == 0) return nullptr;
      if (at > 0) env->DeleteLocalRef(row);
    }
    const ndb_status status =
        ndb_model_run(model_at(model), inputs, info.input_count, outputs, info.output_count);
    if (!succeeded(env, native, status)) return nullptr;
    for (jsize at = 1; at < info.output_count; ++at) {
      jobject row = to_row(env, native, outputs[at], floats);
      if (row == nullptr) return nullptr;
      env->SetObjectArrayElement(rows, at, row);
      env->DeleteLocalRef(row);
    }
    return to_row(env, native, outputs[0], floats);
  });
}

jlongArray NATIVE(modelRunImage)(JNIEnv* env, jclass native, jlong model, jlong pixels,
                                 jint output_count) {
  return guarded(env, [&]() -> jlongArray {
    std::vector<ndb_array*> outputs(output_count);
    const ndb_status status =
        ndb_model_run_image(model_at(model), array_at(pixels), outputs.data(), output_count);
    return succeeded(env, native, status) ? hand_over(env, outputs) : nullptr;
  });
}

jlong NATIVE(modelPreprocess)(JNIEnv* env, jclass native, jlong model, jlong pixels) {
  return checked(env, native, ndb_model_preprocess(model_at(model), array_at(pixels)));
}

void NATIVE(modelCheckClassifier)(JNIEnv* env, jclass native, jlong model) {
  succeeded(env, native, ndb_model_check_classifier(model_at(model)));
}

jdoubleArray NATIVE(modelClassify)(JNIEnv* env, jclass native, jlong model, jlong batch,
                                   jlong top_k) {
  return guarded(env,
                 [&] { return classify(env, native, model_at(model), array_at(batch), top_k); });
}

jdoubleArray NATIVE(modelClassifyRow)(JNIEnv* env, jclass native, jlong model, jint floats,
                                      jobject row, jint length, jlongArray shape, jlong top_k) {
  return guarded(env, [&]() -> jdoubleArray {
    ndb_model_info info{};
    if (!succeeded(env, native, ndb_model_describe(model_at(model), &info))) return nullptr;
    ndb_type one_sample = shaped(env, info.inputs[0].type, shape);
    one_sample.shape[0] = 1;
    Held held(1);
    held.arrays[0] = from_row(env, row, length, one_sample, floats);
    if (checked(env, native, held.arrays[0]) == 0) return nullptr;
    return classify(env, native, model_at(model), held.arrays[0], top_k);
  });
}

jlong NATIVE(modelDetect)(JNIEnv* env, jclass native, jlong model, jlong image, jboolean prepared,
                          jdouble threshold) {
  return checked(
      env, native,
      ndb_model_detect(model_at(model), array_at(image), prepared == JNI_TRUE, threshold));
}

void NATIVE(modelRelease)(JNIEnv* /*env*/, jclass /*native*/, jlong model) {
  ndb_model_release(model_at(model));
}
