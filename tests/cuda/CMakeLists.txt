# The tests of the CUDA back end, on a GPU or on a simulated one. See docs/cuda.md.
cmake_minimum_required(VERSION 3.24)
project(strew_cuda_tests LANGUAGES C CXX)

option(SIMULATE "Run the back end on the host, under sanitizers" OFF)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../..)
set(STREW_BUILD_TESTS ON CACHE BOOL "")
set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-ffp-contract=off>")
enable_testing()

if(SIMULATE)
  set(STREW_CUDA OFF)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(${sanitizers} -g1)
  add_link_options(${sanitizers})
  add_subdirectory(${root} strew EXCLUDE_FROM_ALL)

  file(GLOB backend_sources CONFIGURE_DEPENDS ${root}/src/cuda/*.cu)
  set_source_files_properties(${backend_sources} PROPERTIES LANGUAGE CXX)
  add_library(strew_cuda SHARED ${backend_sources} host/platform.cpp)
  target_include_directories(strew_cuda PRIVATE . host ${root}/src ${root}/include)
  target_compile_options(strew_cuda PRIVATE -Og -fno-strict-aliasing)
  set_target_properties(strew_cuda PROPERTIES CXX_VISIBILITY_PRESET hidden)
  add_library(device ALIAS strew_cuda)
else()
  set(STREW_CUDA ON)
  find_package(CUDAToolkit REQUIRED)
  add_subdirectory(${root} strew EXCLUDE_FROM_ALL)

  set_target_properties(strew_cuda PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR})
  add_library(device STATIC gpu/device.c)
  target_include_directories(device PRIVATE .)
  target_link_libraries(device PRIVATE CUDA::cudart_static)
  add_dependencies(device strew_cuda)
endif()

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
add_executable(strew_cuda_tests ${test_sources} support.c ${root}/tests/c/harness.c)
target_link_libraries(strew_cuda_tests PRIVATE strew_test_support device)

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
if(NOT SIMULATE)
  expect_message(missing_gpu . "no CUDA (driver is installed|device is visible)")
endif()
