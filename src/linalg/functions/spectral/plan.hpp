// Plans for the functions that eigh or svd gives. Where that is one launch, so is the function.
#pragma once

#include <cstddef>
#include <optional>

#include "linalg/eigh_svd/spectral_function.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "linalg/functions/programs/tuning.hpp"
#include "shoal/plan.hpp"

namespace shoal::functions {

/// The function of a Hermitian operation, of polar, or of one of their derivatives.
eigh_svd::SpectralFunction function_of(const Problem& problem);

/// For tests and benchmarks, which send a small matrix through any kernel.
struct SpectralTuning {
  std::optional<eigh_svd::Tuning> factorization;
  std::optional<Tuning> last_stage;  ///< if given, the factorization is a stage of its own
  std::optional<Tuning> iteration = std::nullopt;  ///< if given, polar has no factorization
};

std::size_t hermitian_workspace(const Problem& problem);
Plan plan_hermitian(const Problem& problem, Device device, const SpectralTuning& tuning = {});

std::size_t polar_workspace(const Problem& problem);
Plan plan_polar(const Problem& problem, Device device, const SpectralTuning& tuning = {});

}  // namespace shoal::functions
