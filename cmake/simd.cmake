# Compiles each *_simd.cpp once for each of the CPU's instruction sets, into `shoal_simd_objects`.

file(GLOB_RECURSE shoal_simd_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*_simd.cpp)

function(shoal_add_instruction_set set)
  add_library(shoal_${set} OBJECT ${shoal_simd_sources})
  target_link_libraries(shoal_${set} PRIVATE shoal_internal)
  target_compile_definitions(shoal_${set} PRIVATE SHOAL_SIMD_SET=${set})
  # With no contraction, every set that has a fused multiply-add gives the same bits.
  target_compile_options(shoal_${set} PRIVATE -ffp-contract=off "$<$<CXX_COMPILER_ID:GNU>:-fpeel-loops>" ${ARGN})
  set(shoal_simd_objects ${shoal_simd_objects} $<TARGET_OBJECTS:shoal_${set}> PARENT_SCOPE)
endfunction()

if(SHOAL_SANITIZE)
  shoal_add_instruction_set(baseline ${shoal_light_sanitizers})
  return()
endif()

# Even a debug build inlines, or it would leave wide copies of shared functions for the linker.
shoal_add_instruction_set(baseline -O2)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  shoal_add_instruction_set(avx2 -O2 -mavx2 -mfma -mno-avx512f -mprefer-vector-width=256)
  # GCC 12 warns of the undefined vectors in its own intrinsics.
  shoal_add_instruction_set(avx512 -O2 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma
    -mprefer-vector-width=512 "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>" -Wno-uninitialized)
endif()
