# Only the header is needed: the runtime hands over its functions when it loads the library.
find_path(STREW_ONNXRUNTIME_INCLUDE_DIR onnxruntime_c_api.h
          PATH_SUFFIXES onnxruntime onnxruntime/core/session)
if(STREW_ONNXRUNTIME_INCLUDE_DIR)
  file(STRINGS ${STREW_ONNXRUNTIME_INCLUDE_DIR}/onnxruntime_c_api.h api_version
       REGEX "^#define ORT_API_VERSION")
  string(REGEX MATCH "[0-9]+" api_version "${api_version}")
endif()
if(NOT STREW_ONNXRUNTIME_INCLUDE_DIR OR api_version LESS 18)
  message(STATUS "strew: no headers of ONNX Runtime 1.18 or later, so its library is left out")
  return()
endif()

add_library(strew_onnxruntime MODULE errors.c kernel.c register.c shapes.c strings.c)
target_include_directories(strew_onnxruntime SYSTEM PRIVATE ${STREW_ONNXRUNTIME_INCLUDE_DIR})
target_link_libraries(strew_onnxruntime PRIVATE strew::static)
# The runtime unloads a library with its last session, which would leak the operators and scratch.
target_link_options(strew_onnxruntime PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

if(SKBUILD)
  install(TARGETS strew_onnxruntime LIBRARY DESTINATION strew)
elseif(PROJECT_IS_TOP_LEVEL)
  install(TARGETS strew_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
