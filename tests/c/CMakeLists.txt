# The reference loop and the case generator, which the tests of every back end share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(strew_test_support STATIC ${support_sources})
target_include_directories(strew_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(strew_test_support PUBLIC _GNU_SOURCE)
target_link_libraries(strew_test_support PUBLIC strew_private m)
# The reference takes most of a test's time, and nothing is learnt from its races or its coverage.
if(CMAKE_C_FLAGS MATCHES "-fsanitize=thread|-fprofile-arcs")
  target_compile_options(strew_test_support PRIVATE -O2 -fno-sanitize=thread -fno-profile-arcs -fno-test-coverage)
endif()
# A sanitizer makes the kernels take longer to optimise than to run.
foreach(isa baseline avx2 avx512)
  if(CMAKE_C_FLAGS MATCHES "-fsanitize=" AND TARGET strew_kernels_${isa})
    target_compile_options(strew_kernels_${isa} PRIVATE -O0)
  endif()
endforeach()

# A user's module that holds the static library, for the tests to unload.
add_library(strew_plugin MODULE plugin/plugin.c)
target_link_libraries(strew_plugin PRIVATE strew::static)

file(GLOB test_sources CONFIGURE_DEPENDS *.c)
add_executable(strew_tests ${test_sources})
target_link_libraries(strew_tests PRIVATE strew_test_support)
add_dependencies(strew_tests strew_shared strew_plugin)
target_compile_definitions(strew_tests PRIVATE SHARED_LIBRARY="$<TARGET_FILE:strew_shared>"
                           PLUGIN="$<TARGET_FILE:strew_plugin>")
add_test(NAME c COMMAND strew_tests)
if(CMAKE_EXECUTABLE_FORMAT STREQUAL ELF)
  add_test(NAME binary COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/inspect_library.sh
           ${PROJECT_SOURCE_DIR}/include/strew.h $<TARGET_FILE:strew_shared>
           ${CMAKE_NM} ${CMAKE_OBJDUMP})
endif()
add_test(NAME manual COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check_manual.sh
         ${PROJECT_SOURCE_DIR}/include/strew.h ${PROJECT_SOURCE_DIR}/docs/c.md)

if(CMAKE_C_FLAGS MATCHES "-fsanitize=")
  target_compile_definitions(strew_tests PRIVATE SANITIZED)
endif()

# Only Clang can link this one, so it is built on request.
add_executable(strew_fuzz EXCLUDE_FROM_ALL fuzz/calls.c)
target_link_libraries(strew_fuzz PRIVATE strew_test_support)
target_link_options(strew_fuzz PRIVATE -fsanitize=fuzzer)

# The example sees only the public header and the shared library, as a user's program would.
add_executable(strew_example ${PROJECT_SOURCE_DIR}/examples/neighbours.c)
target_link_libraries(strew_example PRIVATE strew::shared)
add_test(NAME example COMMAND strew_example)
set_tests_properties(example PROPERTIES PASS_REGULAR_EXPRESSION
  "node 0: 5 50\nnode 1: 1 10\nnode 2: 0 0\nnode 3: 2 20\nrefused: index 9 at position 1 ")
