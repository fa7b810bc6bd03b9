// A sweep by a chain of bulges, where the whole Hessenberg matrix is on chip.
#pragma once

#include "linalg/eig/chain_replay.hpp"
#include "linalg/eig/iteration_settings.hpp"
#include "linalg/eig/trailing_shifts.hpp"

namespace shoal::eig {

/// One sweep over rows lo to hi by a chain of bulges, with all of its updates. `memory` has room
/// for the Shifts, and after them for the log or the search for shifts. The caller syncs before; it
/// syncs at the end.
template <concepts::Team Team, class HView, class ZView>
SHOAL_DEVICE void sweep_by_chain(const Team& team, const HView& h, const ZView& z,
                                 const IterationSettings& settings, int lo, int hi,
                                 std::byte* memory) {
  using T = typename HView::Scalar;
  using R = Real<T>;
  const Sweeps& sweeps = settings.sweeps;
  auto* const shifts = reinterpret_cast<Shifts<R>*>(memory);
  auto* const log = reinterpret_cast<ChainStep<T>*>(shifts + sweeps.bulges);
  int bulges = smaller(sweeps.bulges, (hi + 1 - lo) / sweeps.rows_per_bulge);
  if (bulges > bulge_group) bulges -= bulges % bulge_group;
  bulges = trailing_shifts<T>(team, h, hi, bulges * (BulgeStep<T>::order - 1), shifts, log);
  Chain<T> chain(lo, hi, bulges);

  const int row_begin = settings.whole ? 0 : lo;
  const int col_end = settings.whole ? settings.n : hi + 1;
  SHOAL_UNROLL(1)
  while (!chain.finished()) {
    const ChainStretch stretch = chain.next(sweeps.chain_steps);
    chain.advance(team, h, 0, sweeps.chain_steps, shifts, log);
    const int columns = col_end - stretch.end;
    for_lanes(team, 0, columns + stretch.begin - row_begin, [&](int line) {
      const bool is_column = line < columns;
      const int i = is_column ? stretch.begin : row_begin + line - columns;
      const int j = is_column ? stretch.end + line : stretch.begin;
      replay_chain(stretch, log, h.walk(i, j, is_column, !is_column), is_column);
    });
    // From the last lane down, as the first lanes had H.
    SHOAL_UNROLL(1)
    for (int i = team.size() - 1 - team.rank(); settings.accumulate && i < settings.n;
         i += team.size()) {
      replay_chain(stretch, log, z.walk(i, stretch.begin, 0, 1), false);
    }
    team.sync();
  }
}

}  // namespace shoal::eig
