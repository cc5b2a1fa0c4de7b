# Nothing of the runtime's is needed: it hands over its functions when it loads the library.
add_library(strew_onnxruntime MODULE errors.c kernel.c register.c shapes.c strings.c)
target_link_libraries(strew_onnxruntime PRIVATE strew::static)
# The runtime unloads a library with its last session, which would leak the operators and scratch.
target_link_options(strew_onnxruntime PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:-z,nodelete>)

if(SKBUILD)
  install(TARGETS strew_onnxruntime LIBRARY DESTINATION strew)
elseif(PROJECT_IS_TOP_LEVEL)
  install(TARGETS strew_onnxruntime LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()
