// The table of operations, and the checks that `plan` makes for all of them.
#include <algorithm>
#include <array>
#include <string>

#include "core/failure.hpp"
#include "linalg/eig/plan.hpp"
#include "shoal/plan.hpp"

namespace shoal {
namespace {

struct Entry {
  std::string_view name;
  std::vector<OutputShape> (*output_shapes)(const Problem&);
  std::size_t (*workspace_per_matrix)(const Problem&);
  Plan (*plan)(const Problem&, Device);
};

// In the order of `Operation`.
constexpr std::array operations{
    Entry{"eig", eig::output_shapes, eig::workspace_per_matrix, eig::plan},
    Entry{"schur", eig::output_shapes, eig::workspace_per_matrix, eig::plan},
    Entry{"hessenberg", eig::output_shapes, eig::workspace_per_matrix, eig::plan},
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

}  // namespace

std::string_view name(Operation operation) { return entry(operation).name; }

std::vector<OutputShape> output_shapes(const Problem& problem) {
  check_sizes(problem);
  return entry(problem.operation).output_shapes(problem);
}

std::size_t native_workspace_per_matrix(const Problem& problem) {
  shoal::output_shapes(problem);  // throws if the problem is not valid
  return entry(problem.operation).workspace_per_matrix(problem);
}

Plan plan(const Problem& problem, Device device) {
  shoal::output_shapes(problem);
  return entry(problem.operation).plan(problem, device);
}

}  // namespace shoal
