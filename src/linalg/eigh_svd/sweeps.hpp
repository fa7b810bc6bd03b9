// What the QR iterations on a tridiagonal and on a bidiagonal matrix share. Every lane computes a
// sweep's chain of rotations, and applies them to its own rows of the vectors as they are made,
// which hides the latency of that chain.
#pragma once

#include "linalg/eigh_svd/bands.hpp"
#include "team/rotation.hpp"

namespace shoal::eigh_svd {

/// The vectors that a sweep rotates: the columns of a padded matrix. `rows` is 0 if none are
/// wanted.
template <class T>
struct Vectors {
  MatrixView<T, Memory::on_chip> matrix;
  int rows;

  template <concepts::Team Team>
  SHOAL_DEVICE void reverse(const Team& team, int cols) const {
    for_lanes(team, 0, packets_in<T>(rows), [&](int p) {
      for_steps(team, 0, cols / 2, [&](int k) {
        swap_values(packets(matrix.column(k))[p], packets(matrix.column(cols - 1 - k))[p]);
      });
    });
  }
};

/// Applies one sweep's rotations to the vectors. A lane's first `Slots` packets stay in registers
/// from one rotation to the next.
template <class T, concepts::Team Team, int Slots>
class Rotator {
 public:
  using Rotation = PlaneRotation<Real<T>>;

  /// The first rotation is of columns `low` and `low + 1`.
  SHOAL_DEVICE Rotator(const Team& team, const Vectors<T>& left, const Vectors<T>& right, int low)
      : team_(team),
        left_(left),
        right_(right),
        left_packets_(packets_in<T>(left.rows)),
        all_packets_(left_packets_ + packets_in<T>(right.rows)) {
    for_slots([&](Slot& slot, int p) {
      slot.row = row_of(smaller(p, all_packets_ - 1), low);
      if (p < all_packets_) slot.carried = *slot.row.at;
    });
  }

  /// Loads what the next `apply` needs.
  SHOAL_DEVICE void prepare() {
    for_slots([&](Slot& slot, int p) {
      if (p < all_packets_) slot.next = slot.row.at[slot.row.stride];
    });
  }

  /// Rotates columns k and k + 1. An idle slot rotates zeros, which costs less than a branch.
  SHOAL_DEVICE void apply(int k, const Rotation& on_left, const Rotation& on_right) {
    const auto rotation_for = [&](int p) {
      const bool left = p < left_packets_;
      return Rotation{left ? on_left.c : on_right.c, left ? on_left.s : on_right.s};
    };
    for_slots([&](Slot& slot, int p) {
      Packet<T> done = slot.carried;
      slot.carried = slot.next;
      rotation_for(p).apply(done, slot.carried);
      if (p < all_packets_) *slot.row.at = done;
      slot.row.at += slot.row.stride;
    });
    for_lanes(team_, Slots * team_.size(), all_packets_, [&](int p) {
      const Row row = row_of(p, k);
      Packet<T> x = row.at[0];
      Packet<T> y = row.at[row.stride];
      rotation_for(p).apply(x, y);
      row.at[0] = x;
      row.at[row.stride] = y;
    });
  }

  SHOAL_DEVICE void finish() {
    for_slots([&](Slot& slot, int p) {
      if (p < all_packets_) *slot.row.at = slot.carried;
    });
  }

 private:
  struct Row {
    Packet<T>* at;
    int stride;  // in packets
  };

  struct Slot {
    Row row;
    Packet<T> carried;
    Packet<T> next;
  };

  /// The packets of the right side are counted after those of the left.
  [[nodiscard]] SHOAL_DEVICE Row row_of(int p, int column) const {
    const bool left = p < left_packets_;
    const int stride = packet_of<T>(left ? left_.matrix.col_stride : right_.matrix.col_stride);
    return {packets(left ? left_.matrix.data : right_.matrix.data) +
                (column * stride + (left ? p : p - left_packets_)),
            stride};
  }

  template <class Body>
  SHOAL_DEVICE void for_slots(const Body& body) {
    unrolled<Slots>([&](int u) { body(slots_[u], team_.rank() + u * team_.size()); });
  }

