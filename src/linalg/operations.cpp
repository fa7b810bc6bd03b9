// The table of operations, and the route that `plan` chooses for any of them.
#include <array>
#include <string>

#include "core/failure.hpp"
#include "external/gpu_environment.hpp"
#include "linalg/cholesky/lapack_route.hpp"
#include "linalg/cholesky_update/plan.hpp"
#include "linalg/direct/plan.hpp"
#include "linalg/eig/lapack_route.hpp"
#include "linalg/eig/plan.hpp"
#include "linalg/eigh/lapack_route.hpp"
#include "linalg/eigh/plan.hpp"
#include "linalg/eigh_cotangent/plan.hpp"
#include "linalg/generalized/plan.hpp"
#include "linalg/least_squares/plan.hpp"
#include "linalg/lu/lapack_route.hpp"
#include "linalg/magma/plan.hpp"
#include "linalg/permutation/plan.hpp"
#include "linalg/qr/lapack_route.hpp"
#include "linalg/routes/choice.hpp"
#include "linalg/svd/lapack_route.hpp"
#include "linalg/svd/plan.hpp"
#include "linalg/thresholds.hpp"
#include "linalg/tridiagonal_form/plan.hpp"
#include "linalg/tridiagonal_solve/plan.hpp"
#include "linalg/vendor/plan.hpp"
#include "random/plan.hpp"
#include "shoal/plan.hpp"
#include "shoal/routes.hpp"
#include "sparse/plan.hpp"

