// The unblocked reductions to tridiagonal, bidiagonal and Hessenberg form (hetd2, gebd2, gehd2), by
// blocks that each keep every so-many-th column on chip.
//
// A reflector takes one pass and one exchange. Each block has all of x, the line that it is made
// from. The pass applies the last two rank-1 updates to the block's columns and multiplies them by
// x. The blocks then exchange those products and one row, from which each works out the next x.
// The last two forms keep the adjoint too, so that no product is a sum over blocks.
//
// The updates that wait are v z'^H and z v'^H, where v is a side's last reflector, z is the matrix
// times the other side's, and ' marks the other side. A lane keeps its rows of v, z and x.
// The Hessenberg form has one v for both sides, which share a pass, and a z for each.
#pragma once

#include "linalg/reduction/mailbox.hpp"
#include "linalg/reduction/resident_job.hpp"
#include "team/reflector.hpp"
#include "team/staging.hpp"
#include "team/totals.hpp"

namespace shoal::reduction {

template <class T, Form Result, concepts::Team Team>
class ResidentReduction {
 public:
  SHOAL_DEVICE ResidentReduction(const Team& team, const ResidentJob& job, std::int64_t item,
                                 int part, std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        part_(part),
        memory_(reinterpret_cast<T*>(on_chip)),
        mailbox_(job.mailbox, item, job.sides[last_side].lanes),
        band_(team.rank() / job.band),
        lane_(team.rank() % job.band),
        bands_(team.size() / job.band) {
    const int length = job.sides[0].a.cols;
    unrolled<rows>([&](int r) {
      const bool is_own = band_ == 0 && row(r) < length && row(r) % job.parts == part;
      slots_[r] = is_own ? row(r) / job.parts : -1;
    });
    last_own_ = part + (length - 1 - part) / job.parts * job.parts;
    leads_ = last_own_ == length - 1;
  }

  /// Leaves the reflectors and the bands in the job's matrix. Syncs before it loads that.
  SHOAL_DEVICE void run() {
    load();
    // The first step has no reflector, and only hands round the first column.
    SHOAL_UNROLL(1)
    for (int k = 0;; ++k) {
      if constexpr (!bidiagonal) {
        if (!step<0>(hessenberg ? 2 * k : k, k, k) || k + 1 == job_.sides[0].a.cols) return;
      } else if (!step<0>(2 * k, k, k) || !step<1>(2 * k + 1, k, k + 1)) {
        return;
      }
    }
  }

 private:
  using R = Real<T>;
  static constexpr int rows = resident_rows(sizeof(T));
  static constexpr int chunk = resident_chunk(sizeof(T));
  static constexpr int size = packet_size<T>;
  static constexpr bool hermitian = Result == Form::tridiagonal;
  static constexpr bool bidiagonal = Result == Form::bidiagonal;
  static constexpr bool hessenberg = Result == Form::hessenberg;
  static constexpr int last_side = hermitian ? 0 : 1;

  [[nodiscard]] SHOAL_DEVICE int row(int r) const { return lane_ * rows + r; }

  /// Where row i is in a column. The lanes' first packets come first, to avoid bank conflicts.
  static SHOAL_DEVICE int offset_of(const ResidentSide& side, unsigned i) {
    return static_cast<int>((i % rows / size * side.lanes + i / rows) * size + i % size);
  }
  [[nodiscard]] SHOAL_DEVICE T* column(const ResidentSide& side, int slot) const {
    return memory_ + (side.columns + slot * side.lanes * rows);
  }
  [[nodiscard]] SHOAL_DEVICE Pair<T>* weights_of(const ResidentSide& side) const {
    return reinterpret_cast<Pair<T>*>(memory_ + side.weights);
  }
  /// Line 0 is for x's squares, and the next are for the live columns. Its head is just before.
  [[nodiscard]] SHOAL_DEVICE T* sums_of(const ResidentSide& side, int line) const {
    return memory_ + (side.sums + line * job_.sum_stride);
  }

  [[nodiscard]] SHOAL_DEVICE T sum_over_warps(const T* parts) const {
    Packet<T> sums = packets(parts)[0];
    SHOAL_UNROLL(1)
    for (int p = 1; p < packet_of<T>(job_.sum_stride); ++p)
      sums = add_multiple(R{1}, packets(parts)[p], sums);
    unrolled<size - 1>([&](int u) { sums.at[0] = sums.at[0] + sums.at[u + 1]; });
    return sums.at[0];
  }

  SHOAL_DEVICE void load() {
    team_.sync();
    for_lanes(team_, 0, job_.sides[0].columns, [&](int i) { memory_[i] = T{0}; });
    unrolled<last_side + 1>([&](int which) {
      const ResidentSide& side = job_.sides[which];
      counts_[which] = (side.a.cols - part_ + job_.parts - 1) / job_.parts;
      const auto a = side.a.template reader<T>(item_);
      for_each_entry<4>(
          team_, side.lanes * rows, counts_[which], false,
          [&](int i, int slot) {
            const int j = part_ + slot * job_.parts;
            if (i >= side.a.rows) return T{0};
            // A panel leaves the first row behind.
            const bool mirrors = hermitian && i == 0;
            const T entry = a(mirrors ? j : i, mirrors ? 0 : j);
            return mirrors ? conj(entry) : entry;
          },
          [&](int i, int slot, T entry) { column(side, slot)[offset_of(side, i)] = entry; });
    });
    team_.sync();
  }

  /// One reflector with this `head`, for the columns from `first` on. Returns whether the block has
  /// more to do.
  template <int Side>
  SHOAL_DEVICE bool step(int exchange, int head, int first) {
    const ResidentSide& side = job_.sides[Side];
    if (part_ + first_slot_ * job_.parts < first) ++first_slot_;
    const int live = counts_[Side] - first_slot_;
    T alpha{0};
    R tail = 0;
    R peak = 1;
    R unscale = 1;
    SHOAL_UNROLL(1)
    for (bool is_again = false;; is_again = true) {
      multiply<Side>(head, live);
      alpha = sums_of(side, 0)[-1];
      tail = real(sum_over_warps(sums_of(side, 0)));
      if (is_again || (is_safe_square(tail) && is_safe_square(tail + abs_squared(alpha)))) break;
      if (!scale_up<Side>(head, alpha, peak, unscale)) break;
    }
    post(side, exchange, head, first_slot_, live);
    if constexpr (hessenberg) post(job_.sides[1], exchange + 1, head, 0, counts_[1]);

    found_ =
        find_reflector(alpha, [&](R scale) { return tail * scale * scale; }, [&] { return peak; });
    store_reflector<Side>(head, exchange > 0, unscale);
    if constexpr (hessenberg) {
      mailbox_.tidy(team_, exchange + 1, part_, job_.parts);
      find_next_column(exchange, first);
    } else {
      // A block that posts no more would fall behind the others, so it must not read on.
      if (first == side.a.cols || (last_own_ <= head && !leads_)) return false;
      mailbox_.tidy(team_, exchange, part_ + first_slot_ * job_.parts, job_.parts);
      find_next_line<last_side - Side>(exchange, first);
    }
    return true;
  }

  /// Sends the products and the entries in row `head` of so many columns, from the slot `first` on.
  SHOAL_DEVICE void post(const ResidentSide& side, int exchange, int head, int first,
                         int count) const {
    for_lanes(team_, 0, count, [&](int k) {
      const T entry = column(side, first + k)[offset_of(side, head)];
      mailbox_.post(exchange, part_ + (first + k) * job_.parts,
                    {sum_over_warps(sums_of(side, 1 + k)), conj(entry)});
    });
  }

  /// The pass. It leaves the side's sums, and syncs.
  template <int Side>
  SHOAL_DEVICE void multiply(int head, int live) {
    const ResidentSide& side = job_.sides[Side];
    const auto warp = team_.warp();
    const int own_warp = lane_ / warp.size();
    T x[rows];
    R squares = 0;
    unrolled<rows>([&](int r) {
      if (row(r) == head && band_ == 0) sums_of(side, 0)[-1] = x_[r];
      x[r] = row(r) > head ? x_[r] : T{0};
      squares += abs_squared(x[r]);
    });
    squares = team_sum(warp, squares);
    if (warp.rank() == 0 && band_ == 0) sums_of(side, 0)[own_warp] = T{squares};

    pass_over<Side>(x, head, first_slot_, live);
    if constexpr (hessenberg) pass_over<1>(x, head, 0, counts_[1]);
    team_.sync();
  }

  /// For `live` of the side's columns, from the slot `first` on. `x` is zero down to its `head`.
  template <int Side>
  SHOAL_DEVICE void pass_over(const T (&x)[rows], int head, int first, int live) {
    const ResidentSide& side = job_.sides[Side];
    const auto warp = team_.warp();
    const int own_warp = lane_ / warp.size();
    const bool has_rows = lane_ < side.lanes && row(rows) > head;
    const auto& v = v_[bidiagonal ? Side : 0];
    const auto& z = z_[hessenberg ? Side : 0];
    constexpr bool is_shifted = hermitian || (hessenberg && Side == 1);
    SHOAL_UNROLL(1)
    for (int begin = band_ * chunk; begin < live; begin += bands_ * chunk) {
      const int count = has_rows ? live - begin : 0;
      const Pair<T>* const weights = weights_of(side) + (first + begin);
      Packet<T>* const own = packets(column(side, first + begin)) + lane_;
      const auto at = [&](int k) { return own + k * side.lanes; };
      constexpr int each = rows / size;
      T sums[chunk] = {};
      if (count > 0) {
        Packet<T> entries[chunk * each];
        unrolled<chunk * each>([&](int k) { entries[k] = *at(k / each < count ? k : k % each); });
        unrolled<chunk>([&](int u) {
          const T facing_v = hessenberg ? weights[u].second : found_.entry(weights[u].second);
          const T facing_z =
              is_shifted ? multiply_add(shift_, facing_v, weights[u].first) : weights[u].first;
          unrolled<rows>([&](int r) {
            T& entry = entries[u * each + r / size].at[r % size];
            entry = multiply_add(-conj(facing_v), z[r], multiply_add(-conj(facing_z), v[r], entry));
            sums[u] = multiply_add(conj(entry), x[r], sums[u]);
          });
        });
        unrolled<chunk * each>([&](int k) {
          if (k / each < count) *at(k) = entries[k];
        });
      }
      const T total = totals(warp, sums);
      if (warp.rank() < chunk) sums_of(side, 1 + begin + warp.rank())[own_warp] = total;
    }
  }

  /// The pass multiplies by x before it is normalized, so it must be made again if x is tiny. This
  /// scales x for that, and sets its `peak` after the head. Returns false if that is zero.
  template <int Side>
  SHOAL_DEVICE bool scale_up(int head, T alpha, R& peak, R& unscale) {
    peak = 0;
    unrolled<rows>([&](int r) { peak = larger(peak, row(r) > head ? abs_max(x_[r]) : 0); });
    peak = team_max(team_, peak);
    if (peak == 0) return false;
    const int exponent = exponent_of(larger(peak, abs_max(alpha)));
    unscale = power_of_two<R>(exponent);
    peak *= power_of_two<R>(-exponent);
    unrolled<rows>([&](int r) {
      x_[r] = x_[r] * power_of_two<R>(-exponent);
      v_[Side][r] = z_[0][r] = T{0};  // their updates have been made
      if constexpr (hessenberg) z_[1][r] = T{0};
      if (bidiagonal && slots_[r] >= 0)
        weights_of(job_.sides[last_side - Side])[slots_[r]].second = x_[r];
    });
    team_.sync();
    return true;
  }

  /// Makes v of x. If it `stores`, each block takes its own rows, and one beta and tau.
  template <int Side>
  SHOAL_DEVICE void store_reflector(int head, bool stores, R unscale) {
    const ResidentSide& side = job_.sides[Side];
    const int index = head - side.shift;
    const StridedView<T> a = side.a.template view<T>(item_);
    unrolled<rows>([&](int r) {
      const T entry = row(r) > head ? found_.entry(x_[r]) : T{static_cast<R>(row(r) == head)};
      v_[Side][r] = entry;
      if (stores && slots_[r] >= 0 && row(r) > head && row(r) < side.a.rows)
        a(row(r), index) = side.a.conjugated ? conj(entry) : entry;
    });
    if (stores && leads_ && team_.rank() == team_.size() - 1) {
      a(head, index) = T{found_.beta * unscale};
      side.tau.template view<T>(item_)(index, 0) = found_.tau;
    }
  }

  /// Collects the exchange, from entry `first` on, into the side's z and x.
  template <int Side>
  SHOAL_DEVICE void find_next_line(int exchange, int first) {
    const ResidentSide& side = job_.sides[Side];
    Pair<T> letters[rows];
    mailbox_.collect(
        exchange, lane_, [&](int r) { return row(r) >= first && row(r) < side.a.rows; }, letters);
    T overlap{0};
    unrolled<rows>([&](int r) {
      z_[0][r] = found_.tau * (letters[r].second + found_.entry(letters[r].first));
      if (bidiagonal) x_[r] = letters[r].second - z_[0][r];
      if (slots_[r] >= 0) weights_of(job_.sides[last_side - Side])[slots_[r]] = {z_[0][r], x_[r]};
      overlap = multiply_add(conj(z_[0][r]), v_[Side][r], overlap);
    });
    if constexpr (hermitian) {
      // z moves along v, which makes the two updates those of both sides.
      const Pair<T> shared = share(overlap, z_[0], first);
      shift_ = found_.tau * shared.first * R{-0.5};
      const T facing = -conj(shared.second + shift_);
      T diagonal{0};
      unrolled<rows>([&](int r) {
        z_[0][r] = multiply_add(shift_, v_[0][r], z_[0][r]);
        x_[r] = multiply_add(facing, v_[0][r], letters[r].second) - z_[0][r];
        if (row(r) == first) diagonal = x_[r];
      });
      if (leads_ && team_.rank() == first / rows)
        side.a.template view<T>(item_)(first, first) = diagonal;
    }
  }

  /// The same for the Hessenberg form, from two exchanges. x is then column `first`, whose entries
  /// down to the diagonal are final.
  SHOAL_DEVICE void find_next_column(int exchange, int first) {
    const ResidentSide& side = job_.sides[0];
    T overlap{0};
    unrolled<2>([&](int which) {
      Pair<T> letters[rows];
      mailbox_.collect(
          exchange + which, lane_,
          [&](int r) { return (which == 1 || row(r) >= first) && row(r) < side.a.rows; }, letters);
      unrolled<rows>([&](int r) {
        const T z = found_.tau * (letters[r].second + found_.entry(letters[r].first));
        z_[1 - which][r] = z;
        if (slots_[r] >= 0) weights_of(job_.sides[which])[slots_[r]] = {z, v_[0][r]};
        if (which == 0) return;
        x_[r] = letters[r].second;
        overlap = multiply_add(conj(v_[0][r]), z, overlap);
      });
    });
    // The matrix's z moves along v, which makes the two updates those of both sides.
    const Pair<T> shared = share(overlap, z_[1], first);
    shift_ = -(conj(found_.tau) * shared.first);
    unrolled<rows>([&](int r) {
      z_[0][r] = multiply_add(shift_, v_[0][r], z_[0][r]);
      x_[r] = multiply_add(-conj(shared.second), v_[0][r], x_[r]) - z_[0][r];
      if (slots_[r] >= 0 && row(r) <= first) side.a.template view<T>(item_)(row(r), first) = x_[r];
    });
  }

  /// Gives every lane the sum of a band's `terms`, and the entry `first` of z. Syncs.
  SHOAL_DEVICE Pair<T> share(T terms, const T (&z)[rows], int first) const {
    const auto warp = team_.warp();
    terms = scalar_sum(warp, terms);
    T& top = memory_[ResidentJob::max_warps];
    if (warp.rank() == 0 && band_ == 0) memory_[lane_ / warp.size()] = terms;
    unrolled<rows>([&](int r) {
      if (row(r) == first && band_ == 0) top = z[r];
    });
    team_.sync();
    return {sum_over_warps(memory_), top};
  }

  const Team& team_;
  const ResidentJob& job_;
  std::int64_t item_;
  int part_;
  T* memory_;
  Mailbox<T, rows, ResidentJob::ring> mailbox_;
  int band_;
  int lane_;  // in its band
  int bands_;
  int slots_[rows] = {};  // where the block has the columns with the numbers of these rows, or -1
  int counts_[last_side + 1] = {};
  int first_slot_ = 0;
  int last_own_ = 0;
  bool leads_ = false;

  T v_[bidiagonal ? 2 : 1][rows] = {};
  T z_[hessenberg ? 2 : 1][rows] = {};
  T x_[rows] = {};
  FoundReflector<T> found_ = {};
  T shift_{0};
};

}  // namespace shoal::reduction
