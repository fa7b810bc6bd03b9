// The kernels of the Frechet derivatives of Hermitian functions and of polar.
#include "linalg/functions/programs/kernel.hpp"
#include "linalg/functions/spectral/frechet.hpp"

SHOAL_LAUNCH_BY_DTYPE(functions::ProgramJob<functions::HermitianFrechet>);
SHOAL_LAUNCH_BY_DTYPE(functions::ProgramJob<functions::PolarFrechet>);
