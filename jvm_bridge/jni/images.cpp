// Images.
#include <array>

#include "shim.h"

using namespace ndb::jni;

jbyteArray NATIVE(imageFormat)(JNIEnv* env, jclass native, jbyteArray start) {
  return guarded(env, [&]() -> jbyteArray {
    const std::string bytes = from_java(env, start);
    const char* name = ndb_image_format(bytes.data(), std::ssize(bytes));
    return checked(env, native, name) != 0 ? to_java(env, name) : nullptr;
  });
}

void NATIVE(imageCheckSize)(JNIEnv* env, jclass native, jlong height, jlong width) {
  succeeded(env, native, ndb_image_check_size(height, width));
}

jlong NATIVE(imageFromSamples)(JNIEnv* env, jclass native, jlong samples, jbyteArray colours,
                               jboolean premultiplied) {
  return guarded(env, [&] {
    return checked(env, native,
                   ndb_image_from_samples(array_at(samples), from_java(env, colours).c_str(),
                                          premultiplied == JNI_TRUE));
  });
}

jlong NATIVE(imageToRgb)(JNIEnv* env, jclass native, jlong pixels, jbyteArray alpha) {
  return guarded(env, [&] {
    return checked(env, native, ndb_image_to_rgb(array_at(pixels), from_java(env, alpha).c_str()));
  });
}

jlong NATIVE(imageResize)(JNIEnv* env, jclass native, jlong pixels, jlong height, jlong width,
                          jbyteArray filter) {
  return guarded(env, [&] {
    return checked(
        env, native,
        ndb_image_resize(array_at(pixels), height, width, from_java(env, filter).c_str()));
  });
}

jlongArray NATIVE(tiffNumbers)(JNIEnv* env, jclass native, jlong file, jlong bytes) {
  ndb_tiff_info info{};
  if (!succeeded(env, native, ndb_tiff_describe(pointer<void>(file), bytes, &info))) return nullptr;
  return to_java(env, std::array{info.part_count, info.orientation});
}

jbyteArray NATIVE(tiffCompression)(JNIEnv* env, jclass native, jlong file, jlong bytes) {
  ndb_tiff_info info{};
  if (!succeeded(env, native, ndb_tiff_describe(pointer<void>(file), bytes, &info))) return nullptr;
  return to_java(env, info.compression);
}

jlongArray NATIVE(tiffSplit)(JNIEnv* env, jclass native, jlong file, jlong bytes, jint part_count) {
  return guarded(env, [&]() -> jlongArray {
    std::vector<ndb_array*> parts(part_count);
    const ndb_status status = ndb_tiff_split(pointer<void>(file), bytes, parts.data(), part_count);
    return succeeded(env, native, status) ? hand_over(env, parts) : nullptr;
  });
}

jlong NATIVE(tiffJoin)(JNIEnv* env, jclass native, jlong file, jlong bytes, jlongArray unpacked) {
  return guarded(env, [&] {
    const std::vector<const ndb_array*> parts = arrays_at(env, unpacked);
    return checked(env, native,
                   ndb_tiff_join(pointer<void>(file), bytes, parts.data(), std::ssize(parts)));
  });
}