namespace shoal {
namespace {

struct Entry {
  std::string_view name;
  std::size_t (*workspace_per_matrix)(const Problem&);
  Plan (*plan_native)(const Problem&, Device);
  Plan (*plan_lapack)(const Problem&);  ///< null if there is none
  /// Made of other operations, for each of which `plan_native` takes the problem's back end.
  bool composed = false;
};

// In the order of `Operation`.
constexpr std::array operations{
    Entry{"eig", eig::workspace_per_matrix, eig::plan, eig::plan_lapack},
    Entry{"schur", eig::workspace_per_matrix, eig::plan, eig::plan_lapack},
    Entry{"hessenberg", eig::workspace_per_matrix, eig::plan, eig::plan_lapack},
    Entry{"eigh", eigh::workspace_per_matrix, eigh::plan, eigh::plan_lapack},
    Entry{"svd", svd::workspace_per_matrix, svd::plan, svd::plan_lapack},
    Entry{"qr", direct::workspace_per_matrix, direct::plan, qr::plan_lapack},
    Entry{"householder_product", direct::workspace_per_matrix, direct::plan, qr::plan_lapack},
    Entry{"apply_q", direct::workspace_per_matrix, direct::plan, qr::plan_lapack},
    Entry{"cholesky", direct::workspace_per_matrix, direct::plan, cholesky::plan_lapack},
    Entry{"cho_solve", direct::workspace_per_matrix, direct::plan, cholesky::plan_lapack},
    Entry{"lu_factor", direct::workspace_per_matrix, direct::plan, lu::plan_lapack},
    Entry{"lu_solve", direct::workspace_per_matrix, direct::plan, lu::plan_lapack},
    Entry{"solve_triangular", direct::workspace_per_matrix, direct::plan, lu::plan_lapack},
    Entry{"solve", direct::workspace_per_matrix, direct::plan, lu::plan_lapack},
    Entry{"inv", direct::workspace_per_matrix, direct::plan, lu::plan_lapack},
    Entry{"det", direct::workspace_per_matrix, direct::plan, lu::plan_lapack},
    Entry{"slogdet", direct::workspace_per_matrix, direct::plan, lu::plan_lapack},
    Entry{"lstsq", least_squares::workspace_per_matrix, least_squares::plan, nullptr, true},
    Entry{"pinv", least_squares::workspace_per_matrix, least_squares::plan, nullptr, true},
    Entry{"generalized_eigh", generalized::workspace_per_matrix, generalized::plan, nullptr, true},
    Entry{"tridiagonal", tridiagonal_form::workspace_per_matrix, tridiagonal_form::plan, nullptr},
    Entry{"cholesky_update", cholesky_update::workspace_per_matrix, cholesky_update::plan, nullptr},
    Entry{"pivots_to_permutation", permutation::workspace_per_matrix, permutation::plan, nullptr},
    Entry{"tridiagonal_solve", tridiagonal_solve::workspace_per_matrix, tridiagonal_solve::plan,
          nullptr},
    Entry{"eigh_cotangent", eigh_cotangent::workspace_per_matrix, eigh_cotangent::plan, nullptr},
    Entry{"csr_matmul", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"coo_matmul", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"csr_todense", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"coo_todense", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"csr_fromdense", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"coo_fromdense", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"csr_tocoo", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"coo_tocsr", sparse::workspace_per_matrix, sparse::plan, nullptr},
    Entry{"threefry2x32", random::workspace_per_matrix, random::plan, nullptr},
    Entry{"random_key", random::workspace_per_matrix, random::plan, nullptr},
    Entry{"random_split", random::workspace_per_matrix, random::plan, nullptr},
    Entry{"random_bits", random::workspace_per_matrix, random::plan, nullptr},
    Entry{"random_uniform", random::workspace_per_matrix, random::plan, nullptr},
    Entry{"random_normal", random::workspace_per_matrix, random::plan, nullptr},
};
static_assert(operations.size() == operation_count);

const Entry& entry(Operation operation) {
  const auto index = static_cast<std::size_t>(operation);
  if (index >= operations.size()) {
    throw Error(Status::invalid_argument, "there is no operation " + std::to_string(index));
  }
  return operations[index];
}

bool is_empty(const Problem& problem) {
  return problem.batch == 0 || problem.rows == 0 || problem.cols == 0;
}

bool prefers_vendor(const Problem& problem, Platform platform) {
  if (is_empty(problem) || is_native_only(problem.operation)) return false;
  if (platform == Platform::cpu) {
    const Entry& routes = entry(problem.operation);
    return (routes.plan_lapack != nullptr || routes.composed) && lapack_is_faster(problem);
  }
  // Nothing has been timed on AMD. Only cuBLAS can be told to keep its precision.
  return platform == Platform::cuda && routes::vendor_is_faster(problem) &&
         !external::precision_is_lowered(problem.dtype);
}

Plan plan_vendor(const Problem& problem, Device device) {
  device_properties(device);  // throws if there is no such device
  if (device.platform != Platform::cpu) return vendor::plan(problem, device);
  return entry(problem.operation).plan_lapack(problem);
}

/// Whatever the sizes, and whether or not the library is there.
void require_route(const Problem& problem, Platform platform) {
  const Entry& routes = entry(problem.operation);
  if (is_native_only(problem.operation) &&
      (problem.backend == Backend::vendor || problem.backend == Backend::magma)) {
    fail(problem, Status::unavailable, "there is only the native route");
  }
  if (problem.backend == Backend::magma && !magma::serves(problem)) {
    fail(problem, Status::unavailable,
         "the MAGMA route has only eig and qr with pivoting; use backend auto or native");
  }
  if (problem.backend == Backend::vendor && platform == Platform::cpu &&
      routes.plan_lapack == nullptr && !routes.composed) {
    fail(problem, Status::unavailable, "there is no LAPACK route; use backend auto or native");
  }
}

}  // namespace

std::string_view name(Operation operation) { return entry(operation).name; }

std::size_t native_workspace_per_matrix(const Problem& problem) {
  output_shapes(problem);  // throws if the problem is not valid
  return entry(problem.operation).workspace_per_matrix(problem);
}

Backend preferred_route(const Problem& problem, Platform platform) {
  output_shapes(problem);
  return prefers_vendor(problem, platform) ? Backend::vendor : Backend::native;
}

Plan plan(const Problem& problem, Device device) {
  output_shapes(problem);
  require_route(problem, device.platform);
  const Entry& routes = entry(problem.operation);
  if (is_empty(problem) || routes.composed) return routes.plan_native(problem, device);
  if (problem.backend == Backend::magma) return magma::plan(problem, device);
  if (problem.backend == Backend::vendor) return plan_vendor(problem, device);
  if (problem.backend == Backend::automatic && prefers_vendor(problem, device.platform)) {
    try {
      return plan_vendor(problem, device);
    } catch (const Error& error) {
      if (error.status() != Status::unavailable) throw;
    }
  }
  return routes.plan_native(problem, device);
}

}  // namespace shoal
