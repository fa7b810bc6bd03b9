# shoal::cuda. The runtime is linked statically, so the library loads where there is no driver.

if(NOT SHOAL_CUDA)
  set(shoal_cuda_outcome "not built: SHOAL_CUDA is ${SHOAL_CUDA}")
  return()
endif()

if(NOT CMAKE_CUDA_COMPILER)
  # CMake would remember that an earlier build found none, and never look again.
  unset(CMAKE_CUDA_COMPILER CACHE)
endif()
if(SHOAL_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    find_program(shoal_nvcc NAMES $ENV{CUDACXX} nvcc PATHS $ENV{CUDA_PATH}/bin NO_CACHE)
    if(shoal_nvcc)
      set(why "${shoal_nvcc} cannot compile a test program (SHOAL_CUDA=ON shows the error)")
    elseif(NOT "$ENV{SHOAL_WHY_NO_WHEELS}" STREQUAL "") # set by nvcc_wheels.py
      set(why "nvcc was not found, and $ENV{SHOAL_WHY_NO_WHEELS}")
    else()
      set(why "nvcc was not found")
    endif()
    set(shoal_cuda_outcome "not built: ${why}")
    return()
  endif()
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --list-gpus RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
  if(no_gpu)
    set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "NVIDIA architectures to compile for")
  else()
    set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "NVIDIA architectures to compile for")
  endif()
endif()

enable_language(CUDA)
# NVIDIA's wheels have no libcudart.so, without which CMake would take another toolkit's or fail.
cmake_path(GET CMAKE_CUDA_COMPILER PARENT_PATH cuda_bin)
if(cuda_bin MATCHES "/nvidia/cu([0-9]+)/bin$")
  set(CUDA_CUDART ${cuda_bin}/../lib/libcudart.so.${CMAKE_MATCH_1} CACHE FILEPATH "")
endif()
find_package(CUDAToolkit 12.4 REQUIRED)
if(CMAKE_VERSION VERSION_LESS 3.25.2) # Debian 12's does not know that nvcc has C++20
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()

shoal_add_gpu_library(cuda)
shoal_compile_kernels(shoal_cuda cuda cu RUNTIME platform/gpu/runtime.cpp)
set_target_properties(shoal_cuda PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
target_compile_options(shoal_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr>")
target_link_libraries(shoal_cuda PRIVATE CUDA::cudart_static)

list(JOIN CMAKE_CUDA_ARCHITECTURES ", " architectures)
set(shoal_cuda_outcome "built for ${architectures} by ${CMAKE_CUDA_COMPILER} (${CUDAToolkit_VERSION})")
