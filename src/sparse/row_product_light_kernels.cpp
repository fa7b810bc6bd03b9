// A product by rows, in three launches: find the tiles, multiply, and add up the rows that were
// cut.
#include "sparse/rows.hpp"
#include "sparse/spread.hpp"

namespace shoal::sparse {
namespace {

/// A few lanes probe at once, since each round waits for memory. Even among starts that are out of
/// order, a later tile never gets an earlier row.
struct FindTiles {
  [[maybe_unused]] static constexpr int max_registers = 40;
  static constexpr int lanes = 4;

  RowProduct job;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte*) const {
    constexpr int parts = Team::kind == TeamKind::lane ? 2 : lanes + 1;
    const std::int64_t item = index / (job.tiles + 1);
    const std::int64_t tile = index - item * (job.tiles + 1);
    if (!job.when.holds(item)) return;
    const Indices<> starts(job.a.row, item, job.a.wide);
    const std::int64_t steps = tile * job.span;
    std::int64_t begin = 0;
    std::int64_t end = job.a.rows;
    SHOAL_UNROLL(1)
    while (begin < end) {
      const auto probe = [&](int k) { return begin + (end - begin) * (k + 1) / parts; };
      const std::int64_t row = probe(team.rank());
      const bool done = row + clamped<std::int64_t>(starts[row + 1], 0, job.a.entries) < steps;
      const int passed = team_sum(team, static_cast<int>(done));
      const std::int64_t from = passed == 0 ? begin : probe(passed - 1) + 1;
      end = probe(passed);
      begin = smaller(from, end);
    }
    if (team.rank() == 0) Indices<void>(job.first_rows, item, job.a.wide).set(tile, begin);
  }
};

template <class T, class Index>
struct Compressed {
  StridedView<const Index> starts;
  StridedView<const Index> columns;
  Values<T> values;
  Index cols;

  [[nodiscard]] SHOAL_DEVICE Index start(Index row) const {
    return starts.data[row * starts.row_stride];
  }

  [[nodiscard]] SHOAL_DEVICE Entry<Index, Sum<T>> entry(Index p) const {
    return {columns.data[p * columns.row_stride], values(p)};
  }
};

template <class T, class Index, int Width>
struct Multiply {
  static constexpr int bytes = sizeof(Sum<T>) * Width;
  static constexpr int wide_registers = bytes == 16 && sizeof(Index) == 8 ? 128 : 96;
  static constexpr int max_registers = bytes == 4 ? 80 : wide_registers;

  RowProduct job;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& warp, std::int64_t item, std::int64_t piece) const {
    if (!job.when.holds(item)) return;
    const Matrices& a = job.a;
    const std::int64_t tile = job.across.chunks == 1 ? piece : piece / job.across.chunks;
    const auto chunk = static_cast<int>(piece - tile * job.across.chunks);
    const Compressed<T, Index> source{matrix_of<const Index>(a.row, item),
                                      matrix_of<const Index>(a.col, item),
                                      {a.data, item, a.format},
                                      static_cast<Index>(a.cols)};
    const auto within = [](std::int64_t value, std::int64_t least, std::int64_t most) {
      return static_cast<Index>(clamped(value, least, most));
    };

    Range<Index> rows{};
    Range<Index> entries{};
    Index last = -1;  // the row that goes on in the next tile
    const bool cut = job.first_rows.data != nullptr;
    if (cut) {
      const Index* first_rows = matrix_of<const Index>(as_input(job.first_rows), item).data + tile;
      last = first_rows[1];
      rows = {first_rows[0], within(std::int64_t{last} + 1, 0, a.rows)};
      entries.begin = within(tile * job.span - rows.begin, 0, a.entries);
      entries.end = within((tile + 1) * job.span - last, entries.begin, a.entries);
    } else {
      rows = {within(tile * job.span, 0, a.rows), within((tile + 1) * job.span, 0, a.rows)};
      entries.begin = within(source.start(rows.begin), 0, a.entries);
      entries.end = within(source.start(rows.end), entries.begin, a.entries);
    }

    const int lane = chunk * job.across.lanes + (warp.rank() & (job.across.lanes - 1));
    const Columns<T, Width> x(a, job.dense, item, lane * Width);
    multiply_rows(warp, job.across.lanes, source, x, rows, entries, [&](Index row, auto sums) {
      if (cut && (row == rows.begin || row == last)) {
        const Values<Sum<T>, void> partial(job.partial, item, a.format);
        x.store(partial, 2 * tile + (row == last ? 1 : 0), sums);
      } else {
        x.store(Values<T, void>(job.dense.y, item, a.format), row, sums);
      }
    });
  }
};

/// A tile's first row, if it ends there, gets its part and those of the tiles before.
template <class T>
struct AddUp {
  static constexpr int max_registers = 64;

  RowProduct job;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte*) const {
    const std::int64_t place = index / job.dense.sides;
    const std::int64_t side = index - place * job.dense.sides;
    const std::int64_t item = job.a.batch == 1 ? 0 : place / job.tiles;
    const std::int64_t tile = place - item * job.tiles;
    if (!job.when.holds(item)) return;
    const Indices<void> first_rows(job.first_rows, item, job.a.wide);
    const std::int64_t row = first_rows[tile];
    if (first_rows[tile + 1] == row) return;
    const auto is_earlier = [&](std::int64_t other) { return first_rows[other + 1] < row; };
    const std::int64_t from =
        tile >= 2 && is_earlier(tile - 2) ? tile - 1 : first_not<std::int64_t>(0, tile, is_earlier);
    const Values<Sum<T>, void> partial(job.partial, item, job.a.format);
    Sum<T> sum = team.rank() == 0 ? partial(2 * tile, side) : Sum<T>{0};
    SHOAL_UNROLL(8)
    for (std::int64_t other = from + team.rank(); other < tile; other += team.size()) {
      sum = sum + partial(2 * other + 1, side);
    }
    sum = scalar_sum(team, sum);
    if (team.rank() == 0) Values<T, void>(job.dense.y, item, job.a.format).set(row, side, sum);
  }
};

template <Target Where>
TeamShape groups_of(int lanes) {
  return Where == Target::cpu ? TeamShape{} : TeamShape{TeamKind::group, lanes, 128 / lanes};
}

template <class T, class Index>
void multiply(const RowProduct& job, Queue queue) {
  constexpr int packed = 16 / sizeof(Sum<T>);
  const auto launch = [&](const auto& body) {
    const std::int64_t steps = (job.a.rows + job.a.entries) / job.tiles;
    for_each_piece(body, job.a.batch, job.tiles * job.across.chunks, job.warp_width, steps, queue);
  };
  if (job.across.width == 1) return launch(Multiply<T, Index, 1>{job});
  launch(Multiply<T, Index, packed>{job});
}

}  // namespace

template <Target Where>
void RowKernels<Where>::launch(const RowProduct& job, Queue queue) {
  const Matrices& a = job.a;
  const bool cut = job.first_rows.data != nullptr;
  if (cut) {
    for_each_group(FindTiles{job}, a.batch * (job.tiles + 1), groups_of<Where>(FindTiles::lanes),
                   queue);
  }
  with_values(a.dtype, [&]<class T>() {
    (a.wide ? multiply<T, std::int64_t> : multiply<T, std::int32_t>)(job, queue);
    if (!cut) return;
    for_each_group(AddUp<T>{job}, a.batch * job.tiles * job.dense.sides,
                   groups_of<Where>(job.dense.sides < 8 ? 8 : 1), queue);
  });
}

template struct RowKernels<this_target>;

}  // namespace shoal::sparse
