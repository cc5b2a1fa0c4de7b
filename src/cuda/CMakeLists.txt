# The CUDA back end: a library of its own, which the core loads on first use.
if(NOT DEFINED STREW_CUDA)
  set(STREW_CUDA ${PROJECT_IS_TOP_LEVEL})
  if(DEFINED ENV{STREW_CUDA})
    set(STREW_CUDA $ENV{STREW_CUDA})
  endif()
endif()
if(NOT STREW_CUDA)
  return()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT "$ENV{CUDAARCHS}" STREQUAL "")
  set(CMAKE_CUDA_ARCHITECTURES $ENV{CUDAARCHS}) # CMake reads it only in a new build folder.
elseif(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90) # The last also brings PTX, for any later GPU.
  set(default_architectures ON)
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(STATUS "strew: no CUDA compiler was found, so there will be no CUDA back end")
  return()
endif()
enable_language(CUDA)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 12.1)
  message(STATUS "strew: nvcc is older than 12.1, so there will be no CUDA back end")
  return()
endif()
if(default_architectures AND CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 12.8)
  list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cu)
add_library(strew_cuda MODULE ${sources} ../core/problem.c)
target_include_directories(strew_cuda PRIVATE platform/gpu .. ${PROJECT_SOURCE_DIR}/include)
set_target_properties(strew_cuda PROPERTIES
  CUDA_STANDARD 17
  UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0
  CUDA_RUNTIME_LIBRARY Static
  CUDA_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/src)
# nvcc spends about two seconds on the headers of each file, so the small files are compiled as one
# (from CMake 3.31 on). The slow ones stay apart, to compile in parallel.
file(GLOB slow_sources kernels/fold_*.cu strategies/tiles.cu platform/gpu/sort.cu)
set_source_files_properties(${slow_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# These give the CPU's bits: no fused multiply-add, no flushed subnormals, and exact division.
target_compile_options(strew_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--ftz=false;--prec-div=true>")
# Each file is compiled for all architectures at once, since there are only a few files.
target_compile_options(strew_cuda PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--threads=0>)
target_link_libraries(strew_cuda PRIVATE ${CMAKE_DL_LIBS})
# The application may hold another CUDA runtime, whose symbols must not mix with this one's.
target_link_options(strew_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)

if(SKBUILD)
  install(TARGETS strew_cuda LIBRARY DESTINATION strew)
elseif(PROJECT_IS_TOP_LEVEL)
  include(GNUInstallDirs)
  install(TARGETS strew_cuda LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
