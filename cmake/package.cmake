# What `cmake --install` gives find_package(shoal). A wheel takes only the component "python".
include(CMakePackageConfigHelpers)

set(shoal_package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/shoal)
set(shoal_built)
foreach(name shoal cuda hip)
  if(TARGET shoal::${name})
    get_target_property(library shoal::${name} ALIASED_TARGET)
    set_target_properties(${library} PROPERTIES EXPORT_NAME ${name})
    install(TARGETS ${library} EXPORT shoal_${name} COMPONENT development)
    install(EXPORT shoal_${name} NAMESPACE shoal:: DESTINATION ${shoal_package_folder}
      COMPONENT development)
    list(APPEND shoal_built ${name})
  endif()
endforeach()

configure_file(${CMAKE_CURRENT_LIST_DIR}/shoal-config.cmake.in shoal-config.cmake @ONLY)
write_basic_package_version_file(shoal-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/shoal-config.cmake ${PROJECT_BINARY_DIR}/shoal-config-version.cmake
  DESTINATION ${shoal_package_folder} COMPONENT development)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ TYPE INCLUDE COMPONENT development)
