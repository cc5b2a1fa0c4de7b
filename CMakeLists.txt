cmake_minimum_required(VERSION 3.24)

file(STRINGS include/strew.h version_line REGEX "define STREW_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(strew VERSION ${version} LANGUAGES C
        DESCRIPTION "Exact, fast tensor scatter and gather with reductions")

option(STREW_BUILD_TESTS "Build the C tests and examples" OFF)
option(STREW_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${STREW_WERROR})

# A switch that misses a reduction or a type must not compile.
# On the second line, two flags keep float results exact, whatever flags an embedding project sets.
# The third lets a square root be one instruction, since the library does not link libm.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wvla;-Wstrict-prototypes;-Werror=switch>"
  "$<$<COMPILE_LANGUAGE:C>:-fno-fast-math;-ffp-contract=off;-fno-math-errno>")

# Apple's signbit is a function, so Clang would report each `&` that keeps a loop free of branches.
add_compile_options($<$<PLATFORM_ID:Darwin>:-Wno-bitwise-instead-of-logical>)

# Inlining across files takes a tenth off a small call. Only a Python package asks for it, because
# a static library of such objects would tie its users to this compiler.
if(SKBUILD AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  set(inlines_across_files ON)
endif()

add_subdirectory(src)
include(cmake/install.cmake)
add_subdirectory(onnxruntime)
add_subdirectory(src/cuda)
if(SKBUILD)
  add_subdirectory(python)
endif()

if(STREW_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()
