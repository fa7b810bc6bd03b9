// The kernels of expm's Frechet derivative.
#include "linalg/functions/exponential/program.hpp"
#include "linalg/functions/programs/kernel.hpp"

SHOAL_LAUNCH_BY_DTYPE(functions::ProgramJob<functions::ExponentialFrechet>);
