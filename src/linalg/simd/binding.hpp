// Each of these lays out an operation's scratch, lists its transfers, and gives its job, all but
// the `traffic`.
#pragma once

#include "linalg/eigh_svd/spectral_function.hpp"
#include "linalg/simd/staging.hpp"
#include "shoal/plan.hpp"

namespace shoal::simd {

CholeskyJob bind_cholesky(const Problem& problem, const Buffers& buffers, Staging& staging);
LuJob bind_lu(const Problem& problem, const Buffers& buffers, Staging& staging);
TridiagonalJob bind_tridiagonal(const Problem& problem, const Buffers& buffers, Staging& staging);
LdlFactorJob bind_ldl_factor(const Problem& problem, const Buffers& buffers, Staging& staging);
LdlSolveJob bind_ldl_solve(const Problem& problem, const Buffers& buffers, Staging& staging);
QrJob bind_apply_q(const Problem& problem, const Buffers& buffers, Staging& staging);
QrJob bind_qr(const Problem& problem, const Buffers& buffers, Staging& staging);
SvdJob bind_svd(const Problem& problem, const Buffers& buffers, Staging& staging);
EigJob bind_eig(const Problem& problem, const Buffers& buffers, Staging& staging);
ExpmJob bind_expm(const Problem& problem, const Buffers& buffers, Staging& staging);

/// The job points to the `function`, which only a function of the matrix reads.
EighJob bind_eigh(const Problem& problem, const Buffers& buffers, Staging& staging,
                  const eigh_svd::SpectralFunction& function);

}  // namespace shoal::simd
