// Householder reflectors on a strip of one matrix, with a column in each lane. One pass over the
// strip applies a reflector and takes the products with the next.
#include "linalg/lapack/reflectors_job.hpp"
#include "platform/simd/kernel.hpp"
#include "platform/simd/pack.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

constexpr int rows_in_sum = 32;

template <class T>
constexpr int packs_in_row = vectors_in_strip / (is_complex_v<T> ? 2 : 1);

template <class T>
SHOAL_SIMD_INLINE Pack<T> in_every_lane(const void* entries, std::int64_t index) {
  const auto* const parts = static_cast<const Real<T>*>(entries);
  if constexpr (is_complex_v<T>) {
    return {parts[2 * index], parts[2 * index + 1]};
  } else {
    return parts[index];
  }
}

/// The strip's memory, which need not be aligned to a vector.
template <class T>
struct Strip {
  using Numbers = Vector<Real<T>>;

  std::byte* bytes;

  [[nodiscard]] SHOAL_SIMD_INLINE Pack<T> get(std::int64_t k) const {
    const std::byte* const at = bytes + k * sizeof(Pack<T>);
    if constexpr (is_complex_v<T>) {
      return {load<Numbers>(at), load<Numbers>(at + sizeof(Numbers))};
    } else {
      return load<Numbers>(at);
    }
  }

  SHOAL_SIMD_INLINE void set(std::int64_t k, Pack<T> x) const {
    std::byte* const at = bytes + k * sizeof(Pack<T>);
    store(at, real(x).each);
    if constexpr (is_complex_v<T>) store(at + sizeof(Numbers), imag(x).each);
  }

  /// A zip interleaves real and imaginary parts. One more for doubles, or two for floats, undo it.
  SHOAL_SIMD_INLINE void zip(int rows, bool undoes) const {
    if constexpr (is_complex_v<T>) {
      const auto zipped = [](Pack<T> x) SHOAL_SIMD_LAMBDA {
        return Pack<T>{zip_low(x.re.each, x.im.each), zip_high(x.re.each, x.im.each)};
      };
      for (int k = 0; k < rows * packs_in_row<T>; ++k)
        set(k, zipped(undoes && Limits<Real<T>>::single ? zipped(get(k)) : get(k)));
    }
  }
};

}  // namespace

template <class T>
void start(Set, const ReflectorsJob& given, const Share&) {
  constexpr int width = packs_in_row<T>;
  const ReflectorsJob job = given;  // a copy, which no store to the strip can alias
  const Strip<T> strip{static_cast<std::byte*>(job.strip)};
  const auto reflector = [&](int step) { return job.adjoint ? step : job.count - 1 - step; };
  const auto below = [&](std::int64_t i, int k) SHOAL_SIMD_LAMBDA {
    return in_every_lane<T>(job.packed, i + k * job.stride);
  };
  const auto entry = [&](std::int64_t i, int k) SHOAL_SIMD_LAMBDA {
    return i > k ? below(i, k) : Pack<T>(i == k ? 1 : 0);
  };

  strip.zip(job.rows, true);
  // The first pass has nothing to apply, and the last one's products are not used.
  Pack<T> weights[width];
  unrolled<width>([&](int u) SHOAL_SIMD_LAMBDA { weights[u] = Pack<T>(0); });
  for (int step = 0; step <= job.count; ++step) {
    const int k = reflector(step > 0 ? step - 1 : 0);
    const int next = reflector(step < job.count ? step : step - 1);
    Pack<T> head[width];
    Pack<T> tail[width];
    unrolled<width>([&](int u) SHOAL_SIMD_LAMBDA { head[u] = tail[u] = Pack<T>(0); });
    const auto take_rows = [&](int begin, int end, const auto& of,
                               Pack<T>* totals) SHOAL_SIMD_LAMBDA {
      Pack<T> sums[width];
      unrolled<width>([&](int u) SHOAL_SIMD_LAMBDA { sums[u] = Pack<T>(0); });
      for (std::int64_t i = begin; i < end; ++i) {
        const Pack<T> of_this = of(i, k);
        const Pack<T> of_next = conj(of(i, next));
        unrolled<width>([&](int u) SHOAL_SIMD_LAMBDA {
          const Pack<T> x = multiply_subtract(of_this, weights[u], strip.get(i * width + u));
          strip.set(i * width + u, x);
          sums[u] = multiply_add(of_next, x, sums[u]);
        });
      }
      unrolled<width>([&](int u) SHOAL_SIMD_LAMBDA { totals[u] = totals[u] + sums[u]; });
    };
    // Short sums, and the large term of the unit entry last, keep the rounding errors small.
    const int past_units = (k < next ? next : k) + 1;
    take_rows(k < next ? k : next, past_units, entry, head);
    for (int i = past_units; i < job.rows; i += rows_in_sum)
      take_rows(i, i + rows_in_sum < job.rows ? i + rows_in_sum : job.rows, below, tail);

    const Pack<T> tau = in_every_lane<T>(job.tau, next);
    // With a tau of zero a reflector is the identity, whatever its products are.
    const MaskOf<T> acts = ~equal(abs1(tau), 0);
    unrolled<width>([&](int u) SHOAL_SIMD_LAMBDA {
      weights[u] = zero_unless(acts, (job.adjoint ? conj(tau) : tau) * (head[u] + tail[u]));
    });
  }
  strip.zip(job.rows, false);
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(ReflectorsJob);
