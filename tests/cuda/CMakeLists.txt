# The tests of the CUDA back end, on a simulated device and on a GPU. See docs/cuda.md.
cmake_minimum_required(VERSION 3.24)
project(strew_cuda_tests LANGUAGES C CXX)

option(STREW_CUDA "Also build the real back end, and the tests for a GPU" ON)
option(STREW_BUILD_TESTS "" ON)
enable_testing()

# The core gets the flags of any other build, so that a compiler cache can serve it.
cmake_path(SET root NORMALIZE ${CMAKE_CURRENT_SOURCE_DIR}/../..)
add_subdirectory(${root} strew EXCLUDE_FROM_ALL)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${STREW_WERROR})
add_compile_options(-Wall -Wextra -Wshadow -ffp-contract=off)

# The tests for one kind of device, in a folder of that name with their back end.
function(add_tests kind backend)
  file(GLOB sources CONFIGURE_DEPENDS test_*.c)
  add_executable(${kind}_tests ${sources} support.c ${root}/tests/c/harness.c ${ARGN})
  target_include_directories(${kind}_tests PRIVATE .)
  target_link_libraries(${kind}_tests PRIVATE strew_test_support)
  add_dependencies(${kind}_tests ${backend})
  set_target_properties(${kind}_tests PROPERTIES OUTPUT_NAME tests RUNTIME_OUTPUT_DIRECTORY ${kind})
  set_target_properties(${backend} PROPERTIES
    OUTPUT_NAME strew_cuda LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${kind})
endfunction()

file(GLOB_RECURSE backend_sources CONFIGURE_DEPENDS ${root}/src/cuda/*.cu)
list(FILTER backend_sources EXCLUDE REGEX /platform/gpu/)
set_source_files_properties(${backend_sources} PROPERTIES LANGUAGE CXX)
add_library(simulator SHARED ${backend_sources} ${root}/src/core/problem.c simulator/platform.cpp)
set_target_properties(simulator PROPERTIES
  C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# As in the real build, the small files are compiled as one and the slow ones in parallel.
file(GLOB separate_sources ${root}/src/cuda/kernels/fold_*.cu ${root}/src/cuda/strategies/tiles.cu
     simulator/platform.cpp)
set_source_files_properties(${separate_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(simulator PRIVATE . simulator ${root}/src ${root}/include)
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
target_compile_options(simulator PUBLIC ${sanitizers} -UNDEBUG -Og -g1 -fno-strict-aliasing)
target_link_options(simulator PUBLIC ${sanitizers})
add_tests(simulated simulator)
target_link_libraries(simulated_tests PRIVATE simulator)

if(STREW_CUDA)
  find_package(CUDAToolkit 12.1 REQUIRED)
  add_tests(gpu strew_cuda gpu/device.cpp)
  target_link_libraries(gpu_tests PRIVATE CUDA::cudart_static)

  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  set_property(TARGET strew_cuda PROPERTY
               CUDA_COMPILER_LAUNCHER bash ${CMAKE_CURRENT_SOURCE_DIR}/gpu/keep_reports)
  add_test(NAME kernels COMMAND_EXPAND_LISTS COMMAND Python::Interpreter
           ${CMAKE_CURRENT_SOURCE_DIR}/inspect_kernels.py $<TARGET_OBJECTS:strew_cuda>)

  # The oldest GPU lacks some instructions and holds fewer threads, of which ptxas only warns.
  # Unoptimised, and as one file, the kernels compile for it in a few seconds.
  list(TRANSFORM backend_sources PREPEND --pre-include= OUTPUT_VARIABLE all_sources)
  add_test(NAME kernels_fit_sm_75 COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --cubin -arch=sm_75
           -std=c++17 -DNDEBUG $<$<VERSION_GREATER_EQUAL:${CUDAToolkit_VERSION},13>:-Ofc=max>
           --ptxas-options=--warning-as-error -I${root}/include -I${root}/src
           -I${root}/src/cuda/platform/gpu ${all_sources} -x cu /dev/null -o sm_75.cubin
           COMMAND_EXPAND_LISTS)
endif()

# The loader looks beside the program, so each folder is one installation.
function(expect_message name folder message)
  add_executable(${name} missing.c)
  target_link_libraries(${name} PRIVATE strew::static)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/${folder})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES
    PASS_REGULAR_EXPRESSION ${message} ENVIRONMENT "CUDA_VISIBLE_DEVICES=;${ARGN}")
endfunction()

add_library(old_backend MODULE old_backend.c)
target_include_directories(old_backend PRIVATE ${root}/src ${root}/include)
set_target_properties(old_backend PROPERTIES
  OUTPUT_NAME strew_cuda LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/old)

expect_message(missing_backend alone "no CUDA back end")
expect_message(missing_version old "old/libstrew_cuda.so has version 0.0.0")
expect_message(missing_version_on_path alone "back end libstrew_cuda.so has version 0.0.0"
               LD_LIBRARY_PATH=${CMAKE_BINARY_DIR}/old)
if(STREW_CUDA)
  expect_message(missing_gpu gpu "no CUDA (driver is installed|device is visible)")
endif()
