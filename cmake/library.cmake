# shoal::shoal, the CPU-only library, and the functions that make the same library with a GPU.

include(GNUInstallDirs)
find_package(Threads REQUIRED)

file(GLOB_RECURSE shoal_host_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp)
list(FILTER shoal_host_sources EXCLUDE REGEX "/src/platform/(gpu|emulated)/|_kernels\\.cpp$")
file(GLOB_RECURSE shoal_kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*_kernels.cpp)

# What the project's own code is compiled with. Tests and benchmarks use it to reach src/.
add_library(shoal_internal INTERFACE)
target_include_directories(shoal_internal INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(shoal_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-fno-math-errno>")

# One translation unit for each kernel source and scalar type, so that they build side by side.
# A `*_light_kernels.cpp` has all the types in one unit, since its headers cost more than its code.
function(shoal_kernel_units result target extension)
  string(TOUPPER ${target} macro)
  set(units)
  foreach(source IN LISTS shoal_kernel_sources)
    cmake_path(GET source STEM stem)
    file(RELATIVE_PATH header ${PROJECT_SOURCE_DIR}/src ${source})
    set(scalars complex128 float64 complex64 float32)
    if(stem MATCHES "_light_kernels$")
      set(scalars float32)
    endif()
    foreach(scalar IN LISTS scalars)
      set(unit ${PROJECT_BINARY_DIR}/kernels/${target}/${stem}_${scalar}.${extension})
      file(CONFIGURE OUTPUT ${unit} CONTENT
        "#define SHOAL_TARGET_${macro}\n#define SHOAL_SCALAR ${scalar}\n#include \"${header}\"\n")
      list(APPEND units ${unit})
    endforeach()
  endforeach()
  set(${result} ${units} PARENT_SCOPE)
endfunction()

function(shoal_compile_kernels library target extension)
  shoal_kernel_units(units ${target} ${extension})
  target_sources(${library} PRIVATE ${units})
  if(SHOAL_SANITIZE)
    # These double the time to compile a kernel. ASan catches a bad pointer when it is used.
    set_source_files_properties(${units} PROPERTIES COMPILE_OPTIONS
      "-fno-sanitize-address-use-after-scope;-fno-sanitize=null,object-size,pointer-overflow,vptr")
  endif()
endfunction()

add_library(shoal_cpu_kernels OBJECT)
target_link_libraries(shoal_cpu_kernels PRIVATE shoal_internal)
# Packing two or three entries in a vector stalls the loads that follow, and is a net loss.
target_compile_options(shoal_cpu_kernels PRIVATE -fno-tree-vectorize)
shoal_compile_kernels(shoal_cpu_kernels cpu cpp)

add_library(shoal_gpu_host OBJECT EXCLUDE_FROM_ALL ${shoal_host_sources})
target_link_libraries(shoal_gpu_host PRIVATE shoal_internal)
target_compile_definitions(shoal_gpu_host PRIVATE SHOAL_WITH_GPU)

function(shoal_add_library library)
  add_library(${library} STATIC ${ARGN} $<TARGET_OBJECTS:shoal_cpu_kernels>)
  target_compile_features(${library} PUBLIC cxx_std_20)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE
    $<BUILD_INTERFACE:shoal_internal> Threads::Threads ${CMAKE_DL_LIBS})
  # A project that has only C would leave out the C++ runtime.
  set(runtime ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
  list(FILTER runtime INCLUDE REGEX "c\\+\\+|^m$")
  list(TRANSFORM runtime REPLACE ".+" "$<INSTALL_INTERFACE:$<$<LINK_LANGUAGE:C>:\\0>>")
  target_link_libraries(${library} INTERFACE ${runtime})
endfunction()

# shoal::<name> holds the CPU back end too, so a program links one library only.
function(shoal_add_gpu_library name)
  shoal_add_library(shoal_${name} ${ARGN} $<TARGET_OBJECTS:shoal_gpu_host>)
  target_compile_definitions(shoal_${name} PRIVATE SHOAL_WITH_GPU)
  add_library(shoal::${name} ALIAS shoal_${name})
endfunction()

shoal_add_library(shoal ${shoal_host_sources})
add_library(shoal::shoal ALIAS shoal)
