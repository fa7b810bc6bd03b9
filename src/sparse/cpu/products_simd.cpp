// The sparse products for one contiguous column of x, and for whole cache lines of its rows.
#include "platform/simd/entries.hpp"
#include "platform/simd/kernel.hpp"
#include "sparse/cpu/rows.hpp"
#include "sparse/cpu/scatter.hpp"
#include "sparse/cpu/simd_jobs.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// A type of this file's own, so that each instruction set keeps its own copy of the loops.
template <class T, int Count>
struct CacheLines : sparse::Block<Count * sparse::widest_block<T>> {};

/// For one contiguous column. Most of a short row's time goes on mispredicting its end, so entries
/// go in groups, and the last group is masked.
template <class T>
struct GroupedEntries : sparse::Block<1, true> {
  using R = Real<T>;
  static constexpr int parts = parts_in<T>;
  static constexpr int group = std::min(entries_in_vector<T>, 4);
  static constexpr int reals = group * parts;
  using Reals = typename VectorOf<R, reals * sizeof(R)>::type;
  using Words = typename VectorOf<Word<R>, sizeof(Reals)>::type;

  /// Sets `sum` to that of some entries' terms. It fails if a group has a bad index, or passes the
  /// matrix's end.
  template <class In>
  static SHOAL_SIMD_INLINE bool sum_quickly(const In& in, std::int64_t begin, std::int64_t end,
                                            T& sum) {
    if (end + group > in.entries) return false;
    Reals straight{};
    Reals crossed{};  // NOLINT(misc-const-correctness): only if complex
    const auto add = [&]<int... K>(std::integer_sequence<int, K...>,
                                   bool is_last) SHOAL_SIMD_LAMBDA {
      in.fetch_after(begin, in.col_indices);
      if (!(sparse::is_below(in.col(begin + K / parts), in.cols) && ...)) [[unlikely]]
        return false;
      const Reals x{
          reinterpret_cast<const R*>(in.x.address(in.col(begin + K / parts), 0))[K % parts]...};
      const auto values = load<Reals>(in.values.address(begin, 0));
      const Words keep =
          is_last ? Words{K / parts...} < static_cast<Word<R>>(end - begin) : ~Words{};
      const Reals signs{(K % parts == 0 ? 1 : -1)...};
      straight += as<Reals>(as<Words>(values * x * signs) & keep);
      if constexpr (is_complex_v<T>) crossed += as<Reals>(as<Words>(values * swapped<1>(x)) & keep);
      return true;
    };
    constexpr std::make_integer_sequence<int, reals> each;
    for (; begin + group < end; begin += group) {
      if (!add(each, false)) return false;
    }
    if (!add(each, true)) return false;
    if constexpr (is_complex_v<T>) {
      sum = {total(straight), total(crossed)};
    } else {
      sum = total(straight);
    }
    return true;
  }

  static SHOAL_SIMD_INLINE R total(Reals x) {
    return across_lanes(x, [](Reals a, Reals b) SHOAL_SIMD_LAMBDA { return a + b; });
  }
};

template <class T, class Index>
void sum_band(const SparseRowsJob& job, const Share& share) {
  if (job.is_vector)
    return sparse::sum_band<T, Index, GroupedEntries<T>>(*job.a, *job.dense, job.band, 0, 1);
  using Pair = CacheLines<T, 2>;
  const std::int64_t odd = share.end - (share.end - share.begin) % Pair::width;
  if (odd > share.begin)
    sparse::sum_band<T, Index, Pair>(*job.a, *job.dense, job.band, share.begin, odd);
  if (odd < share.end)
    sparse::sum_band<T, Index, CacheLines<T, 1>>(*job.a, *job.dense, job.band, odd, share.end);
}

template <class T, class Index>
void add_wide_terms(const SparseScatterJob& job, const Share& share) {
  const auto add = job.has_long_sums
                       ? sparse::add_terms<T, sparse::LongSum<T>, Index, CacheLines<T, 1>>
                       : sparse::add_terms<T, T, Index, CacheLines<T, 1>>;
  add(*job.a, *job.dense, *job.sums, job.band, share.begin, share.end);
}

}  // namespace

template <class T>
void start(Set, const SparseRowsJob& job, const Share& share) {
  (job.a->wide ? sum_band<T, std::int64_t> : sum_band<T, std::int32_t>)(job, share);
}

template <class T>
void start(Set, const SparseScatterJob& job, const Share& share) {
  (job.a->wide ? add_wide_terms<T, std::int64_t> : add_wide_terms<T, std::int32_t>)(job, share);
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(SparseRowsJob);
SHOAL_SIMD_LAUNCH_BY_DTYPE(SparseScatterJob);
