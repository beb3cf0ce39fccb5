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
  add_subdirectory(pyapi/binding)
  add_subdirectory(jvm_bridge)
endif()
