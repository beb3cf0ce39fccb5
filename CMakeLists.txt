cmake_minimum_required(VERSION 3.24)
project(ndbridge LANGUAGES C CXX)

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# The hot loops are unrolled and vectorised by hand, so -O3 only costs build time.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

add_subdirectory(native)
install(TARGETS ndbridge LIBRARY DESTINATION ndbridge)
install(FILES native/include/ndbridge.h DESTINATION ndbridge/include)

if(SKBUILD)
  # A process loads one library of each name. With the release and the ABI in the name, Python and
  # any jars of one release share a core, and no other release can bind to it.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS native/include/ndbridge.h)
  file(SHA256 ${PROJECT_SOURCE_DIR}/native/include/ndbridge.h abi)
  string(SUBSTRING ${abi} 0 8 abi)
  set_target_properties(ndbridge PROPERTIES
    OUTPUT_NAME ndbridge-${SKBUILD_PROJECT_VERSION_FULL}-${abi})
  # For `-lndbridge`. It is a linker script because a wheel cannot hold a symbolic link.
  file(GENERATE OUTPUT linking/libndbridge.so CONTENT "INPUT($<TARGET_FILE_NAME:ndbridge>)\n")
  install(FILES ${PROJECT_BINARY_DIR}/linking/libndbridge.so DESTINATION ndbridge)

  add_subdirectory(pyapi/binding)
  add_subdirectory(jvm_bridge)
endif()
