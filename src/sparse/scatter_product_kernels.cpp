// A GPU's product in any order of the entries, by atomics. For a CPU's, see cpu/products.hpp.
#include "platform/atomics.hpp"
#include "sparse/jobs.hpp"
#include "sparse/pattern.hpp"
#include "sparse/values.hpp"
#include "sparse/warp_kernel.hpp"

namespace shoal::sparse {
namespace {

/// A warp takes a piece of `span` entries or rows, with `across` lanes on the columns of each.
struct Pieces {
  std::int64_t span;
  int across;

  /// Calls `visit(place, first_side)`, which is to handle every `across`th column from that one on.
  template <concepts::Team Team, class Visit>
  SHOAL_DEVICE void for_places(const Team& warp, std::int64_t piece, std::int64_t count,
                               const Visit& visit) const {
    const int bits = highest_bit(across);
    const std::int64_t end = smaller((piece + 1) * span, count);
    SHOAL_UNROLL(1)
    for (std::int64_t p = piece * span + (warp.rank() >> bits); p < end; p += warp.size() >> bits) {
      visit(p, warp.rank() & (across - 1));
    }
  }
};

/// Clears the sums, or rounds them into the result.
template <class T, class S, bool Rounds>
struct Sweep {
  static constexpr int max_registers = 48;

  ScatterProduct job;
  Pieces pieces;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& warp, std::int64_t item, std::int64_t piece,
                               std::byte*) const {
    if (!job.when.holds(item)) return;
    const Values<S, void> sums(job.sums, item, job.a.format);
    const Values<T, void> y(job.dense.y, item, job.a.format);
    pieces.for_places(warp, piece, job.a.rows, [&](std::int64_t row, int side) {
      for (; side < job.dense.sides; side += pieces.across) {
        if constexpr (Rounds) {
          y.set(row, side, converted<Sum<T>>(sums(row, side)));
        } else {
          sums.set(row, side, S{0});
        }
      }
    });
  }
};

template <class T, class S>
struct Scatter {
  static constexpr int max_registers = 64;

  ScatterProduct job;
  Pieces pieces;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& warp, std::int64_t item, std::int64_t piece,
                               std::byte*) const {
    if (!job.when.holds(item)) return;
    const Matrices& a = job.a;
    const Pattern pattern(a, item);
    const Lines columns{pattern.col, a.cols};
    const Values<T> values(a.data, item, a.format);
    const Values<T> x(job.dense.x, item, a.format);
    const Values<S, void> sums(job.sums, item, a.format);
    const std::int64_t first = pattern.by_columns ? columns.starts[0] : 0;
    std::int64_t column = pattern.by_columns ? columns.holding(piece * pieces.span, 0, a.cols) : 0;
    pieces.for_places(warp, piece, a.entries, [&](std::int64_t p, int side) {
      const std::int64_t row = pattern.row[p];
      const Sum<T> value = values(p);
      column = pattern.by_columns ? columns.holding(p, column) : pattern.col[p];
      if (p < first || !is_below(row, a.rows) || !is_below(column, a.cols)) return;
      for (; side < job.dense.sides; side += pieces.across) {
        const S term = converted<S>(value * x(column, side));
        auto* parts = reinterpret_cast<Real<S>*>(sums.address(row, side));
        add_atomically(parts[0], real(term));
        if constexpr (is_complex_v<S>) add_atomically(parts[1], imag(term));
      }
    });
  }
};

}  // namespace

template <Target Where>
void start(const ScatterProduct& job, Queue queue) {
  const int across = lanes_for(job.dense.sides, job.warp_width);
  [[maybe_unused]] const auto over = [&](std::int64_t count, auto body) {
    if (count == 0) return;
    constexpr int turns = 8;
    const std::int64_t span = turns * job.warp_width / across;
    body.job = job;
    body.pieces = {span, across};
    for_each_piece(body, job.a.batch, (count + span - 1) / span, job.warp_width, span, queue);
  };
  with_values(job.a.dtype, [&]<class T>() {
    if constexpr (Where == Target::gpu) {
      using S = LongSum<T>;
      over(job.a.rows, Sweep<S, S, false>{});
      over(job.a.entries, Scatter<T, S>{});
      if constexpr (!std::is_same_v<T, S>) over(job.a.rows, Sweep<T, S, true>{});
    }
  });
}

}  // namespace shoal::sparse

SHOAL_LAUNCH(sparse::ScatterProduct);
