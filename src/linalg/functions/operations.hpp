// Matrix functions and equations, and the kernels of their derivatives.
#pragma once

#include "operation/spec.hpp"

namespace shoal::functions {

extern const OperationSpec expm_spec;
extern const OperationSpec sqrtm_spec;
extern const OperationSpec logm_spec;
extern const OperationSpec powmh_spec;
extern const OperationSpec from_eigh_spec;
extern const OperationSpec polar_spec;
extern const OperationSpec solve_sylvester_spec;
extern const OperationSpec solve_continuous_lyapunov_spec;
extern const OperationSpec solve_discrete_lyapunov_spec;
extern const OperationSpec sorted_schur_spec;
extern const OperationSpec expm_frechet_spec;
extern const OperationSpec expmh_frechet_spec;
extern const OperationSpec logmh_frechet_spec;
extern const OperationSpec powmh_frechet_spec;
extern const OperationSpec funmh_frechet_spec;
extern const OperationSpec polar_frechet_spec;
extern const OperationSpec solve_commutator_spec;

/// A square matrix, and a finite power and floor.
void check_power(const Problem& problem);

}  // namespace shoal::functions
