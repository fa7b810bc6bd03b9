// The unblocked reductions (hetd2, gebd2, gehd2) of linalg/reduction/tiled_job.hpp. A reflector
// takes one pass, which first applies the updates that wait. Between passes a lane has one entry of
// each vector. Several blocks exchange their shares of the product and of the next line, and then
// all make the same reflector.
#include "linalg/reduction/tiled_job.hpp"
#include "platform/kernel.hpp"

#ifndef SHOAL_TARGET_CPU
#include "linalg/reduction/mailbox.hpp"
#include "linalg/reduction/tiles.hpp"
#include "team/reflector.hpp"

namespace shoal::reduction {

template <class T, Form Result, concepts::Team Team>
class TiledReduction {
 public:
  SHOAL_DEVICE TiledReduction(const Team& team, const TiledJob& job, std::int64_t item, int part,
                              std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        part_(part),
        scalars_(reinterpret_cast<T*>(on_chip)),
        length_(job.down * side),
        end_(job.across * side),
        pad_(end_ - job.a.cols),
        i_(team.rank()),
        tiles_(team, job, item, part, vector(TiledJob::vectors)),
        mailbox_(job.mailbox, item, length_) {
    const auto a = columns_of<T>(job.a, item);
    constexpr bool hermitian = Result == Form::tridiagonal;
    for_lanes(team, 0, TiledJob::vectors * length_, [&](int k) { vector(0)[k] = T{0}; });
    tiles_.load([&](int i, int j) {
      const bool mirrors = hermitian && i < j;
      const T entry = a(smaller(larger((mirrors ? j : i) - pad_, 0), job.a.rows - 1),
                        larger((mirrors ? i : j) - pad_, 0));
      const T other = mirrors ? conj(entry) : entry;
      const T given = hermitian && i == j ? T{real(entry)} : other;
      const bool is_inside = smaller(i, j) >= pad_ && i < pad_ + job.a.rows;
      return is_inside ? given : T{0};
    });
  }

  SHOAL_DEVICE void tridiagonalize() const {
    T* const last = vector(0);
    T* const z = vector(1);
    T* const v = vector(2);
    T x = first_column();
    for_steps(team_, pad_, end_, [&](int k) {
      if (i_ == k) pack(k, k, x);
      if (k + 1 == end_) return;
      const auto [tau, own] = make_reflector(x, k + 1, v, job_.tau, k);
      if (i_ > k && i_ < end_) pack(i_, k, x);
      tiles_.template pass<true, true>(k + 1, {{last, z}, {z, last}}, v);
      team_.sync();

      const bool is_live = i_ > k && i_ < end_;
      const Pair<T> found = exchange(k - pad_ + 1, is_live, [&]() -> Pair<T> {
        return {tiles_(i_, k + 1), tiles_.template product<true>(k + 1, i_)};
      });
      x = found.first;
      T y = tau * found.second;
      const auto [overlap, head] = share(conj(y) * own, y, k + 1, 1);
      const T shift = tau * overlap * R{-0.5};
      y = multiply_add(shift, own, y);
      x = multiply_add(-conj(head + shift), own, x) - y;
      if (i_ >= end_) return;
      last[i_] = own;
      z[i_] = y;
    });
  }

  SHOAL_DEVICE void bidiagonalize() const {
    // The updates by the last reflector from the right, u, and from the left, v.
    T* const z = vector(0);
    T* const last_u = vector(1);
    T* const v = vector(2);
    T* const w = vector(3);
    T* const u = vector(4);
    const int bottom = pad_ + job_.a.rows;
    T x = first_column();
    for_steps(team_, pad_, end_, [&](int k) {
      const T tau_left = make_reflector(x, k, v, job_.tau_left, k).first;
      if (i_ >= k && i_ < bottom) pack(i_, k, x);
      if (k + 1 == end_) return;
      const bool in_row = i_ > k && i_ < end_;
      const T stale = in_row ? tiles_(k, i_) : T{0};
      tiles_.template pass<true, false>(k, {{z, last_u}}, v);
      team_.sync();

      const Pair<T> row = exchange(2 * (k - pad_) + 1, in_row, [&]() -> Pair<T> {
        return {stale, tiles_.template product<false>(k, i_)};
      });
      const T product = tau_left * row.second;
      x = in_row ? conj(multiply_add(-conj(last_u[i_]), z[k], row.first)) - product : T{0};
      if (i_ < length_) w[i_] = product;
      const auto [tau, own] = make_reflector(x, k + 1, u, job_.tau, k, 1);
      if (in_row) pack(k, i_, conj(x));
      tiles_.template pass<false, true>(k + 1, {{z, last_u}, {v, w}}, u);
      team_.sync();

      const Pair<T> column = exchange(2 * (k - pad_) + 2, i_ > k && i_ < bottom, [&]() -> Pair<T> {
        return {tiles_(i_, k + 1), tiles_.template product<true>(k + 1, i_)};
      });
      const T y = tau * column.second;
      x = column.first - y;
      if (i_ >= length_) return;
      z[i_] = y;
      last_u[i_] = own;
    });
  }

  SHOAL_DEVICE void to_hessenberg() const {
    // The last reflector subtracts z last^H + last w^H.
    T* const last = vector(0);
    T* const z = vector(1);
    T* const w = vector(2);
    T* const v = vector(3);
    const bool in_column = i_ >= pad_ && i_ < end_;
    T x = first_column();
    for_steps(team_, pad_, end_, [&](int k) {
      if (i_ >= pad_ && i_ <= k) pack(i_, k, x);
      if (k + 1 == end_) return;
      const auto [tau, own] = make_reflector(x, k + 1, v, job_.tau, k);
      const bool in_row = i_ > k && i_ < end_;
      if (in_row) pack(i_, k, x);
      tiles_.template pass<true, true>(k + 1, {{z, last}, {last, w}}, v);
      team_.sync();

      const Pair<T> column = exchange(2 * (k - pad_) + 1, in_column, [&]() -> Pair<T> {
        return {tiles_(i_, k + 1), tiles_.template product<true>(k + 1, i_)};
      });
      const Pair<T> row = exchange(2 * (k - pad_) + 2, in_row, [&]() -> Pair<T> {
        return {T{0}, tiles_.template product<false>(k + 1, i_)};
      });
      const T across = tau * row.second;
      const auto [overlap, head] = share(conj(own) * column.second, across, k + 1, 1);
      const T down = tau * multiply_add(-(conj(tau) * overlap), own, column.second);
      x = multiply_add(-conj(head), own, column.first) - down;
      if (i_ >= end_) return;
      last[i_] = own;
      z[i_] = down;
      w[i_] = across;
    });
  }

 private:
  using R = Real<T>;
  static constexpr int side = Tiles<T, Result, Team>::side;
  static constexpr int warps = max_block_size / 32;

  [[nodiscard]] SHOAL_DEVICE T* vector(int which) const {
    return scalars_ + TiledJob::scalars + which * length_;
  }

  SHOAL_DEVICE void pack(int i, int j, T entry) const {
    if (part_ == 0) columns_of<T>(job_.a, item_)(i - pad_, j - pad_) = entry;
  }

  /// Its exchange also shows that every block has loaded its tiles.
  [[nodiscard]] SHOAL_DEVICE T first_column() const {
    const auto own = [&]() -> Pair<T> { return {tiles_(i_, pad_), T{0}}; };
    return exchange(0, i_ >= pad_ && i_ < pad_ + job_.a.rows, own).first;
  }

  /// Gives a lane that `is_live` the totals of all blocks' `shares()`, and the others zeros.
  template <class Shares>
  SHOAL_DEVICE Pair<T> exchange(int number, bool is_live, const Shares& shares) const {
    constexpr int most = TiledJob::max_parts;
    Pair<T> total = is_live ? shares() : Pair<T>{T{0}, T{0}};
    if (job_.parts == 1) return total;
    if (is_live) mailbox_.post(number, i_ * most + part_, total);
    Pair<T> letters[most];
    mailbox_.collect(number, i_, [&](int from) { return is_live && from < job_.parts; }, letters);
    mailbox_.tidy(team_, number, part_, most);
    total = letters[0];
    unrolled<most - 1>([&](int k) {
      total = {total.first + letters[k + 1].first, total.second + letters[k + 1].second};
    });
    return total;
  }

  /// Gives every lane the sum of the `terms`, and the `entry` of the lane `from`. Syncs once, so
  /// two calls in a row take different turns.
  template <class V>
  SHOAL_DEVICE Pair<V, T> share(V term, T entry, int from, int turn) const {
    T* const memory = scalars_ + turn * TiledJob::scalars / 2;
    term = scalar_sum(team_.warp(), term);
    if (team_.warp().rank() == 0) reinterpret_cast<V*>(memory)[i_ >> 5] = term;
    if (i_ == from) memory[warps] = entry;
    team_.sync();
    Packet<V> sums[warps / packet_size<V>];
    __builtin_memcpy(sums, __builtin_assume_aligned(memory, 16), sizeof(sums));
    V four[4] = {};
    unrolled<warps>([&](int k) {
      four[k % 4] = four[k % 4] + sums[k / packet_size<V>].at[k % packet_size<V>];
    });
    return {(four[0] + four[1]) + (four[2] + four[3]), memory[warps]};
  }

  /// Makes reflector k of the lanes' x from the `head` on, which becomes what is packed of it.
  /// Leaves it in `v`, and syncs. Returns tau and the lane's entry.
  SHOAL_DEVICE Pair<T> make_reflector(T& x, int head, T* v, const blocked::Matrices& taus, int k,
                                      int turn = 0) const {
    const T tail = i_ > head ? x : T{0};
    const Pair<R, T> shared = share(abs_squared(tail), x, head, turn);
    const FoundReflector<T> found = find_reflector(
        shared.second,
        [&](R scale) {
          return scale == 1 ? shared.first : team_sum(team_, abs_squared(tail * scale));
        },
        [&] { return team_max(team_, abs_max(tail)); });
    const T own = i_ == head ? T{1} : found.entry(tail);
    if (i_ < length_) v[i_] = own;
    team_.sync();
    x = i_ == head ? T{found.beta} : own;
    if (i_ == head && part_ == 0) taus.view<T>(item_)(k - pad_, 0) = found.tau;
    return {found.tau, own};
  }

  const Team& team_;
  const TiledJob& job_;
  std::int64_t item_;
  int part_;
  T* scalars_;
  int length_;  // of a padded column
  int end_;     // and of a row
  int pad_;
  int i_;
  Tiles<T, Result, Team> tiles_;
  Mailbox<T, TiledJob::max_parts, TiledJob::ring> mailbox_;
};

template <class T, Form Result>
struct TiledKernel {
  static constexpr int max_registers = 128;

  TiledJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t block, std::byte* on_chip) const {
    const TiledReduction<T, Result, Team> reduction(team, job, block / job.parts,
                                                    static_cast<int>(block % job.parts), on_chip);
    if constexpr (Result == Form::tridiagonal) {
      reduction.tridiagonalize();
    } else if constexpr (Result == Form::bidiagonal) {
      reduction.bidiagonalize();
    } else {
      reduction.to_hessenberg();
    }
  }
};

}  // namespace shoal::reduction
#endif

namespace shoal::reduction {

/// A CPU never plans this job.
template <Target Where, class T>
void start([[maybe_unused]] const TiledJob& job, [[maybe_unused]] Queue queue) {
#ifndef SHOAL_TARGET_CPU
  const auto run = [&]<Form Result>() {
    if (job.form != Result) return;
    const TiledKernel<T, Result> kernel{job};
    if (job.parts == 1) {
      for_each_team<TeamKind::block>(kernel, job.batch, job.shape, queue);
    } else {
      gpu::for_blocks_together(kernel, static_cast<int>(job.batch) * job.parts, job.shape, queue);
    }
  };
  run.template operator()<Form::tridiagonal>();
  run.template operator()<Form::bidiagonal>();
  run.template operator()<Form::hessenberg>();
#endif
}

}  // namespace shoal::reduction

SHOAL_LAUNCH_BY_DTYPE(reduction::TiledJob);
