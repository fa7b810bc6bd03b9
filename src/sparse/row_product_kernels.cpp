// A GPU's CSR product. If tiles split rows, a second launch adds up their partial sums.
#include "sparse/rows.hpp"
#include "sparse/warp_kernel.hpp"

namespace shoal::sparse {
namespace {

/// One of a matrix's arrays of indices. An unsigned place and a stride in bytes make for the
/// cheapest address.
template <class Index>
class Array {
 public:
  SHOAL_DEVICE Array(const Input& batch, std::int64_t item, std::int64_t first = 0)
      : data_(static_cast<const std::byte*>(advanced(batch, sizeof(Index), item, first).data)),
        stride_(batch.row_stride * std::int64_t{sizeof(Index)}) {
    forget(data_);
    forget(stride_);
  }

  SHOAL_DEVICE Index operator[](std::make_unsigned_t<Index> place) const {
    return *reinterpret_cast<const Index*>(data_ + static_cast<std::int64_t>(place) * stride_);
  }

 private:
  const std::byte* data_;
  std::int64_t stride_;
};

/// The merge-path search: the rows that end within so many `steps`, for both ends of a tile, on
/// every lane. All lanes probe at once, since each round waits for memory. Even with row pointers
/// that are out of order, more steps never give fewer rows.
template <concepts::Team Team, class Index>
SHOAL_DEVICE Pair<Index> rows_within(const Team& warp, const Array<Index>& starts, Index rows,
                                     Index entries, const std::int64_t (&steps)[2]) {
  using Unsigned = std::make_unsigned_t<Index>;
  const int bits = larger(highest_bit(warp.size()), 1);
  Index found[2] = {};
  Unsigned doubtful[] = {static_cast<Unsigned>(rows), static_cast<Unsigned>(rows)};
  SHOAL_UNROLL(1)
  for (Unsigned most = rows; most > 0; most >>= bits) {
    const Unsigned stride = (most >> bits) + 1;
    const Unsigned ahead = (warp.rank() + 1) * stride - 1;
    Index next_start[2] = {};
    unrolled<2>([&](int end) {
      if (ahead < doubtful[end]) next_start[end] = starts[found[end] + ahead + 1];
    });
    unrolled<2>([&](int end) {
      const Unsigned path = found[end] + ahead + clamped<Index>(next_start[end], 0, entries);
      const bool ends = ahead < doubtful[end] && static_cast<std::int64_t>(path) < steps[end];
      const Unsigned passed = count_votes(warp.votes(ends)) * stride;
      found[end] += passed;
      doubtful[end] = smaller(doubtful[end] - passed, stride - 1);
    });
  }
  return {found[0], found[1]};
}

/// The entries of a tile.
template <class T, class Index>
struct Compressed {
  using Stored = Entry<Index, Sum<T>>;

  Array<Index> columns;
  Values<T> values;
  Index cols;
  int phase;  ///< the low bits of the first one's place in the matrix

  [[nodiscard]] SHOAL_DEVICE Stored entry(unsigned p) const { return {columns[p], values(p)}; }
};

template <class T, class Index, int Width, bool IsVector>
struct Multiply {
  using Source = Compressed<T, Index>;
  using Staged =
      std::conditional_t<IsVector, StagedProducts<Source, T>, StagedTerms<Source, T, Width>>;

  static constexpr bool is_lean = std::is_same_v<T, float> && sizeof(Index) == 4;
  static constexpr int lean_registers = IsVector ? 56 : 72;
  static constexpr int other_registers = IsVector ? 80 : 96;
  static constexpr int max_registers = is_lean ? lean_registers : other_registers;

  RowProduct job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& warp, std::int64_t item, std::int64_t piece,
                               std::byte* on_chip) const {
    if (!job.when.holds(item)) return;
    const Matrices& a = job.a;
    const int across = IsVector ? 1 : job.across.lanes;
    const std::int64_t tile =
        IsVector || job.across.chunks == 1 ? piece : piece / job.across.chunks;
    const int chunk = IsVector ? 0 : static_cast<int>(piece - tile * job.across.chunks);
    const Array<Index> starts(a.row, item);
    const std::int64_t steps[] = {tile * job.span, (tile + 1) * job.span};
    const Pair<Index> ends = rows_within<Team, Index>(warp, starts, a.rows, a.entries, steps);
    const Index first = ends.first;
    const Index next = ends.second;

    const bool cuts = job.first_rows.data != nullptr;
    const auto origin =
        clamped<std::int64_t>(cuts ? steps[0] - first : starts[first], 0, a.entries);
    const auto end =
        clamped<std::int64_t>(cuts ? steps[1] - next : starts[next], origin, a.entries);
    // If rows are cut, the last goes on in the next tile.
    const int whole_rows = static_cast<int>(next - first);
    const int rows = whole_rows + (cuts && next < a.rows ? 1 : 0);
    if (cuts && chunk == 0 && warp.rank() == 0) {
      Index* first_rows = matrix_of<Index>(job.first_rows, item).data;
      if (tile == 0) first_rows[0] = first;
      first_rows[tile + 1] = next;
    }

    const Source source{{a.col, item, origin},
                        Values<T>(a.data, item, a.format).from(origin),
                        static_cast<Index>(a.cols),
                        static_cast<int>(origin & 0xff)};
    const Columns<T, Width> x(a, job.dense, item,
                              (chunk * across + (warp.rank() & (across - 1))) * Width);
    const auto y = Values<T, void>(job.dense.y, item, a.format).from(first);
    const auto multiply = [&](const auto& terms) {
      multiply_rows(
          warp, across, rows, [&](int row) { return starts[first + row]; },
          static_cast<Index>(origin), static_cast<int>(end - origin), terms,
          [&](int row, const auto& sums) {
            if (!IsVector && !x.any()) return;
            if (cuts && (row == 0 || row == whole_rows)) {
              const Values<Sum<T>, void> partial(job.partial, item, a.format);
              x.store(partial, 2 * tile + (row == whole_rows ? 1 : 0), sums);
            } else {
              x.store(y, static_cast<unsigned>(row), sums);
            }
          });
    };
    multiply(Staged(source, x, on_chip));
  }
};

/// The fix-up: if a tile's first row ends in it, adds that row's partial sums from this tile and
/// the earlier ones.
template <class T>
struct AddUp {
  static constexpr int max_registers = 64;
  static constexpr int width = 4;  ///< the columns of a team

