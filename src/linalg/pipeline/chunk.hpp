// A block's chunk, and the mail between the chunks of a panel: see linalg/pipeline/jobs.hpp.
#pragma once

#include "linalg/pipeline/jobs.hpp"
#include "platform/gpu/letters.hpp"
#include "team/loops.hpp"

namespace shoal::pipeline {

/// A lane's part of a column, or a row of a chunk.
template <class T, int Count>
struct alignas(16) Line {
  T at[Count];
};

/// A lane has `Rows` neighbouring rows. Zeros pad the matrix.
template <class T, int Rows>
struct Chunk {
  static constexpr int width = chunk_width(Rows, sizeof(T));
  using Row = Line<T, width>;
  using Column = Line<T, Rows>;

  Row rows[Rows];

  /// `entry(r, v)` is that of the lane's row r in the chunk's column v.
  template <class Entry>
  SHOAL_DEVICE void fill(const Entry& entry) {
    unrolled<Rows * width>(
        [&](int k) { rows[k / width].at[k % width] = entry(k / width, k % width); });
  }

  SHOAL_DEVICE void load(const blocked::Matrices& a, std::int64_t item, int top, int left) {
    const auto from = a.view<T>(item);
    fill([&](int r, int v) {
      return top + r < a.rows && left + v < a.cols ? from(top + r, left + v) : T{0};
    });
  }

  /// Row r goes to row `place(r)`, if that is one of the matrix's.
  template <class Place>
  SHOAL_DEVICE void store(const blocked::Matrices& a, std::int64_t item, int left,
                          const Place& place) const {
    const auto to = a.view<T>(item);
    unrolled<Rows * width>([&](int k) {
      const int i = place(k / width);
      if (i >= 0 && i < a.rows && left + k % width < a.cols)
        to(i, left + k % width) = rows[k / width].at[k % width];
    });
  }

  /// Adds `column` times `row` to the rows that are `live(r)`. Once the first column is `Finished`,
  /// the others move up, so that the loop over a chunk's steps need not be unrolled.
  template <bool Finished, class Live>
  SHOAL_DEVICE void add_product(const Column& column, const Row& row, const Live& live) {
    constexpr int shift = Finished ? 1 : 0;
    unrolled<Rows>([&](int r) {
      const bool changes = live(r);
      T(&own)[width] = rows[r].at;
      unrolled<width - shift>([&](int v) {
        own[v] = changes ? multiply_add(column.at[r], row.at[v + shift], own[v + shift])
                         : own[v + shift];
      });
    });
  }
};

/// What a lane sees of a panel's mail. `Step` is a pivot or a tau.
template <class T, int Rows, class Step>
class Mail {
 public:
  using Column = Line<T, Rows>;

  struct Posting {
    gpu::Letter<Line<Step, 1>> step;
    gpu::Letter<Column> column;
  };

  template <concepts::Team Team>
  SHOAL_DEVICE Mail(const Team& team, const Panel& job, std::int64_t item)
      : steps_(reinterpret_cast<Counter*>(job.mail.view<Complex<double>>(item).data + 1)),
        columns_(step_of(job.a.cols + team.rank())),
        stride_(2 * ((job.a.rows + Rows - 1) / Rows)),
        has_rows_(team.rank() * Rows < job.a.rows) {}

  SHOAL_DEVICE void post_step(int k, Step step) const {
    gpu::Letter<Line<Step, 16 / sizeof(Step)>>::post(step_of(k), 0, {{step}});
  }

  template <class V>
  SHOAL_DEVICE void post(int k, const Line<V, Rows>& column) const {
    if (has_rows_) gpu::Letter<Line<V, Rows>>::post(place_of(k), stride_, column);
  }

  /// Waits for the part of column k of a lane that has any rows.
  template <class V>
  [[nodiscard]] SHOAL_DEVICE Line<V, Rows> await(int k) const {
    gpu::Letter<Line<V, Rows>> letter;
    for (letter.fetch(place_of(k), stride_); !letter.has_arrived();
         letter.fetch(place_of(k), stride_)) {
      rest();
      gpu::give_way();
    }
    return letter.value();
  }

  /// Calls `use(k, step, column)` for each k below `count`, a multiple of `Group`. It waits for a
  /// group at a time, while the next is on its way.
  template <int Group, class Use>
  SHOAL_DEVICE void follow(int count, const Use& use) const {
    Posting next[Group];
    const auto fetch = [&](int first) {
      unrolled<Group>([&](int u) {
        next[u].step.fetch(step_of(first + u), 0);
        if (has_rows_) next[u].column.fetch(place_of(first + u), stride_);
      });
    };
    const auto have_arrived = [&] {
      bool all = true;
      unrolled<Group>(
          [&](int u) { all = all && next[u].step.has_arrived() && next[u].column.has_arrived(); });
      return all;
    };
    if (count > 0) fetch(0);
    SHOAL_UNROLL(1)
    for (int k = 0; k < count; k += Group) {
      while (!have_arrived()) {
        // Only the next chunks are in a hurry.
        if (count - k > 32) rest();
        gpu::give_way();
        fetch(k);
      }
      gpu::WarpTeam().sync();
      Step steps[Group];
      Column columns[Group];
      unrolled<Group>([&](int u) {
        steps[u] = next[u].step.value().at[0];
        columns[u] = next[u].column.value();
      });
      if (k + Group < count) fetch(k + Group);
      unrolled<Group>([&](int u) { use(k + u, steps[u], columns[u]); });
    }
  }

 private:
  [[nodiscard]] SHOAL_DEVICE Counter* step_of(int k) const { return steps_ + std::int64_t{2} * k; }

  [[nodiscard]] SHOAL_DEVICE Counter* place_of(int k) const {
    const int offset = k * static_cast<int>(sizeof(Column) / 16) * stride_;
    return columns_ + offset;
  }

  Counter* steps_;
  Counter* columns_;
  int stride_;
  bool has_rows_;
};

}  // namespace shoal::pipeline
