# The reference loop and the case generator, which the tests of every back end share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(strew_test_support STATIC ${support_sources})
target_include_directories(strew_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(strew_test_support PUBLIC _GNU_SOURCE)
target_link_libraries(strew_test_support PUBLIC strew_private m)

file(GLOB test_sources CONFIGURE_DEPENDS *.c)
add_executable(strew_tests ${test_sources})
target_link_libraries(strew_tests PRIVATE strew_test_support)
add_test(NAME c COMMAND strew_tests)
