// The search for a pivot: an argmax over the lanes of a team.
#pragma once

#include "core/exponent.hpp"
#include "platform/team.hpp"

namespace shoal::direct {

/// The largest magnitude seen and its index, the lowest on a tie. Magnitudes are compared by their
/// bits, so that a NaN wins.
template <class R>
struct Candidate {
  BitsOf<R> bits;
  int index;

  /// Takes a magnitude that is not negative. Each lane must offer its indices in ascending order.
  SHOAL_DEVICE void offer(R size, int at) {
    BitsOf<R> offered = 0;
    __builtin_memcpy(&offered, &size, sizeof(R));
    if (offered > bits) *this = {offered, at};
  }

  [[nodiscard]] SHOAL_DEVICE R size() const {
    R size = 0;
    __builtin_memcpy(&size, &bits, sizeof(R));
    return size;
  }

  [[nodiscard]] SHOAL_DEVICE Candidate or_better(Candidate other) const {
    return bits > other.bits || (bits == other.bits && index < other.index) ? *this : other;
  }

  template <class Function>
  [[nodiscard]] SHOAL_DEVICE Candidate map(const Function& function) const {
    return {function(bits), function(index)};
  }

  /// Every lane calls this, and gets the best of the team's candidates. Each run of `alike` lanes
  /// has the same one.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE Candidate best_of(const Team& team,
                                               [[maybe_unused]] int alike = 1) const {
    const auto better = [](Candidate x, Candidate y) { return x.or_better(y); };
    if constexpr (Team::kind != TeamKind::lane) {
      if (team.has_whole_warps()) return team.reduce_over_warps(best_of_warp<Team>(), better);
      return team.reduce_in_warp(*this, alike, better);
    } else {
      return *this;
    }
  }

  /// The same within a warp, by 32-bit maxima: the high word, the low word, then the index.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE Candidate best_of_warp() const {
    constexpr int low_bits = 8 * sizeof(R) - 32;
    const BitsOf<R> high = Team::warp_max(static_cast<unsigned>(bits >> low_bits));
    const unsigned low = bits >> low_bits == high ? static_cast<unsigned>(bits) : 0;
    const BitsOf<R> most = high << low_bits | (low_bits > 0 ? Team::warp_max(low) : 0);
    return {most,
            static_cast<int>(~Team::warp_max(bits == most ? ~static_cast<unsigned>(index) : 0))};
  }
};

}  // namespace shoal::direct
