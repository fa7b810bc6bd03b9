// The first stage on every route: load, screen for NaN, scale and balance.
#pragma once

#include "linalg/eig/balance.hpp"
#include "linalg/eig/job.hpp"
#include "team/transfer.hpp"

namespace shoal::eig {

template <class R>
struct Preparation {
  int exponent;  ///< of the power of two that undoes the scaling
  R input_peak;  ///< not finite if an entry was not, and then nothing else was done
  Balance balance;
  /// Whether balancing shrank the largest entry so little that, if an eigenvalue proves wrong, it
  /// is better to start again without scaling. Hessenberg inputs are such a case (Watkins, 2006).
  bool gained_little = false;
};

/// Loads matrix `item` into the n x n `a`, scaled into a safe range and balanced, and syncs. Every
/// lane gets the result. `record` has n entries, for its Balance.
template <concepts::Team Team, class View, class R = Real<typename View::Scalar>>
SHOAL_DEVICE Preparation<R> prepare(const Team& team, const Request& request, std::int64_t item,
                                    int n, const View& a, bool may_scale, std::uint16_t* record) {
  auto [peak, has_zero] = load_and_survey(team, request.a, item, n, a);
  const R input_peak = peak;
  if (!is_finite(peak)) return {0, peak, {0, n, record}};

  // Balancing comes before most of the scaling down, which could flush to zero the entries that
  // balancing scales up.
  int exponent = scale_into_range(team, a, n, peak, summable_exponent<R>);
  const Balance balance = balance_matrix(
      team, a, n, has_zero && request.operation != Operation::hessenberg, may_scale, record);
  const R unbalanced_peak = peak;
  if (balance.scaled) peak = peak_of(team, a, n);
  const bool gained_little = 256 * peak >= unbalanced_peak;
  exponent += scale_into_range(team, a, n, peak, squarable_exponent<R>);
  return {exponent, input_peak, balance, gained_little};
}

/// Whether the scale factors differ so much that the eigenvectors' residuals must be checked. Every
/// lane gets the result.
template <concepts::Team Team>
SHOAL_DEVICE bool may_spoil_vectors(const Team& team, int n, const Balance& balance) {
  constexpr int harmless_spread = 3;
  return scale_spread(team, n, balance) > harmless_spread;
}

}  // namespace shoal::eig
