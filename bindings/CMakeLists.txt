# The Python extension modules: the same sources, linked once against each library that was built.
find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
# nanobind builds for the stable ABI only if it sees this target, which came with CMake 3.26.
# On Linux it has nothing to link.
if(NOT TARGET Python::SABIModule)
  add_library(Python::SABIModule INTERFACE IMPORTED)
endif()

# Not cached: an isolated build has its requirements in a new place each time.
function(shoal_find_python_package package result)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import ${package}; print(${package}.__path__[0])"
    OUTPUT_VARIABLE folder OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

shoal_find_python_package(nanobind nanobind_folder)
set(nanobind_DIR "${nanobind_folder}/cmake")
find_package(nanobind CONFIG REQUIRED)

set(SHOAL_XLA_INCLUDE_DIR "" CACHE PATH "The folder that holds xla/ffi/api (default: jaxlib's)")
if(NOT SHOAL_XLA_INCLUDE_DIR)
  shoal_find_python_package(jaxlib jaxlib_folder)
  set(SHOAL_XLA_INCLUDE_DIR "${jaxlib_folder}/include")
endif()

# Compiled once: the handlers ask the library at run time which platform it drives.
add_library(shoal_xla OBJECT xla.cpp xla_untyped.cpp)
target_compile_features(shoal_xla PRIVATE cxx_std_20)
target_include_directories(shoal_xla PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
target_include_directories(shoal_xla SYSTEM PRIVATE "${SHOAL_XLA_INCLUDE_DIR}")
set_target_properties(shoal_xla PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

function(shoal_add_module platform library)
  if(NOT TARGET ${library})
    return()
  endif()
  set(module _${platform})
  nanobind_add_module(${module} STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN shoal_${platform}
    module.cpp scipy_lapack.cpp)
  target_compile_definitions(${module} PRIVATE SHOAL_MODULE=${module})
  target_include_directories(${module} PRIVATE "${PROJECT_SOURCE_DIR}/src")
  target_link_libraries(${module} PRIVATE shoal_xla ${library})
  # Each module has its own copy of shoal, and of the CUDA runtime: none may bind to another's.
  target_link_options(${module} PRIVATE "LINKER:--exclude-libs,ALL")
  set_target_properties(${module} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS ${module} LIBRARY DESTINATION shoal COMPONENT python)
endfunction()

shoal_add_module(cpu shoal::shoal)
shoal_add_module(cuda shoal::cuda)
shoal_add_module(hip shoal::hip)
