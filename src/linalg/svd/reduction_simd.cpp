// The bidiagonal form (gebd2) of one matrix on a CPU. A step reads the matrix twice and writes it
// once, since both reflectors of the step before are applied in its first pass.
#include "linalg/lapack/lines.hpp"
#include "linalg/svd/simd_job.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// The matrix that is left is A + v y^T - z u^H, where v and u are the last step's reflectors. A
/// column of zeros follows A.
template <class T>
class BidiagonalReduction : Lines<T> {
  using R = Real<T>;
  using Lines<T>::at, Lines<T>::under, Lines<T>::for_vectors, Lines<T>::width;
  /// So many columns share the loads of the vectors.
  static constexpr int together = 2;

 public:
  SHOAL_SIMD_INLINE explicit BidiagonalReduction(const BidiagonalFormJob& job)
      : Lines<T>{job.rows},
        rows_{job.cols},
        stride_(job.stride),
        work_(static_cast<T*>(job.work)),
        v_(column(job.cols + 1)),
        next_(column(job.cols + 2)),
        z_(column(job.cols + 3)),
        y_(column(job.cols + 4)),
        u_(column(job.cols + 6)) {}

  SHOAL_SIMD_INLINE void read(const T* a) const {
    for (T* zeros = column(cols()); zeros < u_ + 2 * stride_; zeros += width)
      store(zeros, Entries<T>{});
    for (int j = 0; j < cols(); ++j, a += this->length)
      for_vectors(0,
                  [&](int top) SHOAL_SIMD_LAMBDA { store(column(j) + top, this->padded(a, top)); });
  }

  /// Finishes column k, and writes its reflector. Returns that one's tau.
  SHOAL_SIMD_INLINE T reduce_column(int k, R& beta, T* reflector) const {
    for_vectors(k, [&](int top) SHOAL_SIMD_LAMBDA {
      const Entries<T> x = add_times(y_[k], at(v_, top), at(column(k), top));
      store(next_ + top, under(k - 1, top, add_times(-conj(u_[k]), at(z_, top), x)));
    });
    const T tau = this->make_reflector(next_, k, beta);
    this->write_tail(next_, k, reflector);
    return tau;
  }

  /// The same for row k, given the column's tau.
  SHOAL_SIMD_INLINE T reduce_row(int k, T left_tau, R& beta, T* reflector) const {
    for (int j = k + 1; j < cols(); j += together) update_and_project(k, j, -conj(left_tau));
    rows_.for_vectors(
        k + 1, [&](int top) SHOAL_SIMD_LAMBDA { store(u_ + top, under(k, top, at(u_, top))); });
    const T tau = rows_.make_reflector(u_, k + 1, beta);
    if (reflector != nullptr) rows_.write_tail(u_, k + 1, reflector);
    multiply(k + 1, tau);
    return tau;
  }

 private:
  [[nodiscard]] SHOAL_SIMD_INLINE int cols() const { return rows_.length; }
  [[nodiscard]] SHOAL_SIMD_INLINE T* column(std::int64_t j) const { return work_ + j * stride_; }

  /// Brings the columns from j on up to step k. Leaves their entries of the next y, and in u the
  /// conjugate of row k.
  SHOAL_SIMD_INLINE void update_and_project(int k, int j, T weight) const {
    T of_v[together];
    T of_z[together];
    Dot<T, true> sums[together];
    unrolled<together>([&](int c) SHOAL_SIMD_LAMBDA {
      of_v[c] = y_[j + c];
      of_z[c] = -conj(u_[j + c]);
    });
    for_vectors(k, [&](int top) SHOAL_SIMD_LAMBDA {
      const Entries<T> v = at(v_, top);
      const Entries<T> z = at(z_, top);
      const Entries<T> next = at(next_, top);
      unrolled<together>([&](int c) SHOAL_SIMD_LAMBDA {
        const Entries<T> x = add_times(of_z[c], z, add_times(of_v[c], v, at(column(j + c), top)));
        store(column(j + c) + top, x);
        sums[c].add(next, x);
      });
    });
    unrolled<together>([&](int c) SHOAL_SIMD_LAMBDA {
      y_[j + c] = weight * sums[c].total();
      u_[j + c] = conj(column(j + c)[k] + y_[j + c]);
    });
  }

  /// Moves on to the next v, and sets z to tau (A + v y^T) u in the rows and columns from `first`.
  SHOAL_SIMD_INLINE void multiply(int first, T tau) const {
    Dot<T> overlap;
    rows_.for_vectors(first,
                      [&](int top) SHOAL_SIMD_LAMBDA { overlap.add(at(y_, top), at(u_, top)); });
    const T of_v = overlap.total();
    const auto take = [&]<int Vectors>(int top) SHOAL_SIMD_LAMBDA {
      // The imaginary parts of u have sums of their own, which are turned once at the end.
      Entries<T> sums[Vectors] = {};
      Entries<T> turned[Vectors] = {};  // NOLINT(misc-const-correctness): only if complex
      for (int j = first; j < cols(); ++j) {
        unrolled<Vectors>([&](int p) SHOAL_SIMD_LAMBDA {
          const Entries<T> x = at(column(j), top + p * width);
          sums[p] = fused(broadcast(real(u_[j])), x, sums[p]);
          if constexpr (is_complex_v<T>) turned[p] = fused(broadcast(u_[j].im), x, turned[p]);
        });
      }
      unrolled<Vectors>([&](int p) SHOAL_SIMD_LAMBDA {
        const int own = top + p * width;
        if constexpr (is_complex_v<T>) sums[p] += times_i<T>(turned[p]);
        store(v_ + own, at(next_, own));
        store(z_ + own,
              under(first - 1, own, times(tau, add_times(of_v, at(next_, own), sums[p]))));
      });
    };
    int top = first & -width;
    for (; top + 3 * width < this->length; top += 4 * width) take.template operator()<4>(top);
    for (; top + width < this->length; top += 2 * width) take.template operator()<2>(top);
    if (top < this->length) take.template operator()<1>(top);
  }

  Lines<T> rows_;
  std::int64_t stride_;
  T* work_;
  T* v_;
  T* next_;  ///< this step's v
  T* z_;
  // These have two columns each, since they need an entry for the column of zeros.
  T* y_;
  T* u_;
};

}  // namespace

template <class T>
void start(Set, const BidiagonalFormJob& job, const Share&) {
  auto* const diagonal = static_cast<Real<T>*>(job.diagonal);
  auto* const coupling = static_cast<Real<T>*>(job.coupling);
  auto* const tau = static_cast<T*>(job.tau);
  auto* left = static_cast<T*>(job.a);
  auto* right = static_cast<T*>(job.right);
  const BidiagonalReduction<T> reduction(job);
  reduction.read(left);
  for (int k = 0; k < job.cols; ++k, left += job.rows) {
    tau[k] = reduction.reduce_column(k, diagonal[k], left);
    if (k + 1 == job.cols) break;
    tau[job.cols + k] = reduction.reduce_row(k, tau[k], coupling[k], right);
    if (right != nullptr) right += job.cols;
  }
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(BidiagonalFormJob);
