// One block's rows of a completion. Several lanes share each row, so that all of its terms are
// loaded at once.
#pragma once

#include "linalg/reduction/access.hpp"
#include "linalg/reduction/place.hpp"
#include "team/householder.hpp"

namespace shoal::reduction {

/// With F the factor of this `side` and G the other, it adds up the product (a - F G^H) v, and
/// stores that times tau as F's next column. It also finds what the panel adds to one line of a.
template <class T, concepts::Team Team>
class Completion {
 public:
  /// For the rows from `first_row` on. Unless a pass came before (`is_after_pass`), there is no
  /// product.
  SHOAL_DEVICE Completion(const Team& team, const PanelJob& job, const Step& step,
                          const Place& place, Side side, int first_row, bool is_after_pass)
      : team_(team),
        job_(job),
        step_(step),
        place_(place),
        item_(place.item),
        side_(side),
        half_(job.half(side)),
        is_after_pass_(is_after_pass),
        takes_v_(is_after_pass && side == Side::left && job.is_on_both_sides()),
        begin_(first_row + (place.part - half_.first_part) * half_.span),
        end_(place.part < half_.first_part ? begin_ : smaller(begin_ + half_.span, half_.a.rows)),
        weights_(reinterpret_cast<Pair<T>*>(place.on_chip) + 1),
        others_(reinterpret_cast<T*>(weights_ + max_pairs)),
        loose_(others_ + max_pairs),
        shares_(weights_ + 2 * max_pairs) {}

  [[nodiscard]] SHOAL_DEVICE int begin() const { return begin_; }
  [[nodiscard]] SHOAL_DEVICE int end() const { return end_; }

  /// Calls `use(i, fetch(i), change)` on one lane for each row i, with the `change` to the line
  /// whose row of G is `facing`. Rows before `first` have none. The caller syncs before and after.
  template <class Fetch, class Use>
  SHOAL_DEVICE void run(int facing, int first, const Fetch& fetch, const Use& use) const {
    const int rows = half_.at_once;
    const int shift = highest_bit(rows);
    const int sharers = team_.size() >> shift;
    const int count = step_.pairs + (takes_v_ ? 1 : 0);
    const auto terms = columns_of<T>(half_.factor, item_);
    SHOAL_UNROLL(1)
    for (int base = begin_; base < end_; base += rows) {
      const int i = base + (team_.rank() & (rows - 1));
      const bool is_owner = team_.rank() < rows && i < end_;
      int k = i >= first && i < end_ ? (team_.rank() >> shift) - parts_of(side_, i) : count;
      // These loads are in flight while the weights are found.
      T loaded[depth];
      auto term = terms.walk(smaller(i, end_ - 1), k, 0, sharers);
      const auto load = [&] {
        unrolled<depth>([&](int u) {
          const T* const at = term.next();
          loaded[u] = k + u * sharers < count ? *at : T{0};
        });
      };
      place_.catch_up(job_);
      load();
      decltype(fetch(0)) fetched{};
      if (is_owner) fetched = fetch(i);
      const T tau = is_after_pass_ ? job_.half(step_.side).tau.view<T>(item_)(step_.line, 0) : T{0};
      if (base == begin_) weigh(facing, tau);

      Pair<T> sums{T{0}, T{0}};
      SHOAL_UNROLL(1)
      while (k < count) {
        // A thread has all of a row's terms, and one running sum of them would lose digits.
        [[maybe_unused]] const Pair<T> earlier = sums;
        if constexpr (alone) sums = {T{0}, T{0}};
        unrolled<depth>([&](int u) {
          const Pair<T> weight = weights_[larger(smaller(k + u * sharers, count - 1), -1)];
          sums = {multiply_add(weight.first, loaded[u], sums.first),
                  multiply_add(weight.second, loaded[u], sums.second)};
        });
        if constexpr (alone) sums = {earlier.first + sums.first, earlier.second + sums.second};
        k += depth * sharers;
        if (k < count) load();
      }
      if (sharers > 1) sums = add_up(sums, rows, is_owner, base > begin_);
      if (!is_owner) continue;
      const T product = is_after_pass_ ? tau * sums.first : T{0};
      if (is_after_pass_) terms(i, count) = product;
      if (is_after_pass_ && job_.is_hermitian())
        columns_of<T>(job_.half(Side::right).factor, item_)(i, step_.pairs) = product;
      use(i, fetched, sums.second - product);
    }
    place_.catch_up(job_);
  }

 private:
  static constexpr bool alone = Team::kind == TeamKind::lane;
  static constexpr int half = max_pairs / 2;
  static constexpr int depth = alone ? 32 : 8;

  /// The partial sums that the pass left for a row.
  [[nodiscard]] SHOAL_DEVICE int parts_of(Side side, int i) const {
    const Bands& bands = job_.bands;
    if (!is_after_pass_) return 0;
    if (side == Side::right) return bands.count;
    const int band = static_cast<unsigned>(i - bands.top) / (Bands::bytes / sizeof(T));
    return bands.parts(band) + (job_.is_hermitian() ? bands.count - band : 0);
  }

  /// Gives a row's first lane the total over its lanes.
  [[nodiscard]] SHOAL_DEVICE Pair<T> add_up(Pair<T> sums, int rows, bool is_owner,
                                            bool is_again) const {
    if (is_again) team_.sync();
    shares_[team_.rank()] = sums;
    team_.sync();
    SHOAL_UNROLL(4)
    for (int lane = team_.rank() + rows; lane < (is_owner ? team_.size() : 0); lane += rows)
      sums = {sums.first + shares_[lane].first, sums.second + shares_[lane].second};
    return sums;
  }

