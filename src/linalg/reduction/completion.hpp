// One thread block's rows of a `Completion`. Several lanes share each row, so that all of its terms
// are loaded at once.
#pragma once

#include "linalg/reduction/access.hpp"
#include "linalg/reduction/jobs.hpp"
#include "team/householder.hpp"

namespace shoal::reduction {

template <class T, concepts::Team Team>
class CompletionRows {
 public:
  SHOAL_DEVICE CompletionRows(const Team& team, const Completion& job,
                              const PartialProduct& product, std::int64_t item, int block,
                              std::byte* on_chip)
      : team_(team),
        job_(job),
        product_(product),
        item_(item),
        block_(block),
        begin_(product.first_row + block * job.block_rows),
        end_(smaller(begin_ + job.block_rows, product.terms.rows)),
        tau_(job.tau.rows > 0 ? *job.tau.view<T>(item).data : T{0}),
        shares_(reinterpret_cast<Pair<T>*>(on_chip)),
        weights_(shares_ + Completion::lanes + max_pairs),
        others_(reinterpret_cast<T*>(weights_ + max_pairs)),
        loose_(others_ + max_pairs) {}

  [[nodiscard]] SHOAL_DEVICE int begin() const { return begin_; }
  [[nodiscard]] SHOAL_DEVICE int end() const { return end_; }

  /// Computes the coefficient of each term, for the line whose row of G is `later` rows after the
  /// job's. It syncs.
  SHOAL_DEVICE void weigh(bool both_sides, int later = 0) const {
    const PartialProduct& other = job_.products[1];
    // The loads of different kinds fall to different warps, and so overlap.
    for_lanes(team_, 0, (both_sides ? 4 : 2) * max_pairs, [&](int slot) {
      const int kind = slot / max_pairs;
      const int k = slot % max_pairs;
      const bool is_pair = k < job_.facing.cols;
      if (kind == 0) {
        weights_[-1 - k] = {T{1}, T{0}};
        weights_[k].first = is_pair ? -sum_of_parts<T, Team>(product_.weights, item_, k) : T{0};
      } else if (kind == 1) {
        weights_[k].second = is_pair ? -conj(job_.facing.view<T>(item_)(later, k)) : T{0};
      } else if (kind == 2) {
        // The factors of a Hermitian matrix are the same but for the order within each step.
        const int row = job_.hermitian ? k ^ 1 : k;
        others_[k] = is_pair ? sum_of_parts<T, Team>(other.weights, item_, row) : T{0};
      } else if (k < half) {
        Matrices parts = other.terms;
        parts.cols = other.parts;
        loose_[k] = sum_of_parts<T, Team>(parts, item_, job_.index, k, half);
      } else {
        loose_[k] = sum_of_parts<T, Team>(job_.overlaps, item_, 0, k - half, half);
      }
    });
    team_.sync();
    if (both_sides) on_first_warp(team_, [&](const auto& warp) { weigh_reflector(warp); });
  }

  /// After `weigh`: stores the product, and calls `use(i, entry)` with `old(i)` after the panel's
  /// updates. Rows before `first` have no terms. The caller syncs before another lane reads the
  /// product.
  template <class Old, class Use>
  SHOAL_DEVICE void combine(int first, const Old& old, const Use& use) const {
    const int rows = job_.block_rows;
    const int shift = highest_bit(rows);
    const auto terms = columns_of<T>(product_.terms, item_);
    const Pair<T>* const weights = weights_ - product_.parts;
    for_lanes(team_, 0, Completion::lanes, [&](int slot) {
      const int i = begin_ + (slot & (rows - 1));
      if (i >= end_) return;
      const T given = slot < rows ? old(i) : T{0};
      Pair<T> sums{T{0}, T{0}};
      in_rounds<Team>(terms.data + i, terms.col_stride, slot >> shift,
                      i < first ? 0 : product_.terms.cols, Completion::lanes >> shift,
                      [&](int k, T term) {
                        sums = {multiply_add(weights[k].first, term, sums.first),
                                multiply_add(weights[k].second, term, sums.second)};
                      });
      shares_[slot] = {sums.first, given + sums.second};
    });
    team_.sync();
    for_lanes(team_, begin_, end_, [&](int i) {
      Pair<T> sums = shares_[i - begin_];
      for (int slot = i - begin_ + rows; slot < Completion::lanes; slot += rows) {
        sums = {sums.first + shares_[slot].first, sums.second + shares_[slot].second};
      }
      const T result = job_.tau.rows > 0 ? tau_ * sums.first : T{0};
      for (const Matrices& to : product_.results) {
        if (to.rows > 0) to.view<T>(item_).data[i] = result;
      }
      use(i, sums.second - result);
    });
  }

  /// `combine` for the line that the next reflector is made from. Entries before its head go back
  /// to the matrix, the others to `x`, and this block's partial sum of squares to `squares`.
  template <class Old>
  SHOAL_DEVICE void prepare(int first, const Old& old) const {
    const LineView<T> line(job_.line, item_);
    Real<T> square = 0;
    combine(first, old, [&](int i, T entry) {
      if (i < job_.head) {
        line.set(i, entry);
      } else {
        job_.x.view<T>(item_).data[i] = entry;
      }
      if (i > job_.head) square += abs_squared(entry);
    });
    square = team_sum(team_, square);
    if (team_.rank() == 0) job_.squares.view<Real<T>>(item_)(0, block_) = square;
  }

 private:
  static constexpr int half = max_pairs / 2;

  /// With m = a - F G^H and z = tau m^H v, the reflector from the left subtracts v z^H from m, so v
  /// is one more term. For a Hermitian m, each side takes half of z^H v (as in latrd), which makes
  /// both products the same.
  template <class Warp>
  SHOAL_DEVICE void weigh_reflector(const Warp& warp) const {
    T at_line{0};
    T overlap{0};
    for_lanes(warp, 0, max_pairs, [&](int k) {
      at_line = multiply_add(conj(weights_[k].second), others_[k], at_line);
      overlap = multiply_add(conj(others_[k]), weights_[k].first, overlap);
      if (k < half) {
        at_line = at_line + loose_[k];
      } else {
        overlap = overlap + (job_.hermitian ? T{2 * real(loose_[k])} : loose_[k]);
      }
    });
    at_line = scalar_sum(warp, at_line);
    overlap = scalar_sum(warp, overlap);
    const T weight = -(conj(tau_) * (job_.hermitian ? T{real(overlap) / 2} : overlap));
    if (job_.hermitian) at_line = at_line + weight;
    warp.sync();
    if (warp.rank() == 0) weights_[job_.facing.cols] = {weight, -conj(tau_ * at_line)};
  }

  const Team& team_;
  const Completion& job_;
  const PartialProduct& product_;
  std::int64_t item_;
  int block_;
  int begin_;
  int end_;
  T tau_;
  Pair<T>* shares_;
  /// The coefficients of each column of F, in the product and in the line. Those of the partial
  /// sums have negative indices.
  Pair<T>* weights_;
  T* others_;  ///< F^H v
  T* loose_;   ///< partial sums of a^H v at the line, and of v^H a v
};

}  // namespace shoal::reduction
