# The engine: one shared library that exports the C ABI and nothing else.
find_package(Threads REQUIRED)

add_library(ndbridge_options INTERFACE)
target_compile_features(ndbridge_options INTERFACE cxx_std_20)
target_include_directories(ndbridge_options INTERFACE . include)
# Only an explicit fma may fuse, and integers wrap. Neither math flag changes a result.
target_compile_options(ndbridge_options INTERFACE
  -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv -fno-strict-aliasing
  -Wall -Wextra -Wno-psabi $<$<CXX_COMPILER_ID:Clang>:-Wno-bitwise-instead-of-logical>)

set(NDBRIDGE_SANITIZE "" CACHE STRING "What to give -fsanitize=, such as address,undefined or thread")
if(NDBRIDGE_SANITIZE)
  target_compile_options(ndbridge_options INTERFACE
    -fsanitize=${NDBRIDGE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${NDBRIDGE_SANITIZE})
  if(NDBRIDGE_SANITIZE MATCHES address)
    # The assertions check the indices within an object, which ASan cannot.
    target_compile_definitions(ndbridge_options INTERFACE NDB_ADDRESS_SANITIZER _GLIBCXX_ASSERTIONS)
  endif()
  # A third of such a build would go on parsing these again and again.
  target_precompile_headers(ndbridge_options INTERFACE
    <algorithm> <array> <atomic> <cmath> <functional> <map> <memory> <optional> <span> <string>)
endif()

# A library that links this needs only glibc, so a jar runs where the C++ library is old or absent.
include(CheckLinkerFlag)
check_linker_flag(CXX "-static-libstdc++;-static-libgcc" NDBRIDGE_HAS_STATIC_RUNTIME)
add_library(ndbridge_standalone INTERFACE)
if(NDBRIDGE_SANITIZE)
  message(STATUS "Linking the shared libstdc++, whose functions the sanitizer intercepts")
elseif(NDBRIDGE_HAS_STATIC_RUNTIME)
  target_link_options(ndbridge_standalone INTERFACE
    -static-libstdc++ -static-libgcc LINKER:--exclude-libs,ALL LINKER:--gc-sections)
else()
  message(WARNING "There is no static libstdc++, so this build will need the shared one to run")
endif()

file(GLOB engine_sources CONFIGURE_DEPENDS
  core/*.cpp ops/*.cpp functions/*.cpp cpu/*.cpp cpu/linalg/*.cpp cpu/fourier/*.cpp
  cuda/*.cpp program/*.cpp files/*.cpp images/*.cpp
  transforms/*.cpp transforms/gradient/*.cpp script/*.cpp model/*.cpp capi/*.cpp)
add_library(ndbridge_engine OBJECT ${engine_sources})
target_link_libraries(ndbridge_engine PUBLIC ndbridge_options)

add_library(ndbridge SHARED $<TARGET_OBJECTS:ndbridge_engine>)

# The same kernel sources, once per instruction set. The baseline is linked first, so that its
# copy of any inline function that they share is the one kept.
file(GLOB kernel_sources CONFIGURE_DEPENDS cpu/simd/*.cpp)
function(add_kernels isa)
  if(NOT isa IN_LIST NDBRIDGE_ISAS)
    return()
  endif()
  string(TOUPPER NDB_WITH_${isa} built)
  set_property(SOURCE cpu/isa.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${built})
  add_library(ndbridge_${isa} OBJECT ${kernel_sources})
  target_link_libraries(ndbridge_${isa} PRIVATE ndbridge_options)
  target_compile_definitions(ndbridge_${isa} PRIVATE NDB_ISA=${isa})
  target_compile_options(ndbridge_${isa} PRIVATE ${ARGN})
  target_sources(ndbridge PRIVATE $<TARGET_OBJECTS:ndbridge_${isa}>)
endfunction()

set(NDBRIDGE_ISAS "baseline;avx2;avx512" CACHE STRING "The x86-64 instruction sets to build")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(NDBRIDGE_ISAS baseline)
endif()
add_kernels(baseline)
# GCC would copy a struct of vectors 16 bytes at a time.
add_kernels(avx2 -mavx2 -mfma "$<$<CXX_COMPILER_ID:GNU>:-mmove-max=256;-mstore-max=256>")
add_kernels(avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512vl -mavx512bw)

target_include_directories(ndbridge INTERFACE include)
target_link_libraries(ndbridge PRIVATE Threads::Threads ${CMAKE_DL_LIBS} ndbridge_standalone)
# nodelete: the pool's threads run this library's code for as long as the process lives.
target_link_options(ndbridge PRIVATE
  LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
