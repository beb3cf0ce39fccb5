# The cffi module, generated from the ABI's own header; the base class of handles' owners; and the
# loop that checks a trace's guards.
find_package(Python REQUIRED COMPONENTS Interpreter Development.SABIModule)

set(header ${PROJECT_SOURCE_DIR}/native/include/ndbridge.h)
add_custom_command(
  OUTPUT _native.c
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate.py ${header} _native.c
  DEPENDS generate.py dlpack_types.h ${header}
  VERBATIM)

Python_add_library(_native MODULE USE_SABI 3.11 WITH_SOABI _native.c)
target_include_directories(_native PRIVATE .)
target_link_libraries(_native PRIVATE ndbridge)
set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/..")

Python_add_library(_owner MODULE USE_SABI 3.11 WITH_SOABI owner.c)

Python_add_library(_check MODULE USE_SABI 3.11 WITH_SOABI check.c)
target_link_libraries(_check PRIVATE ndbridge)
set_target_properties(_check PROPERTIES INSTALL_RPATH "$ORIGIN/..")

install(TARGETS _native _owner _check LIBRARY DESTINATION ndbridge/_core)
