// Threefry over arrays, and streams whose counters never leave the registers.
#include <concepts>
#include <type_traits>

#include "platform/kernel.hpp"
#include "random/distributions.hpp"
#include "random/hashed_ahead.hpp"
#include "team/loops.hpp"

namespace shoal::random {
namespace {

template <class T>
SHOAL_DEVICE T scalar_of(const Input& batch, std::int64_t item) {
  return matrix_of<const T>(batch, item)(0, 0);
}

/// A seed of 32 bits has a high word of zero, whatever its sign.
SHOAL_DEVICE std::uint64_t integer_of(const Integers& integers, std::int64_t item) {
  return integers.dtype == Dtype::int64 ? scalar_of<std::uint64_t>(integers.at, item)
                                        : scalar_of<std::uint32_t>(integers.at, item);
}

struct Hash {
  [[maybe_unused]] static constexpr int max_registers = 32;

  HashJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& /*team*/, std::int64_t item, std::byte*) const {
    const auto word = [&](int which) { return scalar_of<std::uint32_t>(job.words[which], item); };
    const Words hash = threefry2x32({word(0), word(1)}, {word(2), word(3)});
    matrix_of<std::uint32_t>(job.hashes[0], item)(0, 0) = hash.first;
    matrix_of<std::uint32_t>(job.hashes[1], item)(0, 0) = hash.second;
  }
};

struct MakeKey {
  [[maybe_unused]] static constexpr int max_registers = 32;

  KeyJob job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t word) const {
    const Words words = key(integer_of(job.seed, item));
    matrix_of<std::uint32_t>(job.key, item)(static_cast<int>(word), 0) =
        word == 0 ? words.first : words.second;
  }
};

/// For `count` values from `counter` on.
template <class Layout>
SHOAL_DEVICE Layout stream_of(const DrawJob& job, Words key, std::uint64_t /*counter*/,
                              int /*count*/, std::byte* /*on_chip*/) {
  return Layout::of(key, job.count);
}

template <std::same_as<HashedAhead> Layout>
Layout stream_of(const DrawJob& /*job*/, Words key, std::uint64_t counter, int count,
                 std::byte* on_chip) {
  auto* const hashes = reinterpret_cast<SpanHashes*>(on_chip);
  hashes->fill(key, counter, count);
  return {hashes, counter};
}

template <class V>
struct alignas(values_at_once * sizeof(V)) Bundle {
  V at[values_at_once];
};

template <class Layout, class Distribution>
struct Draw {
  static constexpr int max_registers = 64;

  using Value = typename Distribution::Value;

  DrawJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const std::int64_t item = job.batch == 1 ? 0 : index / job.spans;
    const std::int64_t first = (index - item * job.spans) * job.span;
    const int count = static_cast<int>(smaller<std::int64_t>(job.count - first, job.span));
    const StridedView<const std::uint32_t> key = matrix_of<const std::uint32_t>(job.key, item);
    std::uint64_t counter = job.offset + first;
    if (job.shift.at.data != nullptr) counter += integer_of(job.shift, item);
    const Distribution value_at(
        job, stream_of<Layout>(job, {key(0, 0), key(1, 0)}, counter, count, on_chip));

