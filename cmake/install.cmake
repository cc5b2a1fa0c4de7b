# Installs the header, both libraries, and the files through which CMake and pkg-config find them.
# A wheel holds none of that, and a project that embeds strew decides for itself what to install.
if(SKBUILD OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/strew)

install(FILES include/strew.h TYPE INCLUDE)
install(TARGETS strew_static strew_shared EXPORT strew
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT strew NAMESPACE strew:: FILE strew-targets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(strew-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/strew-config.cmake ${PROJECT_BINARY_DIR}/strew-config-version.cmake
        DESTINATION ${package_dir})

# Relative paths let the prefix be chosen at install time, or moved afterwards.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE include_from_lib)
configure_file(cmake/strew.pc.in strew.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/strew.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
