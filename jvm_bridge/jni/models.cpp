// Models.
#include <array>

#include "shim.h"

using namespace ndb::jni;

namespace {

ndb_model* model_at(jlong handle) { return pointer<ndb_model>(handle); }

std::vector<ndb_port> ports_of(const ndb_model_info& info) {
  std::vector<ndb_port> ports(info.inputs, info.inputs + info.input_count);
  ports.insert(ports.end(), info.outputs, info.outputs + info.output_count);
  return ports;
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

jlongArray NATIVE(modelClassify)(JNIEnv* env, jclass native, jlong model, jlong batch,
                                 jlong top_k) {
  ndb_array* indices = nullptr;
  ndb_array* probabilities = nullptr;
  const ndb_status status =
      ndb_model_classify(model_at(model), array_at(batch), top_k, &indices, &probabilities);
  if (!succeeded(env, native, status)) return nullptr;
  return hand_over(env, std::array{indices, probabilities});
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
