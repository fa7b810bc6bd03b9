#pragma once

#if defined(__CUDACC__) || defined(__HIP__)
#define SHOAL_HOST_DEVICE __attribute__((host, device, always_inline)) inline
#else
#define SHOAL_HOST_DEVICE inline
#endif
