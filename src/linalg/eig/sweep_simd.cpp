// Chases a bulge down one Hessenberg matrix. From the left, a reflector combines whole rows by
// vectors. From the right it meets four real numbers in each row, and multiplies them by a 4 x 4
// matrix.
#include "linalg/eig/sweep_job.hpp"
#include "platform/simd/entries.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

template <class T>
constexpr int order = is_complex_v<T> ? 2 : 3;

/// H = I - tau v v^H, where H^H takes a given column to beta e_1.
template <class T>
class Reflector {
  using R = Real<T>;
  static constexpr int pieces = lanes<R> < 4 ? 2 : 1;
  static constexpr int in_piece = 4 / pieces;

 public:
  SHOAL_SIMD_INLINE explicit Reflector(const T (&column)[order<T>]) : beta_(column[0]) {
    R scale = 1;
    const auto square = [&]() SHOAL_SIMD_LAMBDA {
      R sum = abs_squared(column[0] * scale);
      unrolled<order<T> - 1>([&](int u)
                                 SHOAL_SIMD_LAMBDA { sum += abs_squared(column[u + 1] * scale); });
      return sum;
    };
    const R tail = larger(abs_max(column[1]), abs_max(column[order<T> - 1]));
    if (tail == 0 && imag(column[0]) == 0) return;
    R sum = square();
    if (!(sum >= Limits<R>::underflow_floor && sum <= 1 / Limits<R>::underflow_floor)) {
      scale = scale_to_one(larger(tail, abs_max(column[0])));
      sum = square();
    }
    const R length = root(sum);
    const R beta = real(column[0]) < 0 ? length : -length;
    const T pivot = column[0] * scale - T{beta};
    beta_ = T{beta / scale};
    if constexpr (is_complex_v<T>) {
      const T product = (column[1] * scale) * conj(pivot);
      tau_ = {-pivot.re / beta, -pivot.im / beta};
      v_[1] = {product.re / abs_squared(pivot), product.im / abs_squared(pivot)};
    } else {
      tau_ = -pivot / beta;
      v_[1] = column[1] * scale / pivot;
      v_[2] = column[2] * scale / pivot;
    }
  }

  [[nodiscard]] SHOAL_SIMD_INLINE T beta() const { return beta_; }

  /// Entries `begin` to `end` of neighbouring lines: H^H times rows, or columns times H.
  template <bool OfRows>
  SHOAL_SIMD_INLINE void combine(T* lines, std::int64_t stride, std::int64_t begin,
                                 std::int64_t end) const {
    T gathered[order<T>];
    T spread[order<T>];
    unrolled<order<T>>([&](int u) SHOAL_SIMD_LAMBDA {
      const T weight = -(u == 0 ? tau_ : tau_ * conj(v_[u]));
      gathered[u] = OfRows ? conj(v_[u]) : v_[u];
      spread[u] = OfRows ? conj(weight) : weight;
    });
    for (std::int64_t j = begin; j < end; j += entries_in_vector<T>) {
      Entries<T> x[order<T>];
      Entries<T> sum{};
      unrolled<order<T>>([&](int u) SHOAL_SIMD_LAMBDA {
        x[u] = load<Entries<T>>(lines + u * stride + j);
        sum = u == 0 ? x[u] : add_times(gathered[u], x[u], sum);
      });
      unrolled<order<T>>([&](int u) SHOAL_SIMD_LAMBDA {
        store(lines + u * stride + j, add_times(spread[u], sum, x[u]));
      });
    }
  }

  /// H as a real matrix of order 4.
  struct Square {
    Entries<T> rows[4][pieces];

