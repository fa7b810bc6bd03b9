// For tests and benchmarks: finds an operation's family, to plan it with a tuning of their own.
#pragma once

#include "api/registry.hpp"
#include "core/failure.hpp"
#include "linalg/cholesky/plan.hpp"
#include "linalg/cholesky/vendor_route.hpp"
#include "linalg/eig/vendor_route.hpp"
#include "linalg/eigh/vendor_route.hpp"
#include "linalg/lu/plan.hpp"
#include "linalg/lu/vendor_route.hpp"
#include "linalg/qr/plan.hpp"
#include "linalg/qr/vendor_route.hpp"
#include "linalg/svd/vendor_route.hpp"

namespace shoal {

inline const blocked::Factorization& factorization_of(const Problem& problem) {
  const auto planner = spec_of(problem.operation).native;
  if (planner == cholesky::plan) return cholesky::native;
  if (planner == lu::plan) return lu::native;
  if (planner == qr::plan) return qr::native;
  fail_unlisted(problem);
}

inline Plan plan_vendor(const Problem& problem, Device device, const vendor::Tuning& tuning) {
  if (problem.operation == Operation::eig) return eig::plan_vendor(problem, device, tuning);
  if (problem.operation == Operation::eigh) return eigh::plan_vendor(problem, device, tuning);
  if (problem.operation == Operation::svd) return svd::plan_vendor(problem, device, tuning);
  const blocked::Factorization* const family = &factorization_of(problem);
  if (family == &cholesky::native) return cholesky::plan_vendor(problem, device, tuning);
  if (family == &lu::native) return lu::plan_vendor(problem, device, tuning);
  return qr::plan_vendor(problem, device, tuning);
}

}  // namespace shoal
