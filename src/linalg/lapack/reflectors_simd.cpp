// Householder reflectors on a strip of one matrix, with a column in each lane. They go in blocks of
// four real or two complex ones: a pass takes the products with a block, and a second applies it.
#include "linalg/lapack/reflectors_job.hpp"
#include "platform/simd/entries.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

constexpr int rows_in_sum = 32;

/// A pass takes so many vectors of each row, and so many real numbers of the reflectors.
constexpr int vectors = 2;
constexpr int terms = 4;

template <class T>
constexpr int in_block = terms / parts_in<T>;

/// Some rows of a block of reflectors, and of the vectors of the strip that a pass takes.
template <class T>
struct Rows {
  using Weights = Entries<T>[terms][vectors];

  const T* reflectors[in_block<T>];
  T* strip;
  std::int64_t count;

  [[nodiscard]] SHOAL_SIMD_INLINE Entries<T> term(std::int64_t i, int t) const {
    const T& entry = reflectors[t / parts_in<T>][i];
    return broadcast(t % parts_in<T> == 0 ? real(entry) : imag(entry));
  }

  [[nodiscard]] SHOAL_SIMD_INLINE T* at(std::int64_t i, int v) const {
    return strip + (i * vectors_in_strip + v) * entries_in_vector<T>;
  }

  /// Adds each term's products with the strip, in short sums that keep the rounding errors small.
  SHOAL_SIMD_INLINE void gather(Weights& totals) const {
    for (std::int64_t i = 0; i < count;) {
      Weights sums;
      unrolled<terms * vectors>(
          [&](int u) SHOAL_SIMD_LAMBDA { sums[u / vectors][u % vectors] = Entries<T>{}; });
      for (const std::int64_t end = smaller(i + rows_in_sum, count); i < end; ++i) {
        unrolled<terms * vectors>([&](int u) SHOAL_SIMD_LAMBDA {
          Entries<T>& sum = sums[u / vectors][u % vectors];
          sum = fused(term(i, u / vectors), load<Entries<T>>(at(i, u % vectors)), sum);
        });
      }
      unrolled<terms * vectors>([&](int u) SHOAL_SIMD_LAMBDA {
        totals[u / vectors][u % vectors] += sums[u / vectors][u % vectors];
      });
    }
  }

  /// Adds the terms times their weights to the strip.
  SHOAL_SIMD_INLINE void spread(const Weights& weights) const {
    for (std::int64_t i = 0; i < count; ++i) {
      Entries<T> x[vectors];
      unrolled<terms * vectors>([&](int u) SHOAL_SIMD_LAMBDA {
        const int v = u % vectors;
        x[v] = fused(term(i, u / vectors), weights[u / vectors][v],
                     u == v ? load<Entries<T>>(at(i, v)) : x[v]);
      });
      unrolled<vectors>([&](int v) SHOAL_SIMD_LAMBDA { store(at(i, v), x[v]); });
    }
  }
};

/// Inlined, this loop would not get enough registers.
template <class T>
__attribute__((noinline)) void gather_apart(const Rows<T>& rows,
                                            typename Rows<T>::Weights& totals) {
  const Rows<T> own = rows;
  own.gather(totals);
}

/// Reflectors in the order in which they act. A short block is filled up with identities.
template <class T>
class ReflectorBlock {
  static constexpr int size = in_block<T>;

 public:
  SHOAL_SIMD_INLINE ReflectorBlock(const ReflectorsJob& job, int first) {
    const int past = smaller(first + size, job.count);
    T* const strip = static_cast<T*>(job.strip);
    head_ = {{}, strip + first * vectors_in_strip * entries_in_vector<T>, past - first};
    tail_ = {{}, head_.at(head_.count, 0), job.rows - past};
    unrolled<size>([&](int s) SHOAL_SIMD_LAMBDA {
      const bool exists = first + s < past;
      const int k = job.adjoint && exists ? first + s : larger(past - 1 - s, first);
      const T tau = exists ? static_cast<const T*>(job.tau)[k] : T{0};
      const T* const column = static_cast<const T*>(job.packed) + k * job.stride;
      taus_[s] = job.adjoint ? conj(tau) : tau;
      unrolled<size>([&](int r) SHOAL_SIMD_LAMBDA {
        const int i = first + r;
        corner_[s][r] = i > k && i < past ? column[i] : T{static_cast<Real<T>>(i == k)};
      });
      head_.reflectors[s] = corner_[s];
      tail_.reflectors[s] = column + past;
    });
    find_overlaps();
  }

