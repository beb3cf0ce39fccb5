# The native fuzzers, which need Clang. They link the engine's objects, to reach past the C ABI.
cmake_minimum_required(VERSION 3.24)
project(ndbridge_fuzzers LANGUAGES C CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
set(NDBRIDGE_SANITIZE address,undefined CACHE STRING "")
set(NDBRIDGE_ISAS avx2 CACHE STRING "")
add_subdirectory(../../../native native EXCLUDE_FROM_ALL)
# Not the kernels, whose loops would spend their time counting.
target_compile_options(ndbridge_engine PRIVATE -fsanitize=fuzzer-no-link)

function(add_fuzzer name)
  add_executable(${name} ${ARGN} $<TARGET_PROPERTY:ndbridge,SOURCES>)
  target_link_libraries(${name} PRIVATE ndbridge_options)
  target_link_options(${name} PRIVATE -fsanitize=fuzzer,${NDBRIDGE_SANITIZE})
endfunction()

add_fuzzer(fuzz_programs programs.cpp program_mutator.cpp)
add_fuzzer(fuzz_scripts scripts.cpp script_mutator.cpp)
target_link_options(fuzz_scripts PRIVATE -Wl,--wrap=posix_memalign)
add_fuzzer(fuzz_npy npy.cpp)
add_fuzzer(fuzz_tiff tiff.cpp)
