# shoal::cuda. The runtime is linked statically, so the library loads where there is no driver.

if(SHOAL_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(NOT CMAKE_CUDA_COMPILER)
    return()
  endif()
elseif(NOT SHOAL_CUDA)
  return()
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
