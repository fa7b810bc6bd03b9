# *_route_test.cpp runs against every library that was built, *_cuda_test.cpp and
# *_emulated_test.cpp against theirs, and any other *_test.cpp against the CPU-only one.
include(FetchContent)
set(INSTALL_GTEST OFF)
FetchContent_Declare(GTest
  URL https://github.com/google/googletest/archive/refs/tags/v1.15.2.tar.gz
  DOWNLOAD_EXTRACT_TIMESTAMP ON
  FIND_PACKAGE_ARGS)
FetchContent_MakeAvailable(GTest)
include(GoogleTest)

add_library(shoal_test_settings INTERFACE)
target_include_directories(shoal_test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(shoal_test_settings INTERFACE shoal_internal GTest::gtest)
target_compile_options(shoal_test_settings INTERFACE -O1)

file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
file(GLOB route_tests CONFIGURE_DEPENDS *_route_test.cpp)
file(GLOB cpu_tests CONFIGURE_DEPENDS *_test.cpp)
list(FILTER cpu_tests EXCLUDE REGEX "_(route|cuda|emulated)_test\\.cpp$")

add_library(shoal_route_tests OBJECT ${support} ${route_tests})
target_link_libraries(shoal_route_tests PUBLIC shoal_test_settings)
# They hold no kernel, so they go without the sanitizers, and ccache serves both builds with one
# compilation. Only one source is told which build it is in.
set_target_properties(shoal_route_tests PROPERTIES COMPILE_OPTIONS -g0)
set_source_files_properties(support/sanitized.cpp PROPERTIES
  COMPILE_DEFINITIONS SHOAL_SANITIZED=$<BOOL:${SHOAL_SANITIZE}>)
# To parse these takes nearly half of a test's time to compile.
target_precompile_headers(shoal_route_tests PRIVATE
  <gtest/gtest.h> <algorithm> <complex> <functional> <optional> <random> <span>)

add_library(shoal_mock_magma MODULE mocks/magma.cpp)
target_compile_features(shoal_mock_magma PRIVATE cxx_std_20)
target_link_libraries(shoal_mock_magma PRIVATE ${CMAKE_DL_LIBS})
set_source_files_properties(loader_test.cpp magma_route_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SHOAL_MOCK_MAGMA="$<TARGET_FILE:shoal_mock_magma>")

set_source_files_properties(c_api_test.cpp PROPERTIES
  COMPILE_DEFINITIONS SHOAL_C_HEADER="${PROJECT_SOURCE_DIR}/include/shoal/shoal.h")

# Beside the emulated lanes, LAPACK stands in for the GPU's libraries.
find_library(SHOAL_LAPACK_FILE NAMES liblapack.so.3)
if(TARGET shoal::emulated AND SHOAL_LAPACK_FILE)
  add_library(shoal_mock_vendor MODULE mocks/vendor.cpp)
  target_compile_definitions(shoal_mock_vendor PRIVATE SHOAL_LAPACK_FILE="${SHOAL_LAPACK_FILE}")
  target_compile_options(shoal_mock_vendor PRIVATE -O0)
  set(mock ${CMAKE_CURRENT_BINARY_DIR}/libshoal_mock_vendor.so)
endif()

function(shoal_add_tests name library)
  add_executable(shoal_${name}_tests ${ARGN})
  add_dependencies(shoal_${name}_tests shoal_mock_magma)
  target_link_libraries(shoal_${name}_tests PRIVATE
    shoal_route_tests ${library} GTest::gtest_main ${CMAKE_DL_LIBS})
  if(name STREQUAL "cpu" AND NOT SHOAL_SANITIZE)
    gtest_discover_tests(shoal_${name}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
    return()
  endif()
  set(libraries)
  if(name STREQUAL "emulated")
    set(libraries "SHOAL_CUBLAS_PATH=${mock};SHOAL_CUSOLVER_PATH=${mock}")
    if(mock)
      add_dependencies(shoal_${name}_tests shoal_mock_vendor)
    endif()
  endif()
  # With the sanitizers or a GPU's kernels, to start the program takes longer than most of its tests.
  foreach(shard RANGE 15)
    add_test(NAME Shard${shard}/${name} COMMAND shoal_${name}_tests --gtest_brief=1)
    set_tests_properties(Shard${shard}/${name} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=16;GTEST_SHARD_INDEX=${shard};ASAN_OPTIONS=handle_sigill=1:handle_sigtrap=1;${libraries}")
  endforeach()
endfunction()

shoal_add_tests(cpu shoal::shoal ${cpu_tests})
foreach(name cuda hip emulated)
  if(TARGET shoal::${name})
    file(GLOB own_tests CONFIGURE_DEPENDS *_${name}_test.cpp)
    shoal_add_tests(${name} shoal::${name} ${own_tests})
  endif()
endforeach()
if(TARGET shoal::cuda)
  target_link_libraries(shoal_cuda_tests PRIVATE CUDA::cudart_static)
endif()

# A process chooses its instruction set once, and the sparse products have no route for each.
if(TARGET shoal_avx2)
  foreach(set baseline avx2)
    add_test(NAME SparseRoute/${set} COMMAND shoal_cpu_tests --gtest_brief=1 --gtest_filter=SparseRoute.*)
    set_tests_properties(SparseRoute/${set} PROPERTIES
      ENVIRONMENT SHOAL_SIMD=${set} FAIL_REGULAR_EXPRESSION " 0 tests ")
  endforeach()
endif()

add_executable(shoal_example ${PROJECT_SOURCE_DIR}/examples/eigenvalues.cpp)
target_link_libraries(shoal_example PRIVATE shoal::shoal)
add_test(NAME Example.PrintsEigenvalues COMMAND shoal_example)
set_tests_properties(Example.PrintsEigenvalues PROPERTIES
  PASS_REGULAR_EXPRESSION "^\\(0,2\\) \\(0,-2\\) \\(3,0\\) \\(1,0\\)")

# The linker keeps one copy of an inline function, and might keep one with wider instructions.
foreach(set avx2 avx512)
  if(TARGET shoal_${set})
    add_test(NAME Simd.SharesNoFunctionWithOtherSets/${set} COMMAND_EXPAND_LISTS
      COMMAND sh -c "symbols=$(${CMAKE_NM} --defined-only --extern-only \"$@\") &&
        ! echo \"$symbols\" | grep ' [TW] ' | grep -v -e ${set} -e InstructionSetE"
        nm $<TARGET_OBJECTS:shoal_${set}>)
  endif()
endforeach()
