// A panel of eigenvectors from the Schur form to the caller's output, by blocked back-substitution.
//
// Panels do not depend on each other. Until its last stage a panel keeps the vectors of the Schur
// form, X, in its own columns of the output, laid out as in linalg/eig/back_substitution.hpp.
#pragma once

#include "linalg/eig/back_substitution.hpp"
#include "linalg/eig/balance.hpp"
#include "linalg/eig/blocked/jobs.hpp"
#include "linalg/eig/eigenvectors.hpp"
#include "linalg/eig/residual.hpp"
#include "team/tile_product.hpp"

namespace shoal::eig {

SHOAL_DEVICE Balance balance_of(const Work& work, std::int64_t item) {
  const State& state = work.state(item);
  return {state.begin, state.end, Work::array<std::uint16_t>(work.balance, item), state.scaled};
}

template <class R>
SHOAL_DEVICE Pair<Norms<R>>* residual_norms(const Work& work, std::int64_t item, bool left) {
  return Work::array<Pair<Norms<R>>>(work.norms, item) + (left ? work.request.n : 0);
}

/// T, or for left vectors T^H with its rows and columns reversed, which is upper triangular again.
template <class T>
class SchurForm {
 public:
  using Scalar = T;

  SHOAL_DEVICE SchurForm(const StridedView<T>& t, int n, bool left)
      : t_(left ? StridedView<T>{&t(n - 1, n - 1), -t.col_stride, -t.row_stride} : t),
        left_(left) {}

  SHOAL_DEVICE T operator()(int i, int j) const { return left_ ? conj(t_(i, j)) : t_(i, j); }

 private:
  StridedView<T> t_;
  bool left_;
};

/// A complex vector in one column, or of a real matrix's pair in two.
template <class T>
struct VectorColumns {
  T* first;
  T* last;
  bool is_pair;

  [[nodiscard]] SHOAL_DEVICE ComplexOf<T> get(int k) const {
    if constexpr (is_complex_v<T>) {
      return last[k];
    } else {
      return {first[k], is_pair ? last[k] : 0};
    }
  }

