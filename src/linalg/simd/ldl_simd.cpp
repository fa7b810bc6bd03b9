// Bunch and Kaufman's factorization (sytf2, hetf2), and the solve with its packed factors.
// Each lane has its own pairs, so all lanes step by one column, and a pair takes two steps.
#include "linalg/ldl/threshold.hpp"
#include "linalg/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

template <class T>
SHOAL_SIMD_INLINE Pack<T> mirror_image(Pack<T> entry, bool hermitian) {
  return hermitian ? conj(entry) : entry;
}

/// The 2x2 pivot [first, upper; lower, last], which its coupling dominates.
template <class T>
class PairBlock {
 public:
  SHOAL_SIMD_INLINE PairBlock(Pack<T> first, Pack<T> lower, Pack<T> last, bool hermitian)
      : over_lower_(Pack<T>(1) / lower),
        over_upper_(mirror_image(over_lower_, hermitian)),
        top_(first * over_upper_),
        bottom_(last * over_lower_),
        over_determinant_(Pack<T>(1) / multiply_subtract(top_, bottom_, Pack<T>(1))) {}

  /// In the lanes `where`, overwrites the column (x, y) with the block's inverse times it.
  SHOAL_SIMD_INLINE void divide(MaskOf<T> where, Pack<T>& x, Pack<T>& y) const {
    const Pack<T> first = x * over_upper_;
    const Pack<T> second = y * over_lower_;
    x = select(where, multiply_subtract(bottom_, first, second) * over_determinant_, x);
    y = select(where, multiply_subtract(top_, second, first) * over_determinant_, y);
  }

 private:
  Pack<T> over_lower_;
  Pack<T> over_upper_;
  Pack<T> top_;
  Pack<T> bottom_;
  Pack<T> over_determinant_;
};

template <class T>
class PackElimination {
  using R = Real<T>;

 public:
  SHOAL_SIMD_INLINE PackElimination(const LdlFactorJob& job, Scratch<R> scratch)
      : a_(scratch.template matrix<T>(job.a)),
        pivots_(scratch.vector(job.pivots)),
        multipliers_(scratch.template matrix<T>(job.multipliers)),
        n_(job.n),
        hermitian_(job.hermitian) {}

  /// Gives the lanes whose pivots were regular, and far from overflow and underflow.
  [[nodiscard]] SHOAL_SIMD_INLINE Mask<R> run() const {
    Mask<R> served = Mask<R>::all();
    Mask<R> ends_pair = Mask<R>::none();
    Peak<R> peak;
    for (int k = 0; k < n_; ++k) {
      const Reals<T> pivot = choose(k, ends_pair);
      const Mask<R> starts_pair = pivot < 0;
      pivots_[k] = k > 0 ? select(ends_pair, pivots_[k - 1], pivot) : pivot;
      a_(k, k) = diagonal(k);
      const Reals<T> size =
          abs1(k + 1 < n_ ? select(starts_pair, a_(k + 1, k), a_(k, k)) : a_(k, k));
      served &= ends_pair | ((size >= 1 / tame<R>)&(size <= tame<R>));
      eliminate(k, starts_pair, ends_pair);
      for (int i = k; i < n_; ++i) peak.add(a_(i, k));
      ends_pair = starts_pair;
    }
    return served & (peak.size() <= tame<R>);
  }

 private:
  [[nodiscard]] SHOAL_SIMD_INLINE Pack<T> diagonal(int k) const {
    return hermitian_ ? Pack<T>(real(a_(k, k))) : a_(k, k);
  }

  /// Swaps the pivot into place, except in the lanes that have `settled`. Gives its packed index.
  [[nodiscard]] SHOAL_SIMD_INLINE Reals<T> choose(int k, Mask<R> settled) const {
    constexpr auto alpha = static_cast<R>(ldl::pivot_threshold);
    const Reals<T> corner = abs1(diagonal(k));
    Reals<T> in_column = 0;
    Reals<T> row = k;
    for (int i = k + 1; i < n_; ++i) {
      row = select(abs1(a_(i, k)) > in_column, i, row);
      in_column = max(abs1(a_(i, k)), in_column);
    }
    const Reals<T> threshold = in_column * alpha;
    const Mask<R> searches = ~settled & (corner < threshold);
    Reals<T> pivot = k + 1;
    for (int i = k + 1; i < n_ && searches.any(); ++i) {
      const Mask<R> here = searches & equal(row, i);
      if (!here.any()) continue;
      Reals<T> in_row = 0;
      for (int j = k; j < i; ++j) in_row = max(abs1(a_(i, j)), in_row);
      for (int j = i + 1; j < n_; ++j) in_row = max(abs1(a_(j, i)), in_row);
      // The bound may underflow to zero.
      const Mask<R> moves = here & ~((corner > 0) & (corner >= threshold * (in_column / in_row)));
      const Mask<R> alone = abs1(diagonal(i)) >= in_row * alpha;
      pivot = select(moves, select(alone, Reals<T>(i + 1), Reals<T>(-i - 1)), pivot);
      interchange(k, k, i, moves & alone);
      interchange(k, k + 1, i, moves & ~alone);
    }
    return pivot;
  }

