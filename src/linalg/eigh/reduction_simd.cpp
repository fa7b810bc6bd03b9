// The tridiagonal form (hetd2) of one matrix on a CPU. A step reads the triangle once: it applies
// the reflector of the step before, and multiplies the result by its own.
#include "linalg/eigh/simd_job.hpp"
#include "linalg/lapack/lines.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// The matrix that is left is A - v w^H - w v^H. A is kept as its diagonal and the triangle under
/// that. The rows after the last are zero, and so is the reflector above its head.
template <class T>
class HermitianReduction : Lines<T> {
  using R = Real<T>;
  using Lines<T>::at, Lines<T>::under, Lines<T>::for_vectors, Lines<T>::width, Lines<T>::length;
  /// So many columns share the loads of the vectors.
  static constexpr int together = 2 / parts_in<T>;

 public:
  SHOAL_SIMD_INLINE explicit HermitianReduction(const TridiagonalFormJob& job)
      : Lines<T>{job.n},
        stride_(job.stride),
        work_(static_cast<T*>(job.work)),
        diagonal_(column(length + 1)),
        v_(column(length + 2)),
        w_(column(length + 3)),
        next_(column(length + 4)),
        product_(column(length + 5)),
        dots_(column(length + 6)) {}

  SHOAL_SIMD_INLINE void read(const T* a) const {
    for (T* zeros = column(length); zeros < dots_ + stride_; zeros += width)
      store(zeros, Entries<T>{});
    for (int j = 0; j < length; ++j, a += length) {
      unrolled<parts_in<T>>([&](int part) SHOAL_SIMD_LAMBDA {
        reinterpret_cast<R*>(diagonal_ + j)[part] = real(a[j]);
      });
      for_vectors(j, [&](int top) SHOAL_SIMD_LAMBDA {
        store(column(j) + top, under(j, top, this->padded(a, top)));
      });
    }
  }

  /// Finishes column k, and returns its diagonal entry. `next_` gets what is under that.
  SHOAL_SIMD_INLINE R finish(int k) const {
    const T of_v = -conj(w_[k]);
    const T of_w = -conj(v_[k]);
    const R corner = real(diagonal_[k]) + 2 * real(of_v * v_[k]);
    for_vectors(k, [&](int top) SHOAL_SIMD_LAMBDA {
      const Entries<T> x = add_times(of_v, at(v_, top), at(column(k), top));
      store(next_ + top, under(k, top, add_times(of_w, at(w_, top), x)));
    });
    return corner;
  }

  /// Turns `next_` into a reflector whose head is in that row, and writes it. Returns its tau.
  SHOAL_SIMD_INLINE T reduce_column(int head, R& beta, T* reflector) const {
    const T tau = this->make_reflector(next_, head, beta);
    this->write_tail(next_, head, reflector);
    return tau;
  }

  /// Applies the last step to the matrix from `head` on, and leaves this one's to be applied.
  SHOAL_SIMD_INLINE void reflect(int head, T tau) const {
    const int first = head / together * together;
    for_vectors(first, [&](int top) SHOAL_SIMD_LAMBDA {
      const Entries<T> changes = at(v_, top) * at(w_, top);
      const Entries<T> diagonal =
          at(diagonal_, top) - 2 * (is_complex_v<T> ? changes + swapped<1>(changes) : changes);
      store(diagonal_ + top, diagonal);
      store(product_ + top, diagonal * at(next_, top));
    });
    for (int j = first; j < length; j += together) update_and_multiply(j);

    Dot<T, true> overlap;
    for_vectors(head, [&](int top) SHOAL_SIMD_LAMBDA {
      const Entries<T> x = times(tau, under(head - 1, top, at(product_, top) + at(dots_, top)));
      overlap.add(x, at(next_, top));
      store(w_ + top, x);
    });
    const T weight = tau * overlap.total() * R{-0.5};
    for_vectors(head, [&](int top) SHOAL_SIMD_LAMBDA {
      store(w_ + top, add_times(weight, at(next_, top), at(w_, top)));
      store(v_ + top, at(next_, top));
    });
  }

 private:
  [[nodiscard]] SHOAL_SIMD_INLINE T* column(std::int64_t j) const { return work_ + j * stride_; }

  /// For the columns from j on. Their mirror images' share of the product goes to `dots_`.
  SHOAL_SIMD_INLINE void update_and_multiply(int j) const {
    T of_v[together];
    T of_w[together];
    T of_column[together];
    Dot<T, true> sums[together];
    unrolled<together>([&](int u) SHOAL_SIMD_LAMBDA {
      of_v[u] = -conj(w_[j + u]);
      of_w[u] = -conj(v_[j + u]);
      of_column[u] = next_[j + u];
    });
    const auto take = [&](int top, bool has_diagonal) SHOAL_SIMD_LAMBDA {
      const Entries<T> v = at(v_, top);
      const Entries<T> w = at(w_, top);
      const Entries<T> next = at(next_, top);
      Entries<T> product = at(product_, top);
      unrolled<together>([&](int u) SHOAL_SIMD_LAMBDA {
        Entries<T> x = add_times(of_w[u], w, add_times(of_v[u], v, at(column(j + u), top)));
        if (has_diagonal) x = under(j + u, top, x);
        store(column(j + u) + top, x);
        product = add_times(of_column[u], x, product);
        sums[u].add(x, next);
      });
      store(product_ + top, product);
    };
    const int first = j & -width;
    take(first, true);
    for (int top = first + width; top < length; top += width) take(top, false);
    unrolled<together>([&](int u) SHOAL_SIMD_LAMBDA { dots_[j + u] = sums[u].total(); });
  }

  std::int64_t stride_;
  T* work_;
  T* diagonal_;  ///< in each part of a complex entry
  T* v_;
  T* w_;
  T* next_;  ///< this step's reflector
  T* product_;
  T* dots_;
};

}  // namespace

template <class T>
void start(Set, const TridiagonalFormJob& job, const Share&) {
  auto* const diagonal = static_cast<Real<T>*>(job.diagonal);
  auto* const coupling = static_cast<Real<T>*>(job.coupling);
  auto* const tau = static_cast<T*>(job.tau);
  const HermitianReduction<T> reduction(job);
  T* column = static_cast<T*>(job.a);
  reduction.read(column);
  for (int k = 0; k + 1 < job.n; ++k, column += job.n) {
    diagonal[k] = reduction.finish(k);
    tau[k] = reduction.reduce_column(k + 1, coupling[k], column);
    reduction.reflect(k + 1, tau[k]);
  }
  diagonal[job.n - 1] = reduction.finish(job.n - 1);
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(TridiagonalFormJob);
