// `plan`: checks a problem, and chooses among the routes that its operation has.
#include "shoal/plan.hpp"

#include <string>

#include "api/registry.hpp"
#include "core/failure.hpp"
#include "external/gpu_environment.hpp"
#include "linalg/simd/plan.hpp"
#include "linalg/simd/tuning.hpp"
#include "operation/if_available.hpp"
#include "operation/one_matrix.hpp"
#include "shoal/devices.hpp"
#include "shoal/routes.hpp"

namespace shoal {
namespace {

[[noreturn]] void refuse_route(const Problem& problem, const std::string& why,
                               Status status = Status::unavailable) {
  fail(problem, status, why + "; use backend auto or native");
}

bool is_empty(const Problem& problem) {
  return problem.batch == 0 || problem.rows == 0 || problem.cols == 0;
}

bool holds(bool (*test)(const Problem&), const Problem& problem) {
  return test != nullptr && test(problem);
}

bool prefers_vendor(const OperationSpec& spec, const Problem& problem, Platform platform) {
  if (is_empty(problem)) return false;
  if (platform == Platform::cpu)
    return !simd::is_faster(problem) && holds(spec.lapack.is_faster, problem);
  // Nothing has been timed on AMD. Only cuBLAS can be told to keep its precision.
  return platform == Platform::cuda && holds(spec.vendor.is_faster, problem) &&
         !external::precision_is_lowered(problem.dtype);
}

Plan plan_vendor(const OperationSpec& spec, const Problem& problem, Device device) {
  device_properties(device);  // throws if there is no such device
  if (device.platform == Platform::cpu) return spec.lapack.plan(problem);
  if (spec.vendor.plan == nullptr) {
    refuse_route(problem, "the vendor's library has no routine for it");
  }
  try {
    return spec.vendor.plan(problem, device);
  } catch (const Error& error) {
    refuse_route(problem, error.what(), error.status());
  }
}

/// Whatever the sizes, and whether or not the library is there.
void require_route(const OperationSpec& spec, const Problem& problem, Platform platform) {
  const bool by_vendor = problem.backend == Backend::vendor;
  const bool by_magma = problem.backend == Backend::magma;
  if (spec.routing == Routing::native_only && (by_vendor || by_magma)) {
    fail(problem, Status::unavailable, "there is only the native route");
  }
  if (by_magma && !holds(spec.magma.serves, problem)) {
    refuse_route(problem, "the MAGMA route has only eig and qr with pivoting");
  }
  if (by_vendor && platform == Platform::cpu && spec.routing == Routing::whole &&
      spec.lapack.plan == nullptr) {
    refuse_route(problem, "there is no LAPACK route");
  }
}

}  // namespace

std::size_t native_workspace_per_matrix(const Problem& problem) {
  checked_signature(problem);
  return spec_of(problem.operation).workspace(problem);
}

Backend preferred_route(const Problem& problem, Platform platform) {
  checked_signature(problem);
  return prefers_vendor(spec_of(problem.operation), problem, platform) ? Backend::vendor
                                                                       : Backend::native;
}

Plan plan(const Problem& problem, Device device) {
  checked_signature(problem);
  const OperationSpec& spec = spec_of(problem.operation);
  require_route(spec, problem, device.platform);
  const bool may_be_native =
      problem.backend == Backend::automatic || problem.backend == Backend::native;
  if (device.platform == Platform::cpu && may_be_native && simd::is_faster(problem))
    return simd::plan(problem, plan_one_natively(problem, device));
  if (is_empty(problem) || spec.routing != Routing::whole) return spec.native(problem, device);
  if (problem.backend == Backend::magma) return spec.magma.plan(problem, device);
  if (problem.backend == Backend::vendor) return plan_vendor(spec, problem, device);
  if (problem.backend == Backend::automatic && prefers_vendor(spec, problem, device.platform)) {
    if (auto found = if_available([&] { return plan_vendor(spec, problem, device); }))
      return *found;
  }
  return spec.native(problem, device);
}

}  // namespace shoal