  /// Of `last` and `row`, in the matrix from k on.
  SHOAL_SIMD_INLINE void interchange(int k, int last, int row, Mask<R> where) const {
    if (row == last || !where.any()) return;
    for (int i = row + 1; i < n_; ++i) swap_where<T>(where, a_(i, last), a_(i, row));
    for (int j = last + 1; j <= row; ++j) {
      const Pack<T> below = a_(j, last);
      const Pack<T> beside = j < row ? a_(row, j) : below;
      a_(j, last) = select(where, mirror_image(beside, hermitian_), below);
      if (j < row) a_(row, j) = select(where, mirror_image(below, hermitian_), beside);
    }
    swap_where<T>(where, a_(last, last), a_(row, row));
    if (last > k) swap_where<T>(where, a_(last, k), a_(row, k));
  }

  /// Subtracts column k's term. A pair finds both its columns of L in its first step, which leaves
  /// column k + 1 of the matrix alone.
  SHOAL_SIMD_INLINE void eliminate(int k, Mask<R> starts_pair, Mask<R> ends_pair) const {
    if (k + 1 == n_) return;
    const Line<T> l = multipliers_.column(0, 0);
    const Line<T> next = multipliers_.column(0, 1);
    const Mask<R> single = ~(starts_pair | ends_pair);
    const Pack<T> pivot = select(single, a_(k, k), Pack<T>(1));
    for (int i = k + 1; i < n_; ++i) {
      l[i] = select(single, multiplier(a_(i, k), pivot), select(ends_pair, next[i], a_(i, k)));
    }
    if (starts_pair.any()) {
      // Transposed, since a row is divided.
      const PairBlock<T> block(a_(k, k), mirror_image(a_(k + 1, k), hermitian_), diagonal(k + 1),
                               hermitian_);
      for (int i = k + 2; i < n_; ++i) {
        next[i] = a_(i, k + 1);
        block.divide(starts_pair, l[i], next[i]);
      }
    }
    for (int j = k + 1; j < n_; ++j) {
      Pack<T> factor = mirror_image(a_(j, k), hermitian_);
      if (j == k + 1) factor = zero_unless(~starts_pair, factor);
      for (int i = j; i < n_; ++i) a_(i, j) = multiply_subtract(l[i], factor, a_(i, j));
      a_(j, k) = l[j];
    }
  }

  Matrix<T> a_;
  Reals<T>* pivots_;
  Matrix<T> multipliers_;
  int n_;
  bool hermitian_;
};

template <class T>
class Factors {
  using R = Real<T>;

 public:
  SHOAL_SIMD_INLINE Factors(const LdlSolveJob& job, Scratch<R> scratch)
      : a_(scratch.template matrix<T>(job.a)),
        pivots_(scratch.vector(job.pivots)),
        coupling_(scratch.template vector<T>(job.coupling)),
        n_(job.n),
        hermitian_(job.hermitian) {}

