// One thread block's work in a step of the unblocked tridiagonal reduction.
#pragma once

#include "linalg/reduction/access.hpp"
#include "linalg/reduction/jobs.hpp"
#include "team/packets.hpp"
#include "team/reflector.hpp"

namespace shoal::reduction {

/// The last reflector subtracts v w^H + w v^H from the matrix, and x becomes the next reflector.
/// All three are on chip, padded with zeros, from the packet that holds the step's diagonal entry
/// on.
template <class T, concepts::Team Team>
class StepVectors {
 public:
  SHOAL_DEVICE StepVectors(const Team& team, const Step& step, std::int64_t item,
                           std::byte* on_chip)
      : team_(team),
        step_(step),
        a_(columns_of<T>(step.a, item)),
        lines_(columns_of<T>(step.lines, item)),
        products_(columns_of<T>(step.products, item)),
        tau_(step.tau.view<T>(item)),
        j_(step.column),
        n_(step.a.rows),
        top_(packet_of<T>(j_) * size),
        count_(packets_in<T>(n_ - top_)),
        v_(reinterpret_cast<T*>(on_chip)),
        w_(v_ + count_ * size),
        x_(w_ + count_ * size) {}

  /// Finds w and x, and returns the lane's share of the sum of the squares of x after its head. One
  /// block `stores` the previous column now, since all were still reading it in the previous step.
  [[nodiscard]] SHOAL_DEVICE Real<T> update_column(bool stores) const {
    const bool has_last = !step_.is_first;
    const T* const line = lines_.column(1 - j_ % 2);
    const T* const product = products_.column(1 - j_ % 2);
    const T tau = has_last ? tau_(j_ - 1, 0) : T{0};
    const T first_product = has_last ? product[j_] : T{0};
    const int last_end = has_last ? n_ : 0;

    struct Loaded {
      Packet<T> line, product, column;
    };
    T overlap{0};
    pipelined<Team, 2>(
        team_.rank(), count_, team_.size(),
        [&](int p) {
          return Loaded{packets(line + top_)[p], packets(product + top_)[p],
                        packets(a_.column(j_) + top_)[p]};
        },
        [&](int p, const Loaded& loaded) {
          const Packet<T> v = within(
              p, j_, last_end, [&](int i, int u) { return i == j_ ? T{1} : loaded.line.at[u]; });
          const Packet<T> w =
              within(p, j_, last_end, [&](int, int u) { return loaded.product.at[u]; });
          overlap = add_dot(v, w, overlap);
          packets(v_)[p] = v;
          packets(w_)[p] = w;
          packets(x_)[p] = within(p, j_, n_, [&](int, int u) { return loaded.column.at[u]; });
        });
    const Real<T> shift = -abs_squared(tau) / 2 * team_sum(team_, real(overlap));
    const T first_w = tau * first_product + T{shift};

    Real<T> square = 0;
    for_lanes(team_, 0, count_, [&](int p) {
      const Packet<T> v = packets(v_)[p];
      const Packet<T> w =
          add_multiple(shift, v, add_multiple(tau, packets(w_)[p], filled_packet(T{0})));
      const Packet<T> x = updated(packets(x_)[p], v, w, T{1}, first_w);
      packets(w_)[p] = w;
      packets(x_)[p] = x;
      unrolled<size>(
          [&](int u) { square += top_ + p * size + u > j_ + 1 ? abs_squared(x.at[u]) : 0; });
    });
    if (stores && has_last) {
      T* const last = a_.column(j_ - 1);
      in_rounds<Team>(line, 1, j_ - 1 + team_.rank(), n_, team_.size(),
                      [&](int i, T entry) { last[i] = entry; });
    }
    return square;
  }

  /// Makes x the next reflector, which one block `stores`. It syncs.
  SHOAL_DEVICE void reflect(Real<T> square, bool stores) const {
    const int head = j_ + 1;
    const auto entry = [&](int i) { return x_[i - top_]; };
    team_.sync();
    const FoundReflector<T> found = find_reflector(
        head < n_ ? entry(head) : T{0},
        [&](Real<T> scale) {
          return scale == 1 ? team_sum(team_, square)
                            : sum_of_squares(team_, head + 1, n_, entry, scale);
        },
        [&] { return peak_of(team_, head + 1, n_, entry); });
    team_.sync();
    for_lanes(team_, 0, count_, [&](int p) {
      const Packet<T> x = packets(x_)[p];
      const Packet<T> next = within(
          p, head, n_, [&](int i, int u) { return i == head ? T{1} : found.entry(x.at[u]); });
      packets(x_)[p] = next;
      if (!stores) return;
      packets(lines_.column(j_ % 2) + top_)[p] = within(p, j_, n_, [&](int i, int u) {
        if (i == j_) return x.at[u];
        return i == head ? T{found.beta} : next.at[u];
      });
    });
    if (stores && team_.rank() == 0 && head < n_) tau_(j_, 0) = found.tau;
    team_.sync();
  }

  /// Applies the rank-2 update to column k, if it exists, and stores its dot product with the new
  /// reflector. The padding after its last entry is left alone.
  template <class Group>
  SHOAL_DEVICE void update_and_multiply(const Group& group, int k) const {
    const bool active = k < n_;
    k = smaller(k, n_ - 1);
    T* const column = a_.column(k) + top_;
    const T own_v = v_[k - top_];
    const T own_w = w_[k - top_];
    const int whole = active ? packet_of<T>(n_ - top_) : 0;
    const int end = active ? n_ - top_ : 0;
    const int odd = whole * size + group.rank();
    T entry = odd < end ? column[odd] : T{0};

    T dot{0};
    in_rounds<Team>(
        packets(column), 1, group.rank(), whole, group.size(), [&](int p, const Packet<T>& old) {
          const Packet<T> now = updated(old, packets(v_)[p], packets(w_)[p], own_v, own_w);
          packets(column)[p] = now;
          dot = dot + add_dot(now, Packet<T>{packets(x_)[p]}, T{0});
        });
    SHOAL_UNROLL(1)
    for (int i = odd; i < end; i += group.size()) {
      if (i > odd) entry = column[i];
      column[i] = entry =
          multiply_add(-conj(own_w), v_[i], multiply_add(-conj(own_v), w_[i], entry));
      dot = multiply_add(conj(entry), x_[i], dot);
    }
    dot = scalar_sum(group, dot);
    if (active && group.rank() == 0) products_(k, j_ % 2) = dot;
  }

 private:
  static constexpr int size = packet_size<T>;

  /// Packet p, with `entry(row, place)` in the rows [begin, end).
  template <class Entry>
  [[nodiscard]] SHOAL_DEVICE Packet<T> within(int p, int begin, int end, const Entry& entry) const {
    return make_packet<T>([&](int u) {
      const int i = top_ + p * size + u;
      return i >= begin && i < end ? entry(i, u) : T{0};
    });
  }

  /// A packet of column k after the rank-2 update, where `own_v` is v[k] and `own_w` is w[k].
  static SHOAL_DEVICE Packet<T> updated(Packet<T> old, Packet<T> v, Packet<T> w, T own_v, T own_w) {
    return add_multiple(-conj(own_w), v, add_multiple(-conj(own_v), w, old));
  }

  const Team& team_;
  const Step& step_;
  MatrixView<T, Memory::device> a_;
  MatrixView<T, Memory::device> lines_;
  MatrixView<T, Memory::device> products_;
  StridedView<T> tau_;
  int j_;
  int n_;
  int top_;
  int count_;  ///< of packets
  T* v_;
  T* w_;
  T* x_;
};

}  // namespace shoal::reduction
