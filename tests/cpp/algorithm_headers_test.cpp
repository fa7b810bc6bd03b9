// One function can call several algorithms, with no target, scalar type or launch declared.
#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "linalg/cholesky/factor.hpp"
#include "linalg/eig/iteration.hpp"
#include "linalg/eigh/jacobi.hpp"
#include "linalg/lu/factor.hpp"
#include "linalg/qr/factor.hpp"

#ifdef SHOAL_LAUNCH
#error "an algorithm's header includes platform/kernel.hpp"
#endif

namespace shoal::test {
namespace {

static_assert(concepts::Team<LaneTeam> && concepts::Team<RegisterTeam<3>> && !concepts::Team<int>);

TEST(AlgorithmHeaders, ThreeFactorizationsAgreeOnADeterminant) {
  constexpr int n = 3;
  const auto determinant = [](const auto& factor) {
    std::array<double, std::size_t{n} * n> entries{4, 1, 2, 1, 5, 3, 2, 3, 6};
    const direct::Lines<double, 1, Memory::on_chip> a{entries.data(), n};
    factor(a);
    return std::abs(a(0, 0) * a(1, 1) * a(2, 2));
  };
  const LaneTeam team;
  std::array<int, n> pivots{};
  std::array<double, n> tau{};
  EXPECT_NEAR(determinant([&](const auto& a) { lu::factor(team, a, n, n, pivots.data(), false); }),
              70, 1e-12);
  EXPECT_NEAR(determinant([&](const auto& a) { qr::factor(team, a, n, n, tau.data(), false); }), 70,
              1e-12);
  EXPECT_NEAR(determinant([&](const auto& a) { cholesky::factor_in_place(team, a, n); }),
              std::sqrt(70), 1e-12);
}

}  // namespace
}  // namespace shoal::test
