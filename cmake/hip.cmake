# shoal::hip. hipcc is called directly, because CMake's HIP language needs files that only ROCm's
# own packages ship.

if(NOT SHOAL_HIP)
  return()
endif()
find_program(SHOAL_HIPCC hipcc PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
if(NOT SHOAL_HIPCC)
  if(SHOAL_HIP STREQUAL "AUTO")
    return()
  endif()
  message(FATAL_ERROR "SHOAL_HIP is ${SHOAL_HIP}, but hipcc was not found")
endif()
cmake_path(GET SHOAL_HIPCC PARENT_PATH hip_bin)
find_library(SHOAL_HIP_RUNTIME amdhip64 HINTS ${hip_bin}/../lib REQUIRED)

list(TRANSFORM SHOAL_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE hip_architectures)
shoal_kernel_units(hip_units hip hip RUNTIME platform/gpu/runtime.cpp)
set(hip_objects)
foreach(source IN LISTS hip_units)
  cmake_path(GET source STEM stem)
  set(object ${PROJECT_BINARY_DIR}/kernels/hip/${stem}.o)
  add_custom_command(
    OUTPUT ${object}
    COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
            ${CMAKE_CXX_COMPILER_LAUNCHER} ${SHOAL_HIPCC} -std=c++20 ${SHOAL_HIP_FLAGS} -fPIC -fvisibility=hidden
            ${hip_architectures}
            -Wno-pass-failed # an unrolling that is declined costs only speed
            -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src
            -MD -MF ${object}.d -c ${source} -o ${object}
    DEPENDS ${source}
    DEPFILE ${object}.d
    COMMENT "Building HIP object ${stem}.o"
    VERBATIM)
  list(APPEND hip_objects ${object})
endforeach()

shoal_add_gpu_library(hip ${hip_objects})
target_link_libraries(shoal_hip PRIVATE ${SHOAL_HIP_RUNTIME})
