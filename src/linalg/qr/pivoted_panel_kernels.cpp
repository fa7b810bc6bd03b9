// A whole panel of the pivoted QR (laqps) on one thread block. The update is deferred: the current
// matrix is a - V F^H, with the panel's reflectors V in their places in a, and F in `right_`. Each
// step reads a once; all else is on chip.
#include "linalg/blocked/kernel.hpp"
#include "linalg/qr/column_norms.hpp"
#include "team/packets.hpp"
#include "team/reflector.hpp"

namespace shoal::qr {
namespace {

template <class T, concepts::Team Team>
class PanelSteps {
 public:
  /// The arrays on chip are those that `PivotedPanel::on_chip_bytes` counts.
  SHOAL_DEVICE PanelSteps(const Team& team, const PivotedPanel& job, std::int64_t item,
                          std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        a_(reduction::columns_of<T>(job.a, item)),
        rows_(job.a.rows),
        cols_(job.a.cols),
        v_(reinterpret_cast<T*>(on_chip)),
        dots_(v_ + rows_),
        row_(dots_ + cols_),
        right_{row_ + cols_, cols_},
        norms_{a_, rows_, cols_, reinterpret_cast<R*>(right_.column(job.right.cols)),
               reinterpret_cast<R*>(right_.column(job.right.cols)) + cols_},
        order_(reinterpret_cast<int*>(norms_.remaining + cols_)) {}

  SHOAL_DEVICE void run() const {
    const int pinned = *entries_of<std::int32_t>(job_.pinned, item_);
    const int end = job_.first + job_.right.cols;
    carry([](auto& near, auto far) { near = far; });
    team_.sync();
    for_steps(team_, job_.first, end, [&](int j) {
      const T tau = reflect(j, j < pinned ? j : norms_.longest(nearby(team_), j));
      team_.sync();
      multiply(j);
      team_.sync();
      complete(j, tau);
      team_.sync();
    });
    carry([](auto near, auto& far) { far = near; });
    const auto right = reduction::columns_of<T>(job_.right, item_);
    for_lanes(team_, end, cols_, [&](int c) {
      for_steps(team_, 0, job_.right.cols, [&](int k) { right(c, k) = right_(c, k); });
    });
  }

 private:
  using R = Real<T>;

  static constexpr bool alone = Team::kind == TeamKind::lane;
  static constexpr int size = packet_size<T>;
  /// This many lanes read a cache line together. Each has loads in flight for `depth` packets of
  /// each of `columns` columns.
  static constexpr int sharers = alone ? 1 : 8;
  static constexpr int depth = alone ? 1 : 8;
  static constexpr int columns = alone ? 1 : 2;

  /// Calls `move(on chip, in the workspace)` for the norms and the order, which the next panel
  /// needs.
  template <class Move>
  SHOAL_DEVICE void carry(const Move& move) const {
    const auto stored = ColumnNorms<T>::of(job_, item_);
    for_lanes(team_, job_.first, cols_, [&](int c) {
      move(norms_.lengths[c], stored.lengths[c]);
      move(norms_.remaining[c], stored.remaining[c]);
      move(order_[c], job_.order.view<std::int32_t>(item_)(c, 0));
    });
  }

  /// Moves a column to place j, brings it up to date and makes its reflector. Returns tau.
  [[nodiscard]] SHOAL_DEVICE T reflect(int j, int chosen) const {
    const int steps = j - job_.first;
    R square = 0;
    for_lanes(team_, 0, rows_, [&](int i) {
      const T displaced = a_(i, j);
      T entry = a_(i, chosen);
      // Clamps the index, since predicated loads would not all be in flight at once.
      SHOAL_UNROLL(1)
      for (int next = i < j ? steps : 0; next < steps;) {
        load_then_use<depth * columns>(
            next, 1, [&](int k) { return a_(i, job_.first + smaller(k, steps - 1)); },
            [&](int k, T term) {
              if (k < steps) entry = multiply_add(-conj(right_(chosen, k)), term, entry);
            });
      }
      a_(i, chosen) = displaced;
      if (i < j) a_(i, j) = entry;
      if (i > j) square += abs_squared(entry);
      v_[i] = entry;
    });
    team_.sync();
    square = team_sum(team_, square);
    const auto entry = [&](int i) { return v_[i]; };
    const FoundReflector<T> found = find_reflector(
        v_[j],
        [&](R scale) {
          return scale == 1 ? square : sum_of_squares(team_, j + 1, rows_, entry, scale);
        },
        [&] { return peak_of(team_, j + 1, rows_, entry); });
    for_lanes(team_, j + 1, rows_, [&](int i) { a_(i, j) = v_[i] = found.entry(v_[i]); });
    for_lanes(team_, 0, steps, [&](int k) { right_(chosen, k) = right_(j, k); });
    if (team_.rank() == team_.size() - 1) {
      a_(j, j) = T{found.beta};
      job_.tau.view<T>(item_)(j, 0) = found.tau;
      norms_.lengths[chosen] = norms_.lengths[j];
      norms_.remaining[chosen] = norms_.remaining[j];
      swap_values(order_[j], order_[chosen]);
    }
    return found.tau;
  }

  /// Finds a^H v and row j of a, from the panel's first column on. The steps go left and right in
  /// turn, so that each starts with what the last left in the cache.
  SHOAL_DEVICE void multiply(int j) const {
    const auto group = reduction::group_of(team_, sharers);
    const int count = cols_ - job_.first;
    const int per_warp = nearby(team_).size() / sharers * columns;
    const int own = team_.rank() / sharers * columns;
    SHOAL_UNROLL(1)
    for (int base = 0; base + own / per_warp * per_warp < count;
         base += team_.size() / sharers * columns) {
      int index[columns];
      const T* column[columns];
      unrolled<columns>([&](int c) {
        const int place = smaller(base + own + c, count - 1);
        index[c] = j % 2 == 0 ? job_.first + place : cols_ - 1 - place;
        column[c] = a_.column(index[c]);
      });
      T heads[columns] = {};
      T dots[columns] = {};
      add_dots(group, column, j, heads, dots);
      unrolled<columns>([&](int c) {
        const T dot = scalar_sum(group, dots[c]);
        if (group.rank() > 0 || base + own + c >= count) return;
        dots_[index[c]] = dot;
        row_[index[c]] = heads[c];
      });
    }
  }

  /// The first lane gets row j in `heads`. The partial packets at row j and at the end are read by
  /// entries, since the rest of those packets may hold anything.
  template <class Group>
  SHOAL_DEVICE void add_dots(const Group& group, const T* const (&column)[columns], int j,
                             T (&heads)[columns], T (&dots)[columns]) const {
    const int begin = packet_of<T>(j) + 1;
    const int end = larger(packet_of<T>(rows_), begin);
    const int before = begin * size - j;
    constexpr int loose = (2 * size - 2) / sharers + 1;
    const auto loose_row = [&](int u) {
      const int place = group.rank() + u * sharers;
      return place < before ? j + place : end * size + place - before;
    };
    T edges[loose][columns] = {};
    unrolled<loose>([&](int u) {
      if (loose_row(u) >= rows_) return;
      unrolled<columns>([&](int c) { edges[u][c] = column[c][loose_row(u)]; });
    });
    SHOAL_UNROLL(1)
    for (int top = begin / sharers * sharers + group.rank(); top < end; top += depth * sharers) {
      Packet<T> loaded[depth][columns] = {};
      const auto for_packets = [&](const auto& body) {
        unrolled<depth>([&](int u) {
          const int p = top + u * sharers;
          if (p >= begin && p < end) body(p, loaded[u]);
        });
      };
      for_packets([&](int p, Packet<T>* to) {
        unrolled<columns>([&](int c) { to[c] = packets(column[c])[p]; });
      });
      for_packets([&](int p, const Packet<T>* from) {
        const Packet<T> along = packets(v_)[p];
        unrolled<columns>([&](int c) { dots[c] = add_dot(from[c], along, dots[c]); });
      });
    }
    unrolled<loose>([&](int u) {
      if (loose_row(u) >= rows_) return;
      const T along = loose_row(u) == j ? T{1} : v_[loose_row(u)];
      unrolled<columns>([&](int c) { dots[c] = multiply_add(conj(edges[u][c]), along, dots[c]); });
    });
    unrolled<columns>([&](int c) { heads[c] = edges[0][c]; });
  }

  /// Adds a column to F, finishes row j of R, and downdates the norms by it.
  SHOAL_DEVICE void complete(int j, T tau) const {
    const int steps = j - job_.first;
    const auto warp = nearby(team_);
    SHOAL_UNROLL(1)
    for (int base = j + 1 + team_.rank() - warp.rank(); base < cols_; base += team_.size()) {
      const int c = base + warp.rank();
      bool cancels = false;
      if (c < cols_) {
        T product = dots_[c];
        T entry = row_[c];
        pipelined<Team>(
            0, steps, 1, [&](int k) { return -right_(c, k); },
            [&](int k, T term) {
              product = multiply_add(term, dots_[job_.first + k], product);
              entry = multiply_add(conj(term), row_[job_.first + k], entry);
            });
        right_(c, steps) = product = tau * product;
        a_(j, c) = entry = entry - conj(product);
        cancels = norms_.downdate(c, c, entry);
      }
      if (j + 1 == rows_ || !team_any(warp, cancels)) continue;
      warp.sync();
      for_steps(warp, base, smaller(base + warp.size(), cols_), [&](int k) {
        if (!norms_.has_cancelled(k)) return;
        norms_.update_and_measure(warp, {a_.column(job_.first), a_.col_stride}, right_, steps + 1,
                                  j + 1, k);
      });
    }
  }

  const Team& team_;
  const PivotedPanel& job_;
  std::int64_t item_;
  MatrixView<T, Memory::device> a_;
  int rows_;
  int cols_;
  T* v_;
  T* dots_;
  T* row_;
  MatrixView<T, Memory::on_chip> right_;
  ColumnNorms<T> norms_;
  int* order_;
};

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void PivotedPanel::run(const Team& team, std::int64_t item, int /*part*/,
                                    std::byte* on_chip) const {
  PanelSteps<T, Team>(team, *this, item, on_chip).run();
}

}  // namespace shoal::qr

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<qr::PivotedPanel>);