    /// From the right, in `count` rows.
    SHOAL_SIMD_INLINE void apply(T* first, std::int64_t stride, int count) const {
      for (int i = 0; i < count; ++i) {
        R* const parts = reinterpret_cast<R*>(first + i * stride);
        Entries<T> sums[pieces];
        unrolled<4 * pieces>([&](int u) SHOAL_SIMD_LAMBDA {
          const int m = 3 - u / pieces;
          const int p = u % pieces;
          sums[p] =
              m == 3 ? parts[m] * rows[m][p] : fused(broadcast(parts[m]), rows[m][p], sums[p]);
        });
        unrolled<pieces>([&](int p) SHOAL_SIMD_LAMBDA {
          store(parts + p * in_piece,
                load<typename VectorOf<R, in_piece * sizeof(R)>::type>(&sums[p]));
        });
      }
    }
  };

  [[nodiscard]] SHOAL_SIMD_INLINE Square as_square() const {
    Square square;
    unrolled<pieces>([&](int p) SHOAL_SIMD_LAMBDA {
      const auto unit = [&](int m) SHOAL_SIMD_LAMBDA {
        return lane_numbers<R>() == m * parts_in<T> - p * in_piece ? broadcast(R{1}) : Entries<T>{};
      };
      Entries<T> adjoint = unit(0);
      unrolled<order<T> - 1>([&](int u) SHOAL_SIMD_LAMBDA {
        adjoint = add_times(conj(v_[u + 1]), unit(u + 1), adjoint);
      });
      square.rows[3][p] = unit(3);
      unrolled<order<T>>([&](int m) SHOAL_SIMD_LAMBDA {
        const Entries<T> row = add_times(-(m == 0 ? tau_ : tau_ * v_[m]), adjoint, unit(m));
        square.rows[m * parts_in<T>][p] = row;
        if constexpr (is_complex_v<T>) square.rows[2 * m + 1][p] = times_i<T>(row);
      });
    });
    return square;
  }

 private:
  static SHOAL_SIMD_INLINE float root(float x) { return __builtin_sqrtf(x); }
  static SHOAL_SIMD_INLINE double root(double x) { return __builtin_sqrt(x); }

  T beta_;
  T tau_{0};
  T v_[order<T>] = {};  ///< the first stands for 1
};

}  // namespace

template <class T>
void start(Set, const SweepJob& given, const Share&) {
  const SweepJob job = given;  // a copy, which no store to a matrix can alias
  const auto h = [&](int i, int j)
                     SHOAL_SIMD_LAMBDA { return static_cast<T*>(job.h) + i * job.stride + j; };
  T* const z = static_cast<T*>(job.z);
  const int first_row = job.whole ? 0 : job.top;
  const int end = job.whole ? job.n : job.bottom + 1;

  T column[order<T>];
  unrolled<order<T>>([&](int u)
                         SHOAL_SIMD_LAMBDA { column[u] = static_cast<const T*>(job.start)[u]; });
  Reflector<T> next(column);
  // In a complex matrix, one more step makes the last subdiagonal entry real.
  for (int k = job.top; k < job.bottom + (is_complex_v<T> ? 1 : 0); ++k) {
    const Reflector<T> reflector = next;
    // The entries between the start of a vector and the bulge are zeros.
    reflector.template combine<true>(h(k, 0), job.stride, k - k % entries_in_vector<T>, end);
    unrolled<order<T>>([&](int u) SHOAL_SIMD_LAMBDA {
      if (k > job.top) *h(k + u, k - 1) = u == 0 ? reflector.beta() : T{0};
    });
    // The next reflector needs only the rows of the bulge, and is found while the rest is updated.
    const auto square = reflector.as_square();
    square.apply(h(k + 1, k), job.stride, smaller(order<T>, job.bottom - k));
    unrolled<order<T>>(
        [&](int u) SHOAL_SIMD_LAMBDA { column[u] = k + u < job.bottom ? *h(k + 1 + u, k) : T{0}; });
    next = Reflector<T>(column);
    square.apply(h(first_row, k), job.stride, k + 1 - first_row);
    if (z != nullptr) reflector.template combine<false>(z + k * job.stride, job.stride, 0, job.n);
  }
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(SweepJob);