  SHOAL_DEVICE void set(int k, ComplexOf<T> x) const {
    if constexpr (is_complex_v<T>) {
      last[k] = x;
    } else {
      first[k] = x.re;
      if (is_pair) last[k] = x.im;
    }
  }
};

template <concepts::Team Team, class T>
class VectorPanel {
 public:
  SHOAL_DEVICE VectorPanel(const Team& team, const Vectors& job, std::int64_t item, int part,
                           std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        n_(job.request.n),
        t_(job.h.view<T>(item), n_, job.left),
        first_(block_start(part * (job.width - 1))),
        count_(block_start((part + 1) * (job.width - 1)) - first_),
        out_(own_columns(
            matrix_of<C>(job.left ? job.request.left_vectors : job.request.vectors, item))),
        x_{reinterpret_cast<T*>(out_.data), widening * out_.row_stride, widening * out_.col_stride},
        v_{Work::columns<T>(job.products, item).column(first_), job.products.at.col_stride},
        rows_{reinterpret_cast<T*>(on_chip), job.height | 1},
        imaginary_(reinterpret_cast<R*>(rows_.column(job.width))),
        shared_(on_chip + job.shared_offset) {}

  /// Writes the panel's normalized eigenvectors to the output and, if the matrix is `in_doubt`,
  /// their residual norms to the workspace.
  SHOAL_DEVICE void find() const {
    if (count_ == 0) return;
    const int end = first_ + count_;
    for_lanes(team_, 0, count_,
              [&](int j) { imaginary_[j] = imag(eigenvalue(t_, n_, first_ + j)); });
    SHOAL_UNROLL(1)
    for (int bottom = end; bottom > 0;) {
      const int top = block_start(larger(bottom - (job_.height - 1), 0));
      substitute(top, bottom);
      bottom = top;
    }

    StridedView<T> z = job_.z.template view<T>(item_);
    if (job_.left) z = z.columns_reversed(n_);
    multiply(z, false, [&](int j, int k) { return x_(k, j); }, end);
    unbalance(team_, v_, n_, count_, balance_of(job_, item_), job_.left);
    team_.sync();
    store_normalized(team_, v_, n_, count_, imaginary_, job_.state(item_).scaled, out_);
    team_.sync();
    if (job_.state(item_).in_doubt) measure_residuals();
  }

 private:
  using R = Real<T>;
  using C = Complex<R>;
  using Tile = TileProduct<T, Vectors::lanes>;
  using Triangle = HessenbergView<T, Memory::on_chip>;
  static constexpr int widening = is_complex_v<T> ? 1 : 2;

  /// The first index of the 1x1 or 2x2 diagonal block that holds index j.
  [[nodiscard]] SHOAL_DEVICE int block_start(int j) const {
    if (j >= n_) return n_;
    return !is_complex_v<T> && j > 0 && real(t_(j, j - 1)) != 0 ? j - 1 : j;
  }

  [[nodiscard]] SHOAL_DEVICE StridedView<C> own_columns(StridedView<C> out) const {
    if (job_.left) out = out.columns_reversed(n_);
    return {out.data + first_ * out.col_stride, out.row_stride, out.col_stride};
  }

  /// Finds the rows [top, bottom) of X from those below, and syncs.
  SHOAL_DEVICE void substitute(int top, int bottom) const {
    const int height = bottom - top;
    Tile::multiply(
        team_, shared_,
        Factor{[&](int i, int k) { return t_(top + i, bottom + k); }, height, job_.left},
        Factor{[&](int j, int k) { return x_(bottom + k, j); }, count_, !x_.by_rows()},
        first_ + count_ - bottom, [](int, int) { return T{0}; },
        [&](int i, int j, T sum, T) { rows_(i, j) = -sum; });
    team_.sync();
    const Triangle block = Triangle::packed(shared_);
    pipelined<Team>(
        team_.rank(), height * height, team_.size(),
        [&](int k) { return t_(top + k % height, top + k / height); },
        [&](int k, T entry) {
          if (k % height <= k / height + 1) block(k % height, k / height) = entry;
        });
    team_.sync();
    for_lanes(team_, 0, count_, [&](int j) {
      if (!is_complex_v<T> && imaginary_[j] > 0) return;
      const R shrink = solve_rows(block, j, first_ + j - top, height);
      if (shrink == 1) return;
      for_steps(team_, !is_complex_v<T> && imaginary_[j] < 0 ? j - 1 : j, j + 1, [&](int c) {
        pipelined<Team>(
            bottom, first_ + j + 1, 1, [&](int i) { return x_(i, c); },
            [&](int i, T entry) { x_(i, c) = entry * shrink; });
      });
    });
    team_.sync();
    for_lanes(team_, 0, height * count_,
              [&](int k) { x_(top + k / count_, k % count_) = rows_(k / count_, k % count_); });
    team_.sync();
  }

  /// Back substitution with the diagonal `block`, for the vector that ends in column j of the panel
  /// and in row `last` of the block. Returns the factor by which it was scaled to avoid overflow.
  [[nodiscard]] SHOAL_DEVICE R solve_rows(const Triangle& block, int j, int last,
                                          int height) const {
    const bool is_pair = !is_complex_v<T> && imaginary_[j] < 0;
    const C diagonal{t_(first_ + j, first_ + j)};
    const DiagonalSolver<R> solver(is_pair ? C{diagonal.re, -imaginary_[j]} : diagonal);
    const VectorColumns<T> vector{rows_.column(is_pair ? j - 1 : j), rows_.column(j), is_pair};
    const int end = smaller(last + 1, height);
    R scale = 1;
    SHOAL_UNROLL(1)
    for (int next = height; next > 0;) {
      const bool two_rows = !is_complex_v<T> && next > 1 && real(block(next - 1, next - 2)) != 0;
      const int i = next - (two_rows ? 2 : 1);
      if (next <= end) {
        C x[2] = {C{1}, C{0}};
        R shrink = 1;
        if (next <= last) {
          x[0] = vector.get(i);
          x[1] = vector.get(next - 1);
          pipelined<Team>(
              next, end, 1,
              [&](int k) {
                return Pair<Pair<T>, C>{{block(i, k), block(next - 1, k)}, vector.get(k)};
              },
              [&](int, const Pair<Pair<T>, C>& term) {
                x[0] = multiply_add(-term.first.first, term.second, x[0]);
                x[1] = multiply_add(-term.first.second, term.second, x[1]);
              });
          if (!two_rows) shrink = solver.template solve<1>(block, i, x);
        }
        if constexpr (!is_complex_v<T>) {
          if (two_rows && next <= last) shrink = solver.template solve<2>(block, i, x);
          if (two_rows && next > last) solver.start_pair(block, i, x);
        }
        if (shrink != 1) [[unlikely]] {
          for_steps(team_, 0, end, [&](int k) { vector.set(k, vector.get(k) * shrink); });
          scale *= shrink;
        }
        vector.set(i, x[0]);
        if (two_rows) vector.set(i + 1, x[1]);
      }
      next = i;
    }
    return scale;
  }

  /// V = a b, where `b(j, k)` is in row k of the panel's column j. Syncs after.
  template <class A, class B>
  SHOAL_DEVICE void multiply(const A& a, bool by_rows, const B& b, int inner) const {
    SHOAL_UNROLL(1)
    for (int top = 0; top < n_; top += Tile::rows) {
      Tile::multiply(
          team_, shared_, Factor{[&](int i, int k) { return a(top + i, k); }, n_ - top, by_rows},
          Factor{b, count_, !x_.by_rows()}, inner, [](int, int) { return T{0}; },
          [&](int i, int j, T sum, T) { v_(top + i, j) = sum; });
    }
    team_.sync();
  }

  SHOAL_DEVICE void measure_residuals() const {
    const State& state = job_.state(item_);
    const InputView<T> input(job_.request.a, item_);
    const R scale = power_of_two<R>(-state.input_exponent);
    const bool left = job_.left;
    const auto a = [&](int i, int k) {
      const T entry = input(left ? k : i, left ? i : k) * scale;
      return left ? conj(entry) : entry;
    };
    // A real matrix's conjugate pair is multiplied as two real columns: the first vector's real
    // part and the second's imaginary part.
    const auto parts = [&](int j, int k) {
      return (&x_(k, j))[!is_complex_v<T> && imaginary_[j] < 0];
    };
    multiply(a, input.by_rows() != left, parts, n_);

    for_lanes(team_, 0, count_, [&](int j) {
      const C value =
          times_power_of_two(eigenvalue(t_, n_, first_ + j), state.exponent - state.input_exponent);
      const bool is_pair = !is_complex_v<T> && imaginary_[j] != 0;
      const int last = is_pair && imaginary_[j] > 0 ? j + 1 : j;
      const VectorColumns<T> product{v_.column(is_pair ? last - 1 : j), v_.column(last), is_pair};
      Pair<Norms<R>> norms;
      pipelined<Team>(
          0, n_, 1,
          [&](int i) {
            const C entry = last == j ? product.get(i) : conj(product.get(i));
            return Pair<C, T>{entry - value * out_(i, j), a(i, first_ + j)};
          },
          [&](int, const Pair<C, T>& entries) {
            norms.first.add_to_column(entries.first);
            norms.second.add_to_column(entries.second);
          });
      residual_norms<R>(job_, item_, left)[first_ + j] = norms;
    });
  }

  const Team& team_;
  const Vectors& job_;
  std::int64_t item_;
  int n_;
  SchurForm<T> t_;
  int first_;
  int count_;
  StridedView<C> out_;
  StridedView<T> x_;
  MatrixView<T, Memory::device> v_;
  MatrixView<T, Memory::on_chip> rows_;  // the rows of X being solved for
  R* imaginary_;                         // imaginary parts of the panel's eigenvalues
  std::byte* shared_;
};

}  // namespace shoal::eig
