// The QR iteration on a Hessenberg matrix (lahqr): Francis's double shift in real arithmetic for
// real matrices, a single shift for complex ones.
#pragma once

#include "linalg/eig/chain_sweep.hpp"
#include "linalg/eig/chase.hpp"
#include "linalg/eig/deflation.hpp"

namespace shoal::eig {

/// Finds the active block, starts each sweep on it, and chases the bulge a Stretch at a time. With
/// `Chains`, it leaves a sweep that should have several bulges to the caller.
template <class T, bool Narrow, bool Chains, bool Reports>
class SweepSchedule {
 public:
  SHOAL_DEVICE explicit SweepSchedule(const IterationSettings& settings)
      : hi_(settings.n - 1), sweeps_left_(settings.sweeps.most) {}

  /// When the iteration is over, the stretch's `begin` is one of these.
  static constexpr int converged = -1;
  static constexpr int gave_up = -2;

  /// Likewise where the rows from `row_begin` to `end` are to have a sweep by a chain.
  static constexpr int wants_chain = -3;

  /// Likewise, if it `Reports`, each time that more rows have converged: those after `end`.
  static constexpr int has_progress = -4;

  template <concepts::Team Team, class View, class Entry>
  SHOAL_DEVICE Stretch next(const Team& team, const View& h, const IterationSettings& settings,
                            Entry* log) {
    if (chase_.finished()) {
      const int last_hi = hi_;
      const bool found = find_block(team, h);
      if (!found || sweeps_left_ == 0) return {found ? gave_up : converged, 0, false, 0, 0, 0};
      --sweeps_left_;
      if (Chains && settings.sweeps.bulges > 1 && stalled_ < patience &&
          hi_ - lo_ + 1 >= 2 * settings.sweeps.rows_per_bulge) {
        ++stalled_;
        return {wants_chain, hi_, false, lo_, 0, 0};
      }
      chase_.start(h, lo_, hi_, stalled_++);
      if (Reports && hi_ < last_hi) return {has_progress, hi_, false, 0, 0, 0};
    }
    return chase_.advance(team, h, settings.n, settings.whole, settings.sweeps.log_capacity, log);
  }

 private:
  using R = Real<T>;

  /// After so many sweeps without deflation, one bulge takes over, with its exceptional shifts.
  static constexpr int patience = 6;

  /// Deflates, and sets lo_ and hi_ to the last unreduced block that is larger than 1x1 (2x2 if
  /// real). Returns false if there is none.
  template <concepts::Team Team, class View>
  SHOAL_DEVICE bool find_block(const Team& team, const View& h) {
    constexpr int largest_final_block = BulgeStep<T>::order - 1;
    constexpr int word = 32;
    const R floor = deflation_floor(team, h, lo_, hi_, stalled_);
    const int last_lo = lo_;
    // Bit b of `splits` says that a block starts at row `base` - b.
    unsigned splits = 0;
    const int first_base = hi_ + word;
    int base = first_base;
    bool searching = hi_ >= largest_final_block;
    SHOAL_UNROLL(1)
    while (searching) {
      if (splits == 0) {
        if (base < first_base) team.sync();  // after the zeros written below
        base -= word;
        splits = bits_where(team, smaller(base, +word), [&](int b) {
          const int k = base - b;
          return is_negligible(h, k, hi_, k > last_lo ? floor : +Limits<R>::underflow_floor);
        });
        if (base < word) splits |= 1U << base;
        team.sync();
      }
      if (splits != 0) {
        lo_ = base - lowest_bit(splits);
        splits &= splits - 1;
        if (lo_ > 0 && team.rank() == 0) h(lo_, lo_ - 1) = T{0};
        searching = hi_ - lo_ < largest_final_block;
        if (searching) {
          hi_ = lo_ - 1;
          stalled_ = 0;
          searching = hi_ >= largest_final_block;
        }
      }
    }
    forget(hi_);
    return hi_ >= largest_final_block;
  }

  Chase<T, Narrow> chase_;
  int lo_ = 0;
  int hi_;
  int stalled_ = 0;  // sweeps since the last eigenvalue was found
  int sweeps_left_;
};

/// Lets an iteration run to its end.
struct Unwatched {
  SHOAL_DEVICE bool operator()(int /*first*/) const { return false; }
};

/// Makes the Hessenberg `h` triangular, or if it is real quasi-triangular with 2x2 blocks in no
/// particular form. `h` has a real subdiagonal and room for an entry (n, n - 1). Every lane gets
/// whether it converged. Syncs before and after.
///
/// Each time that the rows from a new `first` on have converged, all lanes call `stops(first)`,
/// with H and Z up to date. If that is true, the iteration ends there. Without `Chains`, every
/// sweep has one bulge.
template <bool Chains = false, concepts::Team Team, class HView, class ZView,
          class Watch = Unwatched>
SHOAL_DEVICE bool iterate(const Team& team, const HView& h, const ZView& z,
                          const IterationSettings& settings, std::byte* log_memory,
                          Watch stops = {}) {
  using T = typename HView::Scalar;
  constexpr bool is_block = Team::kind == TeamKind::block;
  constexpr bool is_watched = !std::is_same_v<Watch, Unwatched>;
  static_assert(!Chains || (is_block && !is_watched));
  using Schedule = SweepSchedule<T, !is_block, Chains, is_watched>;
  auto* log = reinterpret_cast<LoggedStep<T, Team::kind != TeamKind::lane>*>(log_memory);
  Schedule schedule(settings);
  Stretch stretch{};
  if (team.rank() == 0) h(settings.n, settings.n - 1) = T{0};
  team.sync();

  if constexpr (is_block) {
    // The first warp chases the bulge. Meanwhile any others apply the previous stretch to Z.
    const int width = team.warp().size();
    const int chasers = team.size() > width ? width : 0;
    auto* other_log = log + (chasers > 0 ? settings.sweeps.log_capacity + 1 : 0);
    bool z_is_behind = false;
    while (true) {
      if (z_is_behind && team.rank() >= chasers) {
        replay_on_z<Team>(z, settings.n, team.rank() - chasers, team.size() - chasers, stretch,
                          other_log);
        team.warp().sync();
      }
      if (team.rank() < width) stretch = schedule.next(team.warp(), h, settings, log);
      stretch = team.broadcast(stretch);
      if (is_watched && stretch.begin == Schedule::has_progress) {
        if (stops(stretch.end + 1)) break;
        team.sync();
        z_is_behind = false;
        continue;
      }
      if constexpr (Chains) {
        if (stretch.begin == Schedule::wants_chain) {
          team.sync();
          sweep_by_chain(team, h, z, settings, stretch.row_begin, stretch.end, log_memory);
          z_is_behind = false;
          continue;
        }
      }
      if (stretch.begin < 0) break;
      replay_on_h(team, h, stretch, log);
      team.sync();
      swap_values(log, other_log);
      z_is_behind = settings.accumulate;
    }
  } else {
    while (true) {
      stretch = schedule.next(team, h, settings, log);
      if (is_watched && stretch.begin == Schedule::has_progress) {
        team.sync();
        if (stops(stretch.end + 1)) break;
        continue;
      }
      if (stretch.begin < 0) break;
      team.sync();
      replay_on_h(team, h, stretch, log);
      if (settings.accumulate) {
        replay_on_z<Team>(z, settings.n, team.rank(), team.size(), stretch, log);
      }
      team.sync();
    }
  }
  team.sync();
  forget(stretch.begin);
  return stretch.begin != Schedule::gave_up;
}

}  // namespace shoal::eig
