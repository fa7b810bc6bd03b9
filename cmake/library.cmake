# shoal::shoal, the CPU-only library, and the functions that make the same library with a GPU.

include(GNUInstallDirs)
find_package(Threads REQUIRED)

file(GLOB_RECURSE shoal_host_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp)
list(FILTER shoal_host_sources EXCLUDE REGEX "/src/platform/(gpu|emulated|no_gpu)/|_(kernels|simd)\\.cpp$")
file(GLOB_RECURSE shoal_kernel_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*_kernels.cpp)

# What the project's own code is compiled with. Tests and benchmarks use it to reach src/.
add_library(shoal_internal INTERFACE)
target_include_directories(shoal_internal INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(shoal_internal INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-fno-math-errno>")

# These take so long that each scalar type gets a unit of its own, to be built side by side.
set(shoal_slow_kernel_sources
  linalg/cholesky/cholesky_kernels.cpp
  linalg/eig/eig_kernels.cpp
  linalg/eig/register_kernels.cpp
  linalg/eigh/divide_kernels.cpp
  linalg/eigh/small_kernels.cpp
  linalg/functions/exponential/expm_kernels.cpp
  linalg/functions/exponential/frechet_kernels.cpp
  linalg/functions/schur/fused_kernels.cpp
  linalg/functions/spectral/frechet_kernels.cpp
  linalg/lu/lu_kernels.cpp
  linalg/qr/qr_kernels.cpp
  linalg/svd/divide_kernels.cpp
  linalg/svd/small_kernels.cpp
  linalg/svd/tall_kernels.cpp)
# With few jobs, that would only parse their headers again.
if(SHOAL_UNITY OR "$ENV{CMAKE_BUILD_PARALLEL_LEVEL}" MATCHES "^[1-4]$")
  set(shoal_slow_kernel_sources)
endif()

# Lists in `result` the #include lines of the sources that follow, `size` of them to an entry.
function(shoal_batches result size)
  set(batches)
  while(ARGN)
    set(batch "")
    foreach(place RANGE 1 ${size})
      list(POP_FRONT ARGN source)
      if(source)
        file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/src ${source})
        string(APPEND batch "#include \"${path}\"\n")
      endif()
    endforeach()
    list(APPEND batches "${batch}")
  endwhile()
  set(${result} "${batches}" PARENT_SCOPE)
endfunction()

# Writes the translation units of a target's kernels, each named after its first source, and lists
# them in `result`.
#
# Host code names a GPU's kernels only weakly, and that takes nothing out of a static library. So
# each unit defines a symbol, and the unit of the `runtime` source, which every program needs, names
# them all.
function(shoal_kernel_units result target extension)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" RUNTIME "")
  string(TOUPPER ${target} macro)
  set(folder ${PROJECT_BINARY_DIR}/kernels/${target})
  set(units)
  set(symbols)
  # The CPU's kernels are tested as users get them, and nvcc is slower on a larger unit.
  set(size 1)
  if(SHOAL_UNITY AND target MATCHES "^(hip|emulated)$")
    set(size 7)
  endif()
  shoal_batches(batches ${size} ${shoal_kernel_sources})
  foreach(batch IN LISTS batches)
    string(REGEX MATCH "[^\"]+\\.cpp" path "${batch}")
    string(REGEX REPLACE "^linalg/|_kernels\\.cpp$" "" stem ${path})
    string(MAKE_C_IDENTIFIER ${stem} stem)
    set(scalars all)
    if(path IN_LIST shoal_slow_kernel_sources)
      set(scalars complex128 float64 complex64 float32)
    endif()
    foreach(scalar IN LISTS scalars)
      set(text "#define SHOAL_TARGET_${macro}\n")
      if(NOT scalar STREQUAL "all")
        string(APPEND text "#define SHOAL_SCALAR ${scalar}\n")
      endif()
      set(symbol shoal_${target}_${stem}_${scalar})
      file(CONFIGURE OUTPUT ${folder}/${stem}_${scalar}.${extension}
        CONTENT "${text}${batch}char ${symbol};\n")
      list(APPEND units ${folder}/${stem}_${scalar}.${extension})
      list(APPEND symbols ${symbol})
    endforeach()
  endforeach()
  if(arg_RUNTIME)
    list(JOIN symbols ", " declared)
    list(JOIN symbols ", &" addresses)
    file(CONFIGURE OUTPUT ${folder}/runtime.cpp CONTENT
      "#define SHOAL_TARGET_${macro}\n#include \"${arg_RUNTIME}\"\nextern char ${declared};\nchar* shoal_kernel_units[] = {&${addresses}};\n")
    list(APPEND units ${folder}/runtime.cpp)
  endif()
  set(${result} ${units} PARENT_SCOPE)
endfunction()

# These checks double the time to compile a kernel. ASan catches a bad pointer when it is used.
# UBSan's other checks trap, and ASan then prints the stack.
set(shoal_light_sanitizers -fsanitize-undefined-trap-on-error
  -fno-sanitize-address-use-after-scope -fno-sanitize=null,object-size,pointer-overflow,vptr)

function(shoal_compile_kernels library target extension)
  shoal_kernel_units(units ${target} ${extension} ${ARGN})
  target_sources(${library} PRIVATE ${units})
  if(target STREQUAL "emulated")
    # ASan's checks compile faster as calls, and the lanes spend little of their time in a kernel.
    set(as_calls "$<$<CXX_COMPILER_ID:GNU>:--param=asan-instrumentation-with-call-threshold=0>")
    set_source_files_properties(${units} PROPERTIES COMPILE_OPTIONS "${shoal_light_sanitizers};${as_calls}")
  endif()
endfunction()

add_library(shoal_cpu_kernels OBJECT)
target_link_libraries(shoal_cpu_kernels PRIVATE shoal_internal)
# Packing two or three entries in a vector stalls the loads that follow, and is a net loss. This also
# drops the sanitizers: the emulated lanes check the same source, and ccache has these objects.
set_target_properties(shoal_cpu_kernels PROPERTIES COMPILE_OPTIONS -fno-tree-vectorize)
shoal_compile_kernels(shoal_cpu_kernels cpu cpp)

include(${CMAKE_CURRENT_LIST_DIR}/simd.cmake)

add_library(shoal_host OBJECT ${shoal_host_sources})
target_link_libraries(shoal_host PRIVATE shoal_internal)
if(SHOAL_UNITY)
  set_target_properties(shoal_host PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 26)
  # GCC takes the included sources for headers, where a local type would be a mistake.
  target_compile_options(shoal_host PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>")
endif()
if(TARGET shoal_avx2)
  target_compile_definitions(shoal_host PRIVATE SHOAL_HAS_AVX)
endif()

# Every library holds the host code and the CPU back end, so a program links one only.
function(shoal_add_library library)
  add_library(${library} STATIC ${ARGN}
    $<TARGET_OBJECTS:shoal_host> $<TARGET_OBJECTS:shoal_cpu_kernels> ${shoal_simd_objects})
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

function(shoal_add_gpu_library name)
  shoal_add_library(shoal_${name} ${ARGN})
  add_library(shoal::${name} ALIAS shoal_${name})
endfunction()

shoal_add_library(shoal ${PROJECT_SOURCE_DIR}/src/platform/no_gpu/runtime.cpp)
add_library(shoal::shoal ALIAS shoal)
