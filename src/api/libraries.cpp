#include "shoal/libraries.hpp"

#include <vector>

#include "external/gpu_blas.hpp"
#include "external/gpu_solver.hpp"
#include "external/lapack.hpp"
#include "external/magma.hpp"
#include "shoal/devices.hpp"

namespace shoal {

std::vector<LibraryStatus> library_status() {
  std::vector<LibraryStatus> libraries{external::lapack().status(), external::magma().status()};
  if (gpu_platform()) {
    libraries.push_back(external::gpu_blas().status());
    libraries.push_back(external::gpu_solver().status());
  }
  return libraries;
}

}  // namespace shoal
