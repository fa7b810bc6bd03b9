// The QR iteration on a Hessenberg matrix (lahqr): Francis's double shift in real arithmetic for
// real matrices, a single shift for complex ones.
#pragma once

#include "linalg/eig/chase.hpp"
#include "linalg/eig/deflation.hpp"

namespace shoal::eig {

struct IterationSettings {
  int n;
  bool whole;        ///< keep all of H up to date, for a Schur form, not only its diagonal blocks
  bool accumulate;   ///< multiply Z by every step
  int log_capacity;  ///< steps; a log has one more entry, and a block of several warps has two logs
  int max_sweeps;
};

/// Finds the active block, starts each sweep on it, and chases the bulge a Stretch at a time.
template <class T, bool Narrow>
class SweepSchedule {
 public:
  SHOAL_DEVICE explicit SweepSchedule(const IterationSettings& settings)
      : hi_(settings.n - 1), sweeps_left_(settings.max_sweeps) {}

  /// When the iteration is over, the stretch's `begin` is one of these.
  static constexpr int converged = -1;
  static constexpr int gave_up = -2;

  template <concepts::Team Team, class View, class Entry>
  SHOAL_DEVICE Stretch next(const Team& team, const View& h, const IterationSettings& settings,
                            Entry* log) {
    if (chase_.finished()) {
      const bool found = find_block(team, h);
      if (!found || sweeps_left_ == 0) return {found ? gave_up : converged, 0, false, 0, 0, 0};
      --sweeps_left_;
      chase_.start(h, lo_, hi_, stalled_++);
    }
    return chase_.advance(team, h, settings.n, settings.whole, settings.log_capacity, log);
  }

 private:
  using R = Real<T>;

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

/// Makes the Hessenberg `h` triangular, or if it is real quasi-triangular with 2x2 blocks in no
/// particular form. `h` has a real subdiagonal and room for an entry (n, n - 1). Every lane gets
/// whether it converged. Syncs before and after.
template <concepts::Team Team, class HView, class ZView>
SHOAL_DEVICE bool iterate(const Team& team, const HView& h, const ZView& z,
                          const IterationSettings& settings, std::byte* log_memory) {
  using T = typename HView::Scalar;
  using Schedule = SweepSchedule<T, Team::kind != TeamKind::block>;
  auto* log = reinterpret_cast<LoggedStep<T, Team::kind != TeamKind::lane>*>(log_memory);
  Schedule schedule(settings);
  Stretch stretch{};
  if (team.rank() == 0) h(settings.n, settings.n - 1) = T{0};
  team.sync();

  if constexpr (Team::kind == TeamKind::block) {
    // The first warp chases the bulge. Meanwhile any others apply the previous stretch to Z.
    const int width = team.warp().size();
    const int chasers = team.size() > width ? width : 0;
    auto* other_log = log + (chasers > 0 ? settings.log_capacity + 1 : 0);
    bool z_is_behind = false;
    while (true) {
      if (z_is_behind && team.rank() >= chasers) {
        replay_on_z<Team>(z, settings.n, team.rank() - chasers, team.size() - chasers, stretch,
                          other_log);
        team.warp().sync();
      }
      if (team.rank() < width) stretch = schedule.next(team.warp(), h, settings, log);
      stretch = team.broadcast(stretch);
      if (stretch.begin < 0) break;
      replay_on_h(team, h, stretch, log);
      team.sync();
      swap_values(log, other_log);
      z_is_behind = settings.accumulate;
    }
  } else {
    while (true) {
      stretch = schedule.next(team, h, settings, log);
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
  return stretch.begin == Schedule::converged;
}

}  // namespace shoal::eig
