// The unblocked reductions to tridiagonal and bidiagonal form (hetd2, gebd2), by blocks that each
// keep every so-many-th column on chip.
//
// A reflector takes one pass and one exchange. Each block has all of x, the line that it is made
// from. The pass applies the last two rank-1 updates to the block's columns and multiplies them by
// x. The blocks then exchange those products and one row, from which each works out the next x.
// The bidiagonal form keeps the adjoint too, so that no product is a sum over blocks.
#pragma once

#include "linalg/reduction/access.hpp"
#include "linalg/reduction/mailbox.hpp"
#include "team/reflector.hpp"
#include "team/staging.hpp"
#include "team/totals.hpp"

namespace shoal::reduction {

template <class T, concepts::Team Team>
class ResidentReduction {
 public:
  SHOAL_DEVICE ResidentReduction(const Team& team, const ResidentJob& job, std::int64_t item,
                                 int part, std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        part_(part),
        memory_(reinterpret_cast<T*>(on_chip)),
        rows_(job.sides[0].a.cols),
        mailbox_(job.mailbox, item, rows_) {}

  /// Leaves the reflectors and the bands in the job's matrix. Syncs before it loads that.
  SHOAL_DEVICE void run() {
    load();
    const bool hermitian = job_.hermitian;
    const int last_own = part_ + (rows_ - 1 - part_) / job_.parts * job_.parts;
    const int steps = hermitian ? rows_ : 2 * job_.sides[0].a.rows;
    int first_slot = 0;
    // The first step has no reflector, and only hands round the first column.
    SHOAL_UNROLL(1)
    for (int step = 0; step < steps; ++step) {
      const ResidentSide& side = job_.sides[hermitian ? 0 : step & 1];
      const ResidentSide& other = job_.sides[hermitian ? 0 : ~step & 1];
      const int head = hermitian ? step : step / 2;
      const int first = hermitian ? step : (step + 1) / 2;
      if (part_ + first_slot * job_.parts < first) ++first_slot;
      multiply_and_post(side, other, step, head, first_slot);

      const FoundReflector<T> found = find_reflector(
          alpha_, [&](R scale) { return tail_ * scale * scale; }, [&] { return peak_; });
      if (step > 0) store_reflector(side, found, head, last_own == rows_ - 1);
      // A block that posts no more would fall behind the others, so it must not read on.
      if (first == side.a.cols || (last_own <= head && last_own < rows_ - 1)) return;
      mailbox_.tidy(team_, step, part_ + first_slot * job_.parts, job_.parts);
      find_next_line(other, found, step, first, last_own == rows_ - 1);
    }
  }

 private:
  using R = Real<T>;
  static constexpr int chunk = resident_chunk(sizeof(T));

  // A side's vectors. The updates that wait are v z'^H and z v'^H, where ' is the other side's.
  [[nodiscard]] SHOAL_DEVICE T* v_of(const ResidentSide& side) const {
    return memory_ + side.vectors;
  }
  [[nodiscard]] SHOAL_DEVICE T* z_of(const ResidentSide& side) const {
    return v_of(side) + side.stride;
  }
  /// Zero up to its head, which is in `alpha_`.
  [[nodiscard]] SHOAL_DEVICE T* x_of(const ResidentSide& side) const {
    return z_of(side) + side.stride;
  }
  [[nodiscard]] SHOAL_DEVICE T* column(const ResidentSide& side, int slot) const {
    return memory_ + (side.columns + slot * side.stride);
  }
  [[nodiscard]] SHOAL_DEVICE T& scalar(int which) const {
    return memory_[2 * ResidentJob::max_warps + which];
  }

  SHOAL_DEVICE void load() {
    team_.sync();
    for_lanes(team_, 0, job_.sides[0].columns, [&](int i) { memory_[i] = T{0}; });
    for_steps(team_, 0, job_.hermitian ? 1 : 2, [&](int which) {
      const ResidentSide& side = job_.sides[which];
      const int slots = (side.a.cols - part_ + job_.parts - 1) / job_.parts;
      (which == 0 ? slots_[0] : slots_[1]) = slots;
      const auto a = side.a.template reader<T>(item_);
      for_each_entry<8>(
          team_, side.stride, slots, false,
          [&](int i, int slot) {
            const int j = part_ + slot * job_.parts;
            if (i >= side.a.rows) return T{0};
            // A panel leaves the first row behind.
            const bool mirrors = job_.hermitian && i == 0;
            const T entry = a(mirrors ? j : i, mirrors ? 0 : j);
            return mirrors ? conj(entry) : entry;
          },
          [&](int i, int slot, T entry) { column(side, slot)[i] = entry; });
    });
    team_.sync();
  }

  /// Gives every lane the sum, and syncs. The two sums have buffers of their own.
  template <class V>
  [[nodiscard]] SHOAL_DEVICE V sum_over_block(V value, int which) const {
    const auto warp = team_.warp();
    V* const parts = reinterpret_cast<V*>(memory_ + which * ResidentJob::max_warps);
    value = scalar_sum(warp, value);
    if (warp.rank() == 0) parts[team_.rank() / warp.size()] = value;
    team_.sync();
    Packet<V> sums = packets(parts)[0];
    unrolled<ResidentJob::max_warps / packet_size<V> - 1>([&](int p) {
      const Packet<V> next = packets(parts)[p + 1];
      unrolled<packet_size<V>>([&](int u) { sums.at[u] = sums.at[u] + next.at[u]; });
    });
    value = sums.at[0];
    unrolled<packet_size<V> - 1>([&](int u) { value = value + sums.at[u + 1]; });
    return value;
  }

  /// The pass. For each column from `first_slot` on, it posts the product with x and entry `head`.
  SHOAL_DEVICE void multiply_and_post(const ResidentSide& side, const ResidentSide& other, int step,
                                      int head, int first_slot) const {
    const auto warp = team_.warp();
    const int live = (job_.hermitian || step % 2 == 0 ? slots_[0] : slots_[1]) - first_slot;
    const int chunks = (live + chunk - 1) / chunk;
    const int warps = team_.size() / warp.size();
    // With few columns, several warps share each chunk by rows.
    const int shift = larger(highest_bit(warps) - highest_bit(2 * larger(chunks, 1) - 1), 0);
    const int ways = 1 << shift;
    T* const partial = memory_ + job_.partial_sums;
    SHOAL_UNROLL(1)
    for (int task = team_.rank() / warp.size(); task < chunks * ways; task += warps) {
      const int begin = (task >> shift) * chunk;
      const int way = task & (ways - 1);
      const int count = live - begin;
      Pair<T> weights[chunk];
      T sums[chunk] = {};
      unrolled<chunk>([&](int u) {
        const int j = part_ + (first_slot + begin + (u < count ? u : 0)) * job_.parts;
        weights[u] = {-conj(z_of(other)[j]), -conj(v_of(other)[j])};
      });
      SHOAL_UNROLL(1)
      for (int p = packet_of<T>(head) + way * warp.size() + warp.rank();
           p < packet_of<T>(side.stride); p += ways * warp.size()) {
        const Packet<T> v = packets(v_of(side))[p];
        const Packet<T> z = packets(z_of(side))[p];
        const Packet<T> x = packets(x_of(side))[p];
        const auto at = [&](int u) { return packets(column(side, first_slot + begin + u)) + p; };
        Packet<T> entries[chunk] = {};
        unrolled<chunk>([&](int u) {
          if (u < count) entries[u] = *at(u);
        });
        unrolled<chunk>([&](int u) {
          entries[u] =
              add_multiple(weights[u].second, z, add_multiple(weights[u].first, v, entries[u]));
          sums[u] = add_dot(entries[u], x, sums[u]);
          if (u < count) *at(u) = entries[u];
        });
      }
      const T total = totals(warp, sums);
      if (warp.rank() < chunk) partial[((begin + warp.rank()) << shift) + way] = total;
    }
    team_.sync();
    for_lanes(team_, 0, live, [&](int k) {
      T sum{0};
      unrolled<ResidentJob::max_warps>([&](int way) {
        if (way < ways) sum = sum + partial[(k << shift) + way];
      });
      mailbox_.post(step, part_ + (first_slot + k) * job_.parts,
                    {sum, conj(column(side, first_slot + k)[head])});
    });
  }

  /// Makes v of x. Each block stores its own rows of that, and one `leads` with beta and tau.
  SHOAL_DEVICE void store_reflector(const ResidentSide& side, const FoundReflector<T>& found,
                                    int head, bool leads) const {
    const int index = head - side.shift;
    const StridedView<T> a = side.a.template view<T>(item_);
    for_lanes(team_, head, side.a.rows, [&](int i) {
      const T entry = i == head ? T{1} : found.entry(x_of(side)[i]);
      v_of(side)[i] = entry;
      if (i > head && static_cast<unsigned>(i) % job_.parts == static_cast<unsigned>(part_))
        a(i, index) = side.a.conjugated ? conj(entry) : entry;
    });
    if (leads && team_.rank() == 0) {
      a(head, index) = T{found.beta * unscale_};
      side.tau.template view<T>(item_)(index, 0) = found.tau;
    }
  }

  /// Collects the exchange, from entry `first` on, into the side's z and x. Syncs.
  SHOAL_DEVICE void find_next_line(const ResidentSide& side, const FoundReflector<T>& found,
                                   int step, int first, bool leads) {
    const int end = side.a.rows;
    const int head = job_.hermitian ? first + 1 : first;
    const T* const v = v_of(side);
    T* const z = z_of(side);
    T* const x = x_of(side);
    R squares = 0;
    const auto keep = [&](int i, T entry) {
      if (i == head) scalar(0) = entry;
      if (i < head && leads) side.a.template view<T>(item_)(i, i) = entry;
      x[i] = i > head ? entry : T{0};
      squares += i > head ? abs_squared(entry) : 0;
    };
    T overlap{0};
    mailbox_.collect(team_, step, first, end, [&](int i, const Pair<T>& letter) {
      const T product = found.tau * (letter.second + found.entry(letter.first));
      z[i] = product;
      if (job_.hermitian) {
        overlap = multiply_add(conj(product), v[i], overlap);
        x[i] = letter.second;
        if (i == first) scalar(1) = product;
      } else {
        keep(i, letter.second - product);
      }
    });
    if (job_.hermitian) {
      const T weight = found.tau * sum_over_block(overlap, 0) * R{-0.5};
      const T facing = -conj(scalar(1) + weight);
      for_lanes(team_, first, end, [&](int i) {
        const T w = z[i] = multiply_add(weight, v[i], z[i]);
        keep(i, multiply_add(facing, v[i], x[i]) - w);
      });
    }
    tail_ = sum_over_block(squares, 1);
    alpha_ = scalar(0);
    unscale_ = peak_ = 1;
    if (is_safe_square(tail_) && is_safe_square(tail_ + abs_squared(alpha_))) return;

    // The pass multiplies by x before it is normalized, so a tiny x is scaled up first.
    const auto entry = [&](int i) { return x[i]; };
    peak_ = peak_of(team_, head + 1, end, entry);
    if (peak_ == 0) return;
    const int exponent = exponent_of(larger(peak_, abs_max(alpha_)));
    const R scale = power_of_two<R>(-exponent);
    for_lanes(team_, head + 1, end, [&](int i) { x[i] = x[i] * scale; });
    tail_ = sum_of_squares(team_, head + 1, end, entry, R{1});
    team_.sync();
    alpha_ = alpha_ * scale;
    peak_ *= scale;
    unscale_ = power_of_two<R>(exponent);
  }

  const Team& team_;
  const ResidentJob& job_;
  std::int64_t item_;
  int part_;
  T* memory_;
  int rows_;  // of the matrix itself
  Mailbox<T> mailbox_;
  int slots_[2] = {};  // the block's columns, on each side

  // Of x: its head, the sum of the other entries' squares, their peak, and what undoes its scaling.
  T alpha_{0};
  R tail_ = 0;
  R peak_ = 0;
  R unscale_ = 1;
};

}  // namespace shoal::reduction
