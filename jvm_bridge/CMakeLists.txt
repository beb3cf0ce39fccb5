# The jar: the Java API, its JNI shim, and a copy of the core. It takes a JDK, and no build tool.
find_package(Java 17 QUIET COMPONENTS Development)
if(Java_FOUND)
  file(REAL_PATH ${Java_JAVAC_EXECUTABLE} javac)
  cmake_path(SET jni_headers NORMALIZE ${javac}/../../include)
endif()
if(NOT Java_FOUND OR NOT EXISTS ${jni_headers}/jni.h)
  message(STATUS "No JDK 17 or later was found, so ndbridge.jar is left out")
  return()
endif()

set(classes ${CMAKE_CURRENT_BINARY_DIR}/classes)
set(headers ${CMAKE_CURRENT_BINARY_DIR}/headers)
set(resources ${CMAKE_CURRENT_BINARY_DIR}/resources)
set(jar ${CMAKE_CURRENT_BINARY_DIR}/ndbridge.jar)

# The table decides which classes there are, so the generator lists them in `sources`.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter)
set(generators ${PROJECT_SOURCE_DIR}/tools/generate)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(GLOB templates CONFIGURE_DEPENDS java/src/main/templates/*.java)
add_custom_command(
  OUTPUT ${generated}/sources
  COMMAND Python::Interpreter -B ${generators}/java.py $<TARGET_FILE:ndbridge>
          ${CMAKE_CURRENT_SOURCE_DIR}/java/src/main/templates ${generated}
  DEPENDS ndbridge ${templates} ${generators}/java.py ${generators}/java_overloads.py
          ${generators}/table.py
  COMMENT "Generating the Java API"
  VERBATIM)

# The generated header lets the C++ compiler check the shim against the native methods.
file(GLOB_RECURSE java_sources CONFIGURE_DEPENDS java/src/main/java/*.java)
add_custom_command(
  OUTPUT ${headers}/org_ndbridge_internal_Native.h
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${classes}
  COMMAND ${javac} -J-XX:TieredStopAtLevel=1 --release 17 -encoding UTF-8 -g -parameters
          -d ${classes} -h ${headers} @${generated}/sources ${java_sources}
  DEPENDS ${java_sources} ${generated}/sources
  COMMENT "Compiling the Java API"
  VERBATIM)

file(GLOB shim_sources CONFIGURE_DEPENDS jni/*.cpp)
add_library(ndbridge_jni MODULE ${shim_sources} ${headers}/org_ndbridge_internal_Native.h)
target_compile_features(ndbridge_jni PRIVATE cxx_std_20)
target_compile_options(ndbridge_jni PRIVATE -Wall -Wextra -Wmissing-declarations)
target_include_directories(ndbridge_jni SYSTEM PRIVATE
  ${headers} ${jni_headers} ${jni_headers}/linux)
# The shim names the core by its SONAME, so it binds to one that the process has already loaded,
# and only otherwise to the copy beside it. The old RPATH tag outranks LD_LIBRARY_PATH.
target_link_libraries(ndbridge_jni PRIVATE ndbridge ndbridge_standalone)
# nodelete: the core keeps the shim's check for interrupts.
target_link_options(ndbridge_jni PRIVATE LINKER:--disable-new-dtags LINKER:-z,now LINKER:-z,nodelete)
set_target_properties(ndbridge_jni PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

add_custom_command(
  OUTPUT ${jar}
  COMMAND ${CMAKE_COMMAND} -D core=$<TARGET_FILE:ndbridge> -D shim=$<TARGET_FILE:ndbridge_jni>
          -D platform=linux-${CMAKE_SYSTEM_PROCESSOR} -D resources=${resources}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/jni/stage.cmake
  COMMAND ${Java_JAR_EXECUTABLE} --create --file ${jar}
          --manifest ${CMAKE_CURRENT_SOURCE_DIR}/java/src/main/MANIFEST.MF
          -C ${classes} . -C ${resources} .
  DEPENDS ndbridge ndbridge_jni ${headers}/org_ndbridge_internal_Native.h
          jni/stage.cmake java/src/main/MANIFEST.MF
  COMMENT "Packing ndbridge.jar"
  VERBATIM)
add_custom_target(ndbridge_jar ALL DEPENDS ${jar})
install(FILES ${jar} DESTINATION ndbridge/jvm)
