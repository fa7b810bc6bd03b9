// The team-level gemm: one tile of A B, on a thread block or on a CPU thread.
#pragma once

#include "team/packets.hpp"
#include "team/tile_shape.hpp"

namespace shoal {

/// An operand of the product, as lines that are summed along: the rows of A, or the columns of B.
template <class Entry>
struct Factor {
  Entry entry;  ///< of (line, k)
  int lines;
  bool along_k;  ///< whether k is the contiguous index

  // To older hipcc, a deduction guide is for the host only.
  SHOAL_DEVICE Factor(Entry entry, int lines, bool along_k)
      : entry(entry), lines(lines), along_k(along_k) {}
};

/// For a block of exactly `Lanes`, a power of two from 64 on. A lane has 4x4 sums in registers.
template <class T, int Lanes>
class TileProduct {
 public:
  static constexpr TileShape shape{Lanes, sizeof(T)};
  static constexpr int rows = TileShape::rows;
  static constexpr int cols = shape.cols();
  static constexpr int depth = shape.depth();

  /// Calls `store(i, j, sum, before(i, j))` for each entry of the tile, where the sum is over
  /// k < `inner`. All reads of A and B come first, so a store may overwrite them. The next call
  /// may follow at once; any other use of `on_chip` or of the results needs a sync.
  template <concepts::Team Team, class A, class B, class Before, class Store>
  static SHOAL_DEVICE void multiply(const Team& team, std::byte* on_chip, const Factor<A>& a,
                                    const Factor<B>& b, int inner, const Before& before,
                                    const Store& store) {
    if constexpr (Team::kind == TeamKind::lane) {
      multiply_alone(a, b, inner, before, store);
    } else {
      Stage<rows> left(team, reinterpret_cast<T*>(on_chip), a.along_k);
      Stage<cols> right(team, reinterpret_cast<T*>(on_chip) + depth * left.stride, b.along_k);
      // Two lanes that read one address share an access if their ranks differ in bit 0 or 1 alone.
      const int row = (team.rank() >> 1) & 15;
      const int col = (team.rank() & 1) + 2 * (team.rank() >> 5);
      T sums[4][4] = {};
      left.fetch(a, 0, inner);
      right.fetch(b, 0, inner);
      SHOAL_UNROLL(1)
      for (int done = 0; done < inner; done += depth) {
        team.sync();
        left.put();
        right.put();
        team.sync();
        left.fetch(a, done + depth, inner);
        right.fetch(b, done + depth, inner);
        SHOAL_UNROLL(4)
        for (int k = 0; k < depth; ++k) add_outer(left.get(k, row), right.get(k, col), sums);
      }
      unrolled<4>([&](int v) {
        const int j = col + v * (cols / 4);
        const auto inside = [&](int u) { return row + 16 * u < a.lines && j < b.lines; };
        T old[4];
        unrolled<4>([&](int u) { old[u] = inside(u) ? before(row + 16 * u, j) : T{0}; });
        unrolled<4>([&](int u) {
          if (inside(u)) store(row + 16 * u, j, sums[v][u], old[u]);
        });
      });
    }
  }

 private:
  struct Four {
    T at[4];
  };

  static SHOAL_DEVICE void add_outer(const Four& x, const Four& y, T (&sums)[4][4]) {
    unrolled<4>([&](int v) {
      unrolled<4>([&](int u) { sums[v][u] = multiply_add(x.at[u], y.at[v], sums[v][u]); });
    });
  }

  /// Stages `Lines` lines in shared memory, by way of registers. A lane's four lines are Lines / 4
  /// apart, so that results are stored coalesced, but are adjacent in shared memory, so that they
  /// load as packets.
  template <int Lines>
  class Stage {
   public:
    static constexpr int packet = packet_size<T>;
    static constexpr int stride = Lines + packet;

    template <concepts::Team Team>
    SHOAL_DEVICE Stage(const Team& team, T* on_chip, bool along_k)
        : on_chip_(on_chip),
          line_(along_k ? team.rank() / depth : team.rank() % Lines),
          k_(along_k ? team.rank() % depth : team.rank() / Lines),
          line_step_(along_k ? Lanes / depth : 0),
          k_step_(along_k ? 0 : Lanes / Lines) {}

    template <class Entry>
    SHOAL_DEVICE void fetch(const Factor<Entry>& factor, int first, int end) {
      unrolled<count>([&](int u) {
        const int line = line_ + u * line_step_;
        const int k = first + k_ + u * k_step_;
        held_[u] = line < factor.lines && k < end ? factor.entry(line, k) : T{0};
      });
    }

    SHOAL_DEVICE void put() const {
      unrolled<count>([&](int u) {
        const auto line = static_cast<unsigned>(line_ + u * line_step_);
        const unsigned turn = line / quarter;
        const unsigned place = (turn / packet * quarter + line % quarter) * packet + turn % packet;
        on_chip_[(k_ + u * k_step_) * stride + static_cast<int>(place)] = held_[u];
      });
    }

    [[nodiscard]] SHOAL_DEVICE Four get(int k, int lane) const {
      Four four;
      unrolled<4 / packet>([&](int p) {
        const Packet<T> some = packets(on_chip_)[k * (stride / packet) + p * quarter + lane];
        unrolled<packet>([&](int u) { four.at[p * packet + u] = some.at[u]; });
      });
      return four;
    }

   private:
    static constexpr int quarter = Lines / 4;
    static constexpr int count = Lines * depth / Lanes;

    T* on_chip_;
    int line_;
    int k_;
    int line_step_;
    int k_step_;
    T held_[count];
  };

  template <class A, class B, class Before, class Store>
  static SHOAL_DEVICE void multiply_alone(const Factor<A>& a, const Factor<B>& b, int inner,
                                          const Before& before, const Store& store) {
    const int height = (smaller(a.lines, +rows) + 3) / 4;
    const int width = (smaller(b.lines, +cols) + 3) / 4;
    T sums[cols / 4][rows / 4][4][4] = {};
    Four left[rows / 4][depth];
    Four right[cols / 4][depth];
    for (int done = 0; done < inner; done += depth) {
      const int count = smaller(inner - done, +depth);
      const auto pack = [&](const auto& factor, int fours, Four(*to)[depth]) {
        for (int line = 0; line < 4 * fours; ++line) {
          for (int k = 0; k < count; ++k) {
            to[line / 4][k].at[line % 4] =
                line < factor.lines ? factor.entry(line, done + k) : T{0};
          }
        }
      };
      pack(a, height, left);
      pack(b, width, right);
      for (int cell = 0; cell < height * width; ++cell) {
        T own[4][4];
        __builtin_memcpy(own, sums[cell / height][cell % height], sizeof(own));
        for (int k = 0; k < count; ++k)
          add_outer(left[cell % height][k], right[cell / height][k], own);
        __builtin_memcpy(sums[cell / height][cell % height], own, sizeof(own));
      }
    }
    for (int j = 0; j < smaller(b.lines, +cols); ++j) {
      for (int i = 0; i < smaller(a.lines, +rows); ++i) {
        store(i, j, sums[j / 4][i / 4][j % 4][i % 4], before(i, j));
      }
    }
  }
};

}  // namespace shoal
