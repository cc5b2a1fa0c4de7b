find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module NumPy)

set(stub ${CMAKE_CURRENT_SOURCE_DIR}/strew/_core.pyi)
set(writer ${CMAKE_CURRENT_SOURCE_DIR}/binding/write_docstrings.py)
add_custom_command(OUTPUT docstrings.h DEPENDS ${writer} ${stub}
                   COMMAND Python::Interpreter ${writer} ${stub} docstrings.h)
add_custom_target(docstrings DEPENDS docstrings.h) # The linter needs the header, but no library.

file(GLOB binding_sources CONFIGURE_DEPENDS binding/*.c)
Python_add_library(_core MODULE WITH_SOABI ${binding_sources})
add_dependencies(_core docstrings)
target_include_directories(_core PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_options(_core PRIVATE "$<$<CONFIG:Release>:-O2;$<$<C_COMPILER_ID:GNU>:-fconserve-stack>>")
set_property(TARGET _core PROPERTY INTERPROCEDURAL_OPTIMIZATION_RELEASE ${inlines_across_files})
target_link_libraries(_core PRIVATE strew_private Python::NumPy)

install(TARGETS _core LIBRARY DESTINATION strew)
