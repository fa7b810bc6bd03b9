// SciPy's LAPACK, as a table of routines.
#pragma once

namespace shoal::bindings {

/// The address of a routine of scipy.linalg.cython_lapack, or null. Throws Error if its integers
/// are not of 32 bits.
///
/// It runs at LAPACK's first use, so SciPy is imported only by those who need it. Whatever may lead
/// here must have released the GIL, or it could wait for a thread that waits for the GIL.
void* scipy_routine(const char* routine);

}  // namespace shoal::bindings