  /// To the vectors of each row from `first` on.
  SHOAL_SIMD_INLINE void apply(int first) const {
    Rows<T> head = head_;
    Rows<T> tail = tail_;
    head.strip = head.at(0, first);
    tail.strip = tail.at(0, first);
    typename Rows<T>::Weights sums;
    typename Rows<T>::Weights weights;
    unrolled<terms * vectors>(
        [&](int u) SHOAL_SIMD_LAMBDA { sums[u / vectors][u % vectors] = Entries<T>{}; });
    // The large terms of the unit entries come last.
    gather_apart(tail, sums);
    head.gather(sums);
    unrolled<size * vectors>([&](int u) SHOAL_SIMD_LAMBDA {
      const int s = u / vectors;
      const int t = s * parts_in<T>;
      const int v = u % vectors;
      Entries<T> sum = sums[t][v];
      if constexpr (is_complex_v<T>) sum -= times_i<T>(sums[t + 1][v]);
      unrolled<size - 1>([&](int earlier) SHOAL_SIMD_LAMBDA {
        if (earlier < s)
          sum = add_times(overlaps_[s][earlier], weights[earlier * parts_in<T>][v], sum);
      });
      // With a tau of zero a reflector is the identity, whatever its products are.
      weights[t][v] = taus_[s] == T{0} ? Entries<T>{} : times(-taus_[s], sum);
      if constexpr (is_complex_v<T>) weights[t + 1][v] = times_i<T>(weights[t][v]);
    });
    head.spread(weights);
    tail.spread(weights);
  }

 private:
  SHOAL_SIMD_INLINE void find_overlaps() {
    const auto for_pairs = [](const auto& body) SHOAL_SIMD_LAMBDA {
      unrolled<size * size>([&](int u) SHOAL_SIMD_LAMBDA {
        if (u % size < u / size) body(u / size, u % size);
      });
    };
    Dot<T, true> sums[size][size];
    const auto take = [&](std::int64_t i, const auto& from) SHOAL_SIMD_LAMBDA {
      Entries<T> v[size];
      unrolled<size>([&](int s) SHOAL_SIMD_LAMBDA {
        v[s] = from(reinterpret_cast<const Real<T>*>(tail_.reflectors[s] + i));
      });
      for_pairs([&](int s, int t) SHOAL_SIMD_LAMBDA { sums[s][t].add(v[s], v[t]); });
    };
    const int rest = static_cast<int>(tail_.count % entries_in_vector<T>);
    for (std::int64_t i = 0; i < tail_.count - rest; i += entries_in_vector<T>)
      take(i, [](const Real<T>* at) SHOAL_SIMD_LAMBDA { return load<Entries<T>>(at); });
    take(tail_.count - rest,
         [&](const Real<T>* at) SHOAL_SIMD_LAMBDA { return load_first(at, rest * parts_in<T>); });
    for_pairs([&](int s, int t) SHOAL_SIMD_LAMBDA {
      T sum = sums[s][t].total();
      for (int r = size - 1; r > 0; --r) sum = sum + conj(corner_[s][r]) * corner_[t][r];
      overlaps_[s][t] = taus_[t] == T{0} ? T{0} : sum;
    });
  }

  Rows<T> head_;  ///< those with a unit entry
  Rows<T> tail_;
  T taus_[size];
  T corner_[size][size];    ///< the head, with its zeros and ones written out
  T overlaps_[size][size];  ///< v_s^H v_t, for t < s
};

}  // namespace

template <class T>
void start(Set, const ReflectorsJob& job, const Share&) {
  const int blocks = (job.count + in_block<T> - 1) / in_block<T>;
  for (int done = 0; done < blocks; ++done) {
    const ReflectorBlock<T> block(job, (job.adjoint ? done : blocks - 1 - done) * in_block<T>);
    for (int v = 0; v < vectors_in_strip; v += vectors) block.apply(v);
  }
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(ReflectorsJob);
