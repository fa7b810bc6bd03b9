// The routes that a test program can reach. The same tests are linked against each library.
#pragma once

#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "linalg/direct/tuning.hpp"
#include "linalg/eig/tuning.hpp"
#include "linalg/eigh_svd/tuning.hpp"
#include "platform/simd/dispatch.hpp"
#include "shoal/shoal.hpp"

namespace shoal::test {

/// Whether this program's GPU is the emulated lanes, which are too slow for all but small cases.
bool emulated();

struct Route {
  std::string name;
  Device device;
  Backend backend = Backend::native;
  /// Instead of the table's, to send a small matrix through any kernel.
  std::optional<eig::Tuning> tuning;
  /// How a plan with that tuning must describe itself.
  std::string kernel;
  /// For eigh and svd, whose routes serve one operation each.
  Operation operation = Operation::eig;
  std::optional<eigh_svd::Tuning> spectral_tuning = std::nullopt;
  /// For Cholesky, LU, QR and their solves. What is to be spilled depends on the problem.
  std::function<direct::Tuning(const Problem&)> direct_tuning = nullptr;
  /// The plans of a blocked route, with blocks of its own size.
  std::function<Plan(const Problem&, Device)> blocked = nullptr;
  /// The SIMD tier at this set, for whatever problem it has a kernel for.
  std::optional<simd::InstructionSet> instruction_set = std::nullopt;

  friend std::ostream& operator<<(std::ostream& out, const Route& route) {
    return out << route.name;
  }
};

/// The table's tiers on the CPU in the CPU-only library, else on the GPU, or on both emulated ones.
std::vector<Route> table_routes(Operation operation = Operation::eig);

/// Adds a route for each instruction set that this processor has, if `table` is the CPU's.
void add_simd_routes(std::vector<Route>& list, const Route& table);

/// Only those.
std::vector<Route> simd_routes();

/// The SIMD tier on one of those. It counts the matrices that go to the scalar kernels.
Plan counting_simd_plan(const Route& route, const Problem& problem, std::atomic<int>& declined);

/// The table's tiers and every other, for eig, Schur and Hessenberg.
std::vector<Route> routes();

/// With which a matrix of order 5 has a sweep on the blocked route, and two blocks.
eig::MultishiftTuning fine_windows(const Route& route);

/// The tiers for eigh or for svd.
std::vector<Route> spectral_routes(Operation operation);

/// The same for Cholesky, LU, QR and their solves.
std::vector<Route> direct_routes();

/// Whether a route for eigh or svd takes the problem without giving way to another tier.
bool serves(const Route& route, const Problem& problem);

/// The same for one of `direct_routes`.
bool serves_directly(const Route& route, const Problem& problem);

/// The lanes of the grid in whose registers this tuning puts the matrix, or 0 if there is none.
int grid_lanes(const direct::Tuning& tuning, const Problem& problem);

/// How a plan that the route serves must describe itself; empty if it is free to choose.
std::string expected_kernel(const Route& route, const Problem& problem);

/// The lanes of a warp: 1 on the CPU, and 32 where the route cannot be run.
int warp_width(const Route& route);

/// Why the route cannot be run on this machine; empty if it can.
std::string obstacle(const Route& route);

/// Skips the test where there is an obstacle. With SHOAL_REQUIRE_GPU=1, a GPU's route fails
/// instead.
void skip_unless_runnable(const Route& route);

/// Also expects that the plan is the route's.
Plan plan_on(const Route& route, Problem problem);

inline constexpr Dtype all_dtypes[] = {Dtype::float32, Dtype::float64, Dtype::complex64,
                                       Dtype::complex128};

class RouteTest : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    skip_unless_runnable(GetParam());
    if (!IsSkipped() && !HasFailure()) anchor_.emplace(GetParam().device, 1);
  }

 private:
  /// So that a GPU's driver keeps its page of small allocations mapped from one call to the next.
  std::optional<DeviceBuffer> anchor_;
};

}  // namespace shoal::test