  /// Computes the coefficient of each term. It syncs.
  SHOAL_DEVICE void weigh(int facing, T tau) const {
    const Half& other = job_.half(opposite(side_));
    // The loads of different kinds fall to different warps, and so overlap.
    for_lanes(team_, 0, (takes_v_ ? 4 : 2) * max_pairs, [&](int slot) {
      const int kind = slot / max_pairs;
      const int k = slot % max_pairs;
      const bool is_pair = k < step_.pairs;
      if (kind == 0) {
        if (k == 0) weights_[-1] = {T{1}, T{0}};
        weights_[k].first =
            is_pair && is_after_pass_ ? -sum_of_parts<T, Team>(other.dots, item_, k) : T{0};
      } else if (kind == 1) {
        weights_[k].second = is_pair ? -conj(columns_of<T>(other.factor, item_)(facing, k)) : T{0};
      } else if (kind == 2) {
        const Matrices& dots = job_.is_hermitian() ? other.dots : half_.dots;
        others_[k] =
            is_pair ? sum_of_parts<T, Team>(dots, item_, job_.is_hermitian() ? k ^ 1 : k) : T{0};
      } else if (k < half) {
        const Side side = job_.is_hermitian() ? Side::left : Side::right;
        const auto parts = columns_of<T>(job_.half(side).factor, item_);
        T sum{0};
        in_rounds<Team, 4>(parts.data + facing, parts.col_stride, k - parts_of(side, facing), 0,
                           half, [&](int, T part) { sum = sum + part; });
        loose_[k] = sum;
      } else {
        loose_[k] = sum_of_parts<T, Team, 5>(job_.overlaps, item_, 0, k - half, half);
      }
    });
    team_.sync();
    if (takes_v_) on_first_warp(team_, [&](const auto& warp) { weigh_reflector(warp, tau); });
  }

  /// With m = a - F G^H and z = tau m^H v, the reflector from the left subtracts v z^H from m, so v
  /// is one more term. For a Hermitian m, each side takes half of z^H v (as in latrd), which makes
  /// both products the same.
  template <class Warp>
  SHOAL_DEVICE void weigh_reflector(const Warp& warp, T tau) const {
    const bool is_hermitian = job_.is_hermitian();
    T at_line{0};
    T overlap{0};
    for_lanes(warp, 0, max_pairs, [&](int k) {
      at_line = multiply_add(conj(weights_[k].second), others_[k], at_line);
      overlap = multiply_add(conj(others_[k]), weights_[k].first, overlap);
      if (k < half) {
        at_line = at_line + loose_[k];
      } else {
        overlap = overlap + (is_hermitian ? T{2 * real(loose_[k])} : loose_[k]);
      }
    });
    at_line = scalar_sum(warp, at_line);
    overlap = scalar_sum(warp, overlap);
    const T weight = -(conj(tau) * (is_hermitian ? T{real(overlap) / 2} : overlap));
    if (is_hermitian) at_line = at_line + weight;
    warp.sync();
    if (warp.rank() == 0) weights_[step_.pairs] = {weight, -conj(tau * at_line)};
  }

  const Team& team_;
  const PanelJob& job_;
  Step step_;
  const Place& place_;
  std::int64_t item_;
  Side side_;
  const Half& half_;
  bool is_after_pass_;
  bool takes_v_;  ///< as one more column of F
  int begin_;
  int end_;
  /// The coefficients of each column of F, in the product and in the line. The one before is for
  /// the partial sums.
  Pair<T>* weights_;
  T* others_;  ///< F^H v
  T* loose_;   ///< partial sums of a^H v at the line, and of v^H a v
  Pair<T>* shares_;
};

/// Collects the line that the next reflector is made from. The entries before its head are final,
/// and go back to the matrix. The others go to x.
template <class T, concepts::Team Team>
class NextLine {
 public:
  SHOAL_DEVICE NextLine(const PanelJob& job, const Step& next, const Place& place)
      : job_(job),
        place_(place),
        line_(job.half(next.side).a, place.item, next.line),
        head_(next.head),
        rows_at_once_(job.half(next.side).at_once) {}

  [[nodiscard]] SHOAL_DEVICE T old(int i) const { return line_.get(i); }

  SHOAL_DEVICE void set(int i, T entry) {
    if (i < head_) {
      line_.set(i, entry);
    } else {
      job_.x.view<T>(place_.item).data[i] = entry;
    }
    if (i > head_) square_ += abs_squared(entry);
  }

  /// After the completion. Only its first warps have rows, and often only one.
  SHOAL_DEVICE void post_square(const Team& team) const {
    const auto warp = nearby(team);
    Real<T> total = team_sum(warp, static_cast<Real<T>>(square_));
    if (rows_at_once_ > warp.size()) {
      auto* const totals = reinterpret_cast<Real<T>*>(place_.on_chip);
      team.sync();
      if (warp.rank() == 0) totals[team.rank() / warp.size()] = total;
      team.sync();
      if (team.rank() >= warp.size()) return;
      total = team_sum(warp, warp.rank() * warp.size() < team.size() ? totals[warp.rank()] : 0);
    }
    if (team.rank() == 0) job_.squares.view<Real<T>>(place_.item)(0, place_.part) = total;
  }

 private:
  const PanelJob& job_;
  const Place& place_;
  LineView<T> line_;
  int head_;
  int rows_at_once_;
  /// A thread has all of its block's rows.
  std::conditional_t<Team::kind == TeamKind::lane, double, Real<T>> square_ = 0;
};

}  // namespace shoal::reduction
