# shoal::hip. hipcc is called directly, because CMake's HIP language needs files that only ROCm's
# own packages ship.

if(NOT SHOAL_HIP)
  set(shoal_hip_outcome "not built: SHOAL_HIP is ${SHOAL_HIP}")
  return()
endif()
find_program(SHOAL_HIPCC hipcc PATHS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin)
if(NOT SHOAL_HIPCC)
  if(SHOAL_HIP STREQUAL "AUTO")
    set(shoal_hip_outcome "not built: hipcc was not found")
    return()
  endif()
  message(FATAL_ERROR "SHOAL_HIP is ${SHOAL_HIP}, but hipcc was not found")
endif()
cmake_path(GET SHOAL_HIPCC PARENT_PATH hip_bin)
find_library(SHOAL_HIP_RUNTIME amdhip64 HINTS ${hip_bin}/../lib REQUIRED)

# Lists the architectures of this machine's GPUs, by whether hipcc can compile for them.
function(shoal_find_amd_gpus known unknown)
  find_program(enumerator rocm_agent_enumerator HINTS ${hip_bin} NO_CACHE)
  execute_process(COMMAND ${enumerator} OUTPUT_VARIABLE agents ERROR_QUIET)
  string(REGEX MATCHALL "gfx[1-9][0-9a-f]+" agents "${agents}") # gfx000 is the CPU
  list(REMOVE_DUPLICATES agents)
  set(probe ${PROJECT_BINARY_DIR}/kernels/probe.hip)
  file(WRITE ${probe} "")
  set(accepted)
  set(refused)
  foreach(agent IN LISTS agents)
    execute_process(
      COMMAND ${CMAKE_COMMAND} -E env HIP_PLATFORM=amd
              ${SHOAL_HIPCC} --offload-arch=${agent} -c ${probe} -o ${probe}.o
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      list(APPEND refused ${agent})
    else()
      list(APPEND accepted ${agent})
    endif()
  endforeach()
  set(${known} ${accepted} PARENT_SCOPE)
  set(${unknown} ${refused} PARENT_SCOPE)
endfunction()

set(hip_targets ${SHOAL_HIP_ARCHITECTURES})
set(hip_remark)
if(NOT hip_targets)
  shoal_find_amd_gpus(hip_targets hip_unknown)
  list(JOIN hip_unknown ", " hip_unknown)
  if(hip_unknown AND NOT hip_targets)
    set(shoal_hip_outcome "not built: ${SHOAL_HIPCC} cannot compile for this machine's ${hip_unknown}")
    if(SHOAL_HIP STREQUAL "AUTO")
      return()
    endif()
    message(FATAL_ERROR "SHOAL_HIP is ${SHOAL_HIP}, but it is ${shoal_hip_outcome}")
  elseif(hip_unknown)
    set(hip_remark ", which cannot compile for ${hip_unknown}")
  elseif(NOT hip_targets)
    set(hip_targets gfx90a)
    set(hip_remark ", though no AMD GPU was found")
  endif()
endif()

list(TRANSFORM hip_targets PREPEND --offload-arch= OUTPUT_VARIABLE hip_architectures)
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

list(JOIN hip_targets ", " architectures)
set(shoal_hip_outcome "built for ${architectures} by ${SHOAL_HIPCC}${hip_remark}")
