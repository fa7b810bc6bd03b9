// Libraries that shoal opens at first use. One that is absent costs speed, never a feature.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace shoal {

struct LibraryStatus {
  std::string name;
  bool found = false;
  std::string detail;  ///< where it came from, or what was tried and why that failed
};

/// Opens every library that has not been tried yet.
std::vector<LibraryStatus> library_status();

/// Offers a LAPACK with 32-bit integers that the process already has, such as SciPy's.
///
/// The file named by SHOAL_LAPACK_PATH, if set, is the only one tried. Otherwise this offer comes
/// first, then the system's libraries. The choice is made once, at first use, and a later offer is
/// ignored. `lookup` is called then, on that thread, with names such as "dgeev" and, from its
/// BLAS, "dgemm", and returns the routine's address or null. Other threads wait for it: if it takes
/// a lock, such as Python's, do not hold that lock while calling `plan` or `library_status`.
void provide_lapack(std::string origin, std::function<void*(const char* routine)> lookup);

/// Offers folders that may hold the GPU's BLAS and solver, such as those of NVIDIA's wheels. They
/// are tried after a copy that is loaded already, and before the system's.
void provide_gpu_folders(std::vector<std::string> folders);

}  // namespace shoal