    if constexpr (std::is_same_v<Value, Words>) {
      const StridedView<std::uint32_t> keys =
          matrix_of<std::uint32_t>(advanced(job.values, sizeof(std::uint32_t), 0, first), item);
      for_lanes(team, 0, count, [&](int i) {
        const Words child = value_at(counter + i);
        keys(i, 0) = child.first;
        keys(i, 1) = child.second;
      });
    } else {
      const StridedView<Value> values =
          matrix_of<Value>(advanced(job.values, sizeof(Value), 0, first), item);
      int done = 0;  // NOLINT(misc-const-correctness): for some types
      // A longer value is work enough for a lane.
      if constexpr (std::is_same_v<Layout, Partitionable> && sizeof(Value) <= 4) {
        done = store_bundles(team, value_at, counter, values, count);
      }
      for_lanes(team, done, count, [&](int i) { values(i, 0) = value_at(counter + i); });
    }
  }

  /// Vectorized stores. Returns how many values it stored: none unless the output is contiguous and
  /// aligned, and all the counters have the same high word.
  template <concepts::Team Team>
  static SHOAL_DEVICE int store_bundles(const Team& team, const Distribution& value_at,
                                        std::uint64_t counter, const StridedView<Value>& values,
                                        int count) {
    const auto low = static_cast<std::uint32_t>(counter);
    const bool aligned =
        reinterpret_cast<std::uintptr_t>(values.data) % alignof(Bundle<Value>) == 0;
    if (values.row_stride != 1 || !aligned || low + count < low) return 0;
    const int bundles = count / values_at_once;
    for_lanes(team, 0, bundles, [&](int b) {
      Bundle<Value> bundle;
      unrolled<values_at_once>([&](int u) {
        bundle.at[u] = value_at((counter - low) | (low + b * values_at_once + u));
      });
      reinterpret_cast<Bundle<Value>*>(values.data)[b] = bundle;
    });
    return bundles * values_at_once;
  }
};

template <class Layout>
struct Launches {
  const DrawJob& job;
  Queue queue;

  template <class Distribution>
  void draw() const {
    for_each_team<TeamKind::group>(Draw<Layout, Distribution>{job}, job.batch * job.spans,
                                   job.shape, queue);
  }

  template <class R>
  void draw_real() const {
    if (job.operation == Operation::random_normal) return draw<Normal<R, Layout>>();
    if (job.minval == 0 && job.maxval == 1) return draw<UnitUniform<R, Layout>>();
    draw<Uniform<R, Layout>>();
  }

  /// Its parts have keys of their own, which nothing hashes ahead.
  template <class R>
  void draw_complex() const {
    using Own = std::conditional_t<std::is_same_v<Layout, HashedAhead>, Partitionable, Layout>;
    Launches<Own>{job, queue}.template draw<ComplexNormal<R, Own>>();
  }

  void draw_any() const {
    if (job.operation == Operation::random_split) return draw<Keys<Layout>>();
    switch (job.dtype) {
      case Dtype::uint8:
        return draw<Bits<std::uint8_t, Layout>>();
      case Dtype::uint16:
        return draw<Bits<std::uint16_t, Layout>>();
      case Dtype::uint32:
        return draw<Bits<std::uint32_t, Layout>>();
      case Dtype::uint64:
        return draw<Bits<std::uint64_t, Layout>>();
      case Dtype::float32:
        return draw_real<float>();
      case Dtype::float64:
        return draw_real<double>();
      case Dtype::complex64:
        return draw_complex<float>();
      case Dtype::complex128:
        return draw_complex<double>();
      case Dtype::float16:
      case Dtype::bfloat16:
        return draw<Narrow<Layout>>();
      default:
        refuse_scalar(job.dtype);
    }
  }
};

}  // namespace

template <Target Where>
void start(const HashJob& job, Queue queue) {
  const TeamShape shape{.teams_per_block = Where == Target::cpu ? 1 : 256};
  for_each_team<TeamKind::lane>(Hash{job}, job.batch, shape, queue);
}

template <Target Where>
void start(const KeyJob& job, Queue queue) {
  for_each_place(MakeKey{job}, job.batch, 2, sizeof(std::int64_t), queue);
}

template <Target Where>
void start(const DrawJob& job, Queue queue) {
  using ForLongStreams = std::conditional_t<Where == Target::cpu, HashedAhead, Partitionable>;
  if (job.legacy) {
    Launches<Legacy>{job, queue}.draw_any();
  } else if (job.count >= fewest_hashed_ahead) {
    Launches<ForLongStreams>{job, queue}.draw_any();
  } else {
    Launches<Partitionable>{job, queue}.draw_any();
  }
}

}  // namespace shoal::random

SHOAL_LAUNCH(random::HashJob);
SHOAL_LAUNCH(random::KeyJob);
SHOAL_LAUNCH(random::DrawJob);
