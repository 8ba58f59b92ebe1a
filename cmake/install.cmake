# What find_package(dualfit) finds. Eigen is compiled in, so it is no dependency.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(dependencies "")
get_target_property(library_type dualfit TYPE)
if(library_type STREQUAL "STATIC_LIBRARY")
  list(APPEND dependencies Threads)
  if(DUALFIT_OPENMP AND OpenMP_CXX_FOUND)
    list(APPEND dependencies OpenMP)
  endif()
endif()
configure_file(cmake/dualfit-config.cmake.in dualfit-config.cmake @ONLY)
write_basic_package_version_file(dualfit-config-version.cmake COMPATIBILITY SameMajorVersion)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME library)
set(package ${CMAKE_INSTALL_LIBDIR}/cmake/dualfit)
install(TARGETS dualfit EXPORT dualfit-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY cpp/include/dualfit TYPE INCLUDE)
install(EXPORT dualfit-targets NAMESPACE dualfit:: DESTINATION ${package})
install(FILES ${PROJECT_BINARY_DIR}/dualfit-config.cmake
              ${PROJECT_BINARY_DIR}/dualfit-config-version.cmake DESTINATION ${package})