  /// Takes the pairs' couplings out of L, and leaves pivot k zero where it ends a pair. Gives the
  /// lanes whose pivots are valid, and whose blocks are regular and far from overflow and
  /// underflow.
  [[nodiscard]] SHOAL_SIMD_INLINE Mask<R> unpack() const {
    Mask<R> served = Mask<R>::all();
    Mask<R> ends_pair = Mask<R>::none();
    Peak<R> peak;
    for (int k = 0; k < n_; ++k) {
      if (hermitian_) a_(k, k) = Pack<T>(real(a_(k, k)));
      for (int i = k; i < n_; ++i) peak.add(a_(i, k));
    }
    for (int k = 0; k < n_; ++k) {
      if (k > 0) served &= ~ends_pair | equal(pivots_[k], pivots_[k - 1]);
      const Reals<T> pivot = pivots_[k] = zero_unless(~ends_pair, pivots_[k]);
      const Mask<R> starts_pair = pivot < 0;
      const Reals<T> row = select(starts_pair, -pivot - 2, pivot - 1);
      served &= ends_pair | ((row >= k) & (abs(pivot) <= n_));
      Pack<T> largest = a_(k, k);
      if (k + 1 < n_) {
        coupling_[k] = select(starts_pair, a_(k + 1, k), Pack<T>(1));
        a_(k + 1, k) = zero_unless(~starts_pair, a_(k + 1, k));
        largest = select(starts_pair, coupling_[k], largest);
        // A pair that Bunch and Kaufman chose is dominated by its coupling.
        served &= ~starts_pair | (abs_max(a_(k, k) * a_(k + 1, k + 1)) <
                                  abs_squared(largest) * Reals<T>(static_cast<R>(0.9)));
      }
      served &= ends_pair | (abs_max(largest) >= 1 / tame<R>);
      ends_pair = starts_pair;
    }
    return served & (peak.size() <= tame<R>);
  }

  /// Each row of x is a right-hand side, and becomes its solution.
  SHOAL_SIMD_INLINE void solve(Matrix<T> x, int sides) const {
    for (int k = 0; k < n_; ++k) {
      swap(k, x, sides);
      for (int i = k + 1; i < n_; ++i) {
        const Pack<T> factor = a_(i, k);
        for (int side = 0; side < sides; ++side)
          x(side, i) = multiply_subtract(factor, x(side, k), x(side, i));
      }
    }
    for (int k = 0; k < n_; ++k) divide(k, x, sides);
    for (int k = n_ - 1; k >= 0; --k) {
      for (int i = k + 1; i < n_; ++i) a_(i, k) = mirror_image(a_(i, k), hermitian_);
      subtract_product(x.column(0, k), x.from(0, k + 1), a_.column(k + 1, k), sides, n_ - k - 1,
                       [&](int side, Pack<T> rest) SHOAL_SIMD_LAMBDA { x(side, k) = rest; });
      swap(k, x, sides);
    }
  }

 private:
  /// A pair swaps its second row.
  SHOAL_SIMD_INLINE void swap(int k, Matrix<T> x, int sides) const {
    Interchange(k, pivots_[k] - 1, n_).apply(x.transposed(), sides);
    Interchange(k + 1, -pivots_[k] - 1, n_).apply(x.transposed(), sides);
  }

  /// By the block that starts in row k, in the lanes where one does.
  SHOAL_SIMD_INLINE void divide(int k, Matrix<T> x, int sides) const {
    const Pack<T> pivot = select(pivots_[k] > 0, a_(k, k), Pack<T>(1));
    const Pack<T> inverse = is_complex_v<T> ? Pack<T>(1) / pivot : pivot;
    for (int side = 0; side < sides; ++side) {
      const Pack<T> quotient = is_complex_v<T> ? x(side, k) * inverse : x(side, k) / pivot;
      x(side, k) = select(pivots_[k] > 0, quotient, x(side, k));
    }
    const Mask<R> is_pair = pivots_[k] < 0;
    if (k + 1 == n_ || !is_pair.any()) return;
    const PairBlock<T> block(a_(k, k), coupling_[k], a_(k + 1, k + 1), hermitian_);
    for (int side = 0; side < sides; ++side) block.divide(is_pair, x(side, k), x(side, k + 1));
  }

  Matrix<T> a_;
  Reals<T>* pivots_;  ///< from 1, and negative where a pair starts
  Pack<T>* coupling_;
  int n_;
  bool hermitian_;
};

}  // namespace

template <class T>
void start(Set /*set*/, const LdlFactorJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    return declined_unless(PackElimination<T>(job, scratch).run());
  });
}

template <class T>
void start(Set /*set*/, const LdlSolveJob& job, const Share& share) {
  using R = Real<T>;
  for_each_pack<R>(job.traffic, share, [&](Scratch<R> scratch) {
    const Factors<T> factors(job, scratch);
    const Matrix<T> x = scratch.template matrix<T>(job.x);
    const Mask<R> served = factors.unpack() & has_no_tiny_row(x, job.sides, job.n);
    factors.solve(x, job.sides);
    return declined_unless(served & is_finite_size(peak_of(x, job.sides, job.n)));
  });
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(LdlFactorJob);
SHOAL_SIMD_LAUNCH_BY_DTYPE(LdlSolveJob);
