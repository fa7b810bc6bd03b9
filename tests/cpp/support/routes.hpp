// The routes that a test program can reach. The same tests are linked against each library.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <ostream>
#include <string>
#include <vector>

#include "linalg/thresholds.hpp"
#include "shoal/shoal.hpp"

namespace shoal::test {

/// Whether this program's GPU is the emulated lanes, which are too slow for all but small cases.
bool emulated();

struct Route {
  std::string name;
  Device device;
  Backend backend = Backend::native;
  /// Instead of the table's, to send a small matrix through any kernel.
  std::optional<EigTuning> tuning;
  /// How the plan must describe itself.
  std::string kernel;

  friend std::ostream& operator<<(std::ostream& out, const Route& route) {
    return out << route.name;
  }
};

/// The CPU's in the CPU-only library, else the GPU's. The first uses the table's tiers.
std::vector<Route> routes();

/// Why the route cannot be run on this machine; empty if it can.
std::string obstacle(const Route& route);

/// Also expects that the plan is the route's.
Plan plan_on(const Route& route, Problem problem);

inline constexpr Dtype all_dtypes[] = {Dtype::float32, Dtype::float64, Dtype::complex64,
                                       Dtype::complex128};

class RouteTest : public testing::TestWithParam<Route> {
 protected:
  void SetUp() override {
    if (const std::string why = obstacle(GetParam()); !why.empty()) GTEST_SKIP() << why;
  }
};

}  // namespace shoal::test