  RowProduct job;
  int chunks;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte*) const {
    const std::int64_t place = index / chunks;
    const int side = static_cast<int>(index - place * chunks) * width;
    const std::int64_t item = job.a.batch == 1 ? 0 : place / job.tiles;
    const std::int64_t tile = place - item * job.tiles;
    if (!job.when.holds(item)) return;
    const Indices<void> first_rows(job.first_rows, item, job.a.wide);
    const std::int64_t row = first_rows[tile];
    if (first_rows[tile + 1] == row) return;
    // Most rows begin in the tile before. A longer one begins where the path says.
    auto from = larger<std::int64_t>(tile - 1, 0);
    if (tile >= 2 && first_rows[tile - 1] == row) {
      const auto start =
          clamped<std::int64_t>(Indices(job.a.row, item, job.a.wide)[row], 0, job.a.entries);
      from = clamped<std::int64_t>((row - 1 + start) / job.span, 0, from);
    }
    const auto each_column = [&](const auto& body) {
      unrolled<width>([&](int u) {
        if (u == 0 || side + u < job.dense.sides) body(u);
      });
    };
    const auto partial = Values<Sum<T>, void>(job.partial, item, job.a.format).from(0, side);
    const auto parts_at = [&](std::int64_t line) {
      Bundle<Sum<T>, width> parts = {};
      each_column([&](int u) { parts.at[u] = partial(line, u); });
      return parts;
    };
    LongSum<T> sums[width] = {};
    const auto add = [&](int, const Bundle<Sum<T>, width>& parts) {
      unrolled<width>([&](int u) { sums[u] = sums[u] + converted<LongSum<T>>(parts.at[u]); });
    };
    if (team.rank() == 0) add(0, parts_at(2 * tile));
    pipelined<Team, static_cast<int>(16 / sizeof(Sum<T>))>(
        team.rank(), static_cast<int>(tile - from), team.size(),
        [&](int k) { return parts_at(2 * (from + k) + 1); }, add);
    const Values<T, void> y(job.dense.y, item, job.a.format);
    each_column([&](int u) {
      const Sum<T> sum = scalar_sum(team, converted<Sum<T>>(sums[u]));
      if (team.rank() == 0) y.set(row, side + u, sum);
    });
  }
};

template <class T, class Index>
void multiply(const RowProduct& job, Queue queue) {
  constexpr int packed = 16 / sizeof(Sum<T>);
  const auto launch = [&]<class Body>(const Body& body) {
    for_each_piece(body, job.a.batch, job.tiles * job.across.chunks, job.warp_width, job.span,
                   queue, Body::Staged::bytes(job.warp_width));
  };
  if (job.dense.sides == 1) return launch(Multiply<T, Index, 1, true>{job});
  launch(Multiply<T, Index, packed, false>{job});
}

}  // namespace

template <Target Where>
void start([[maybe_unused]] const RowProduct& job, [[maybe_unused]] Queue queue) {
  if constexpr (Where == Target::gpu) {
    const Matrices& a = job.a;
    with_values(a.dtype, [&]<class T>() {
      (a.wide ? multiply<T, std::int64_t> : multiply<T, std::int32_t>)(job, queue);
      if (job.first_rows.data == nullptr) return;
      const int chunks = (job.dense.sides - 1) / AddUp<T>::width + 1;
      const int lanes = job.dense.sides < 8 ? 8 : 1;
      for_each_team<TeamKind::group>(AddUp<T>{job, chunks}, a.batch * job.tiles * chunks,
                                     TeamShape{TeamKind::group, lanes, 128 / lanes}, queue);
    });
  }
}

}  // namespace shoal::sparse

SHOAL_LAUNCH(sparse::RowProduct);