  Team team_;
  Vectors<T> left_;
  Vectors<T> right_;
  int left_packets_;
  int all_packets_;
  Slot slots_[Slots]{};
};

/// The numbers of slots that a kernel has code for, ascending.
template <int... Counts>
struct SlotCounts {};

/// Calls `body(rotator)` with the fewest slots that hold all packets, or else with the most.
template <int Slots, int... More, concepts::Team Team, class T, class Body>
SHOAL_DEVICE void with_rotator(SlotCounts<Slots, More...> /*counts*/, const Team& team,
                               const Vectors<T>& left, const Vectors<T>& right, int low,
                               const Body& body) {
  if (sizeof...(More) == 0 ||
      packets_in<T>(left.rows) + packets_in<T>(right.rows) <= Slots * team.size()) {
    body(Rotator<T, Team, Slots>(team, left, right, low));
  } else if constexpr (sizeof...(More) > 0) {
    with_rotator(SlotCounts<More...>{}, team, left, right, low, body);
  }
}

/// Stands in for a Rotator where there are no vectors.
struct NoRotator {
  static SHOAL_DEVICE void prepare() {}
  template <class Rotation>
  static SHOAL_DEVICE void apply(int /*k*/, const Rotation& /*on_left*/,
                                 const Rotation& /*on_right*/) {}
  static SHOAL_DEVICE void finish() {}
};

/// Makes one sweep over the indices from `low` to `high`, and syncs. `sweep(to, writes, rotator)`
/// reads `bands`, and on one lane writes `to`. While other lanes are reading `bands`, `to` is
/// `spare`, which is then copied back.
template <class AloneSlots, class SharedSlots, concepts::Team Team, class T, class Sweep>
SHOAL_DEVICE void run_sweep(const Team& team, const Bands<Real<T>>& bands,
                            const Bands<Real<T>>& spare, const Vectors<T>& left,
                            const Vectors<T>& right, int low, int high, const Sweep& sweep) {
  if (left.rows == 0) {
    team.sync();
    if (team.rank() == 0) sweep(bands, true, NoRotator{});
  } else if constexpr (Team::kind == TeamKind::lane) {
    with_rotator(AloneSlots{}, team, left, right, low,
                 [&](const auto& rotator) { sweep(bands, true, rotator); });
  } else {
    with_rotator(SharedSlots{}, team, left, right, low,
                 [&](const auto& rotator) { sweep(spare, team.rank() == 0, rotator); });
    team.sync();
    for_lanes(team, low, high + 1, [&](int k) {
      const Pair<Real<T>> entries{spare.diagonal[k], spare.coupling[smaller(k, high - 1)]};
      bands.diagonal[k] = entries.first;
      if (k < high) bands.coupling[k] = entries.second;
    });
  }
  // Otherwise it could stop being negligible, once its neighbours have shrunk.
  if (low > 0 && team.rank() == 0) bands.coupling[low - 1] = 0;
  team.sync();
}

/// Calls `sweep(low, high)` on the last unreduced block until `splits_after(k)` has deflated every
/// off-diagonal. Returns whether that took at most `sweeps` calls. Syncs at the end.
template <concepts::Team Team, class SplitsAfter, class Sweep>
SHOAL_DEVICE bool sweep_until_diagonal(const Team& team, int n, int sweeps,
                                       const SplitsAfter& splits_after, const Sweep& sweep) {
  // A sweep passes through a small off-diagonal, so interior splits are looked for only when
  // deflation stalls.
  constexpr int patience = 4;
  int high = n - 1;
  int low = n;
  int sweeps_before_search = 0;
  const auto deflate = [&] {
    SHOAL_UNROLL(1)
    for (; high > 0 && splits_after(high - 1); --high) sweeps_before_search = patience;
    forget(high);
  };
  deflate();
  SHOAL_UNROLL(1)
  for (; high > 0 && sweeps > 0; --sweeps) {
    if (low >= high || --sweeps_before_search < 0) {
      low = high - 1;
      SHOAL_UNROLL(1)
      while (low > 0 && !splits_after(low - 1)) --low;
      sweeps_before_search = patience;
    }
    sweep(low, high);
    deflate();
  }
  team.sync();
  return high == 0;
}

}  // namespace shoal::eigh_svd
