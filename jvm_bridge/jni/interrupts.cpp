// Lets Thread.interrupt stop a long loop. The thread's flag stays set.
#include "shim.h"

namespace {

JavaVM* machine = nullptr;
jclass thread_class = nullptr;
jmethodID current_thread = nullptr;
jmethodID thread_is_interrupted = nullptr;

bool is_interrupted() {
  JNIEnv* env = nullptr;
  if (machine->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK ||
      env->ExceptionCheck() == JNI_TRUE)
    return false;
  jobject thread = env->CallStaticObjectMethod(thread_class, current_thread);
  const bool interrupted = env->ExceptionCheck() == JNI_FALSE &&
                           env->CallBooleanMethod(thread, thread_is_interrupted) == JNI_TRUE;
  env->ExceptionClear();
  env->DeleteLocalRef(thread);
  return interrupted;
}

}  // namespace

jint JNI_OnLoad(JavaVM* loading, void* /*reserved*/) {
  JNIEnv* env = nullptr;
  if (loading->GetEnv(reinterpret_cast<void**>(&env), JNI_VERSION_10) != JNI_OK) return JNI_ERR;
  if (machine != nullptr) return JNI_VERSION_10;
  jclass found = env->FindClass("java/lang/Thread");
  if (found == nullptr) return JNI_ERR;
  thread_class = static_cast<jclass>(env->NewGlobalRef(found));
  current_thread = env->GetStaticMethodID(found, "currentThread", "()Ljava/lang/Thread;");
  thread_is_interrupted = env->GetMethodID(found, "isInterrupted", "()Z");
  if (thread_class == nullptr || current_thread == nullptr || thread_is_interrupted == nullptr)
    return JNI_ERR;
  machine = loading;
  return ndb_add_interrupt_check(is_interrupted) == NDB_OK ? JNI_VERSION_10 : JNI_ERR;
}
