# The cffi module, generated from the ABI's own header; NDArray and the functions; the base class
# of other handles' owners; and the hook that records a trace's guards.
find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)

set(generators ${PROJECT_SOURCE_DIR}/tools/generate)
add_custom_command(
  OUTPUT _native.c
  COMMAND Python::Interpreter -B ${generators}/cffi_module.py _native.c
  DEPENDS ${generators}/cffi_module.py ${generators}/table.py
          ${PROJECT_SOURCE_DIR}/native/include/ndbridge.h
  VERBATIM)

add_custom_command(
  OUTPUT stubs/__init__.pyi
  COMMAND Python::Interpreter -B ${generators}/stubs.py $<TARGET_FILE:ndbridge> stubs
  DEPENDS ndbridge ${generators}/stubs.py ${generators}/table.py
  VERBATIM)
add_custom_target(ndbridge_stubs ALL DEPENDS stubs/__init__.pyi)
install(DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stubs/ DESTINATION ndbridge/_core/table)

Python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI _native.c)
target_link_libraries(_native PRIVATE ndbridge)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/..")

file(GLOB array_sources CONFIGURE_DEPENDS array/*.cpp)
Python_add_library(_array MODULE USE_SABI 3.11 WITH_SOABI ${array_sources})
target_compile_features(_array PRIVATE cxx_std_20)
# Without exceptions, a thread that an exiting interpreter ends runs no destructor on its way out.
target_compile_options(_array PRIVATE -fno-exceptions -fno-rtti -fno-plt -Wall -Wextra)
target_link_libraries(_array PRIVATE ndbridge ndbridge_standalone)
set_target_properties(_array PROPERTIES INSTALL_RPATH "$ORIGIN/..")

Python_add_library(_owner MODULE USE_SABI 3.11 WITH_SOABI owner.c)

Python_add_library(_check MODULE USE_SABI 3.11 WITH_SOABI check.c)

install(TARGETS _native _array _owner _check LIBRARY DESTINATION ndbridge/_core)
