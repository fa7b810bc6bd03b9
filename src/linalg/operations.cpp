// The table of operations, and what `plan` checks and chooses for all of them.
#include <algorithm>
#include <array>
#include <string>

#include "core/failure.hpp"
#include "linalg/eig/lapack_route.hpp"
#include "linalg/eig/plan.hpp"
#include "linalg/eigh/lapack_route.hpp"
#include "linalg/eigh/plan.hpp"
#include "linalg/svd/lapack_route.hpp"
#include "linalg/svd/plan.hpp"
#include "linalg/thresholds.hpp"
#include "shoal/plan.hpp"

namespace shoal {
namespace {

struct Entry {
  std::string_view name;
  std::vector<OutputShape> (*output_shapes)(const Problem&);
  std::size_t (*workspace_per_matrix)(const Problem&);
  Plan (*plan_native)(const Problem&, Device);
  Plan (*plan_lapack)(const Problem&);
};

// In the order of `Operation`.
constexpr std::array operations{
    Entry{"eig", eig::output_shapes, eig::workspace_per_matrix, eig::plan, eig::plan_lapack},
    Entry{"schur", eig::output_shapes, eig::workspace_per_matrix, eig::plan, eig::plan_lapack},
    Entry{"hessenberg", eig::output_shapes, eig::workspace_per_matrix, eig::plan, eig::plan_lapack},
    Entry{"eigh", eigh::output_shapes, eigh::workspace_per_matrix, eigh::plan, eigh::plan_lapack},
    Entry{"svd", svd::output_shapes, svd::workspace_per_matrix, svd::plan, svd::plan_lapack},
};

const Entry& entry(Operation operation) {
  const auto index = static_cast<std::size_t>(operation);
  if (index >= operations.size()) {
    throw Error(Status::invalid_argument, "there is no operation " + std::to_string(index));
  }
  return operations[index];
}

void check_sizes(const Problem& problem) {
  const auto sizes = [&] { return std::to_string(problem.batch) + " of " + shape_text(problem); };
  if (std::min({problem.batch, problem.rows, problem.cols}) < 0) {
    reject(problem, "sizes that are not negative", sizes());
  }
  if (std::min(problem.rows, problem.cols) > max_short_side) {
    reject(problem, "a shorter side of at most " + std::to_string(max_short_side),
           shape_text(problem));
  }
  // Leaves room for 64-bit byte offsets into any output or workspace.
  constexpr double max_entries = 0x1p54;
  const auto at_least_one = [](std::int64_t size) {
    return std::max(static_cast<double>(size), 1.0);
  };
  if (at_least_one(problem.batch) * at_least_one(problem.rows) * at_least_one(problem.cols) >
      max_entries) {
    reject(problem, "at most 2^54 entries", sizes());
  }
}

void check_options(const Problem& problem) {
  const auto only_for = [&](bool chosen, const std::string& option, Operation owner) {
    if (!chosen || problem.operation == owner) return;
    fail(problem, Status::invalid_argument,
         "the option `" + option + "` is for " + std::string(name(owner)) + " only");
  };
  only_for(problem.options.left, "left", Operation::eig);
  only_for(problem.options.packed, "packed", Operation::hessenberg);
  only_for(problem.options.upper, "upper", Operation::eigh);
  only_for(problem.options.full, "full", Operation::svd);
}

}  // namespace

std::string_view name(Operation operation) { return entry(operation).name; }

std::vector<OutputShape> output_shapes(const Problem& problem) {
  check_sizes(problem);
  check_options(problem);
  return entry(problem.operation).output_shapes(problem);
}

std::size_t native_workspace_per_matrix(const Problem& problem) {
  shoal::output_shapes(problem);  // throws if the problem is not valid
  return entry(problem.operation).workspace_per_matrix(problem);
}

Plan plan(const Problem& problem, Device device) {
  shoal::output_shapes(problem);
  const Entry& routes = entry(problem.operation);
  const bool on_cpu = device.platform == Platform::cpu;
  const bool empty = problem.batch == 0 || problem.rows == 0 || problem.cols == 0;
  if (problem.backend == Backend::magma) {
    fail(problem, Status::unavailable, "there is no MAGMA route; use backend auto or native");
  }
  if (problem.backend == Backend::vendor && !on_cpu) {
    fail(problem, Status::unavailable,
         "there is no vendor route on a GPU; use backend auto or native");
  }
  if (problem.backend == Backend::vendor && !empty) return routes.plan_lapack(problem);
  if (problem.backend == Backend::automatic && on_cpu && !empty && lapack_is_faster(problem)) {
    try {
      return routes.plan_lapack(problem);
    } catch (const Error& error) {
      if (error.status() != Status::unavailable) throw;
    }
  }
  return routes.plan_native(problem, device);
}

}  // namespace shoal
