// The matrix of linalg/reduction/tiled_job.hpp, and the pass that updates it and multiplies by it.
#pragma once

#include "linalg/reduction/access.hpp"
#include "linalg/reduction/tiled_job.hpp"
#include "platform/warp.hpp"
#include "team/packets.hpp"
#include "team/totals.hpp"

namespace shoal::reduction {

/// A pending update by -`rows` `cols`^H.
template <class T>
struct Term {
  const T* rows;
  const T* cols;
};

/// So many lanes of a warp that are `Stride` apart, for `totals`.
template <int Stride, int Lanes>
struct GridLine {
  static constexpr TeamKind kind = TeamKind::group;

  static SHOAL_DEVICE int rank() { return Warp().rank() / Stride % Lanes; }
  static SHOAL_DEVICE int size() { return Lanes; }
  static SHOAL_DEVICE void sync() { Warp().sync(); }

  template <class V>
  static SHOAL_DEVICE V exchange(V value, int distance) {
    return Warp().exchange(value, distance * Stride);
  }

  template <class V, class Combine>
  static SHOAL_DEVICE V reduce(V value, Combine combine) {
    for (int distance = 1; distance < Lanes; distance *= 2)
      value = combine(value, exchange(value, distance));
    return value;
  }
};

/// A block numbers its tiles from the last corner, so those that are still live come first, and
/// those on chip live longest. A warp takes a tile as a grid of 8 lanes down and 4 across.
template <class T, Form Result, concepts::Team Team>
class Tiles {
 public:
  static constexpr int side = tile_side(sizeof(T));

  SHOAL_DEVICE Tiles(const Team& team, const TiledJob& job, std::int64_t item, int part, T* on_chip)
      : team_(team),
        job_(job),
        part_(part),
        shift_(highest_bit(job.parts)),
        spilled_(columns_of<T>(job.spilled, item).column(part)),
        shares_(on_chip),
        near_(shares_ + job.all_shares() * job.down * side),
        corners_(reinterpret_cast<Corner*>(near_ + job.on_chip * side * side)),
        numbers_(reinterpret_cast<std::int16_t*>(corners_ + std::ptrdiff_t{job.down} * job.across)),
        live_(numbers_ + std::ptrdiff_t{job.down} * job.across) {}

  /// Takes `entry(i, j)` by padded indices, and syncs.
  template <class Entry>
  SHOAL_DEVICE void load(const Entry& entry) const {
    if (team_.rank() < 32) number_tiles();
    team_.sync();
    const int count = live_[0];
    pipelined<Team, 4>(
        team_.rank(), count * side * side, team_.size(),
        [&](unsigned k) {
          const Corner corner = corners_[k / (side * side)];
          return entry(corner.row * side + k % side, corner.col * side + k / side % side);
        },
        [&](unsigned k, T value) {
          tile(k / (side * side))[offset_of(k % side, k / side % side)] = value;
        });
    team_.sync();
  }

  /// Zero if another block has the entry.
  SHOAL_DEVICE T operator()(unsigned i, unsigned j) const {
    if (!is_own(i / side, j / side)) return T{0};
    return tile(numbers_[j / side * job_.down + i / side])[offset_of(i % side, j % side)];
  }

  /// Applies the `terms` to the tiles from row and column `first` on, and multiplies by x: as A^H x
  /// for `Dots`, and as A x for `Sums`. A Hermitian matrix takes both, for one product. The update
  /// is kept only with sums. The caller syncs before and after.
  template <bool Dots, bool Sums, int Count>
  SHOAL_DEVICE void pass(unsigned first, const Term<T> (&terms)[Count], const T* x) const {
    const int live = live_[first / side];
    // Those in the workspace go first, so that their loads overlap the others' work.
    SHOAL_UNROLL(1)
    for (int number = live - 1 - (team_.rank() >> 5); number >= 0; number -= team_.size() >> 5)
      pass_over<Dots, Sums>(number, terms, x);
  }

  /// The block's share of entry i of the last pass's product, with the same `first`.
  template <bool Sums>
  [[nodiscard]] SHOAL_DEVICE T product(unsigned first, unsigned i) const {
    const unsigned own = first / side + ((part_ - first / side - i / side) & (job_.parts - 1));
    T sum{0};
    pipelined<Team, 4>(
        static_cast<int>(own), Sums ? job_.across : job_.down, job_.parts,
        [&](int from) { return share<Sums>(from, i); }, [&](int, T term) { sum = sum + term; });
    return sum;
  }

 private:
  static constexpr int rows = side / 8;  // of a lane
  static constexpr int cols = side / 4;
  static constexpr int size = packet_size<T>;
  static constexpr int each = rows / size;
  /// The columns whose entries are loaded before they are needed, and whose weights are loaded
  /// together.
  static constexpr int ahead = sizeof(T) == 4 ? cols : cols / 2;
  static constexpr int group = sizeof(T) == 4 ? 8 : 64 / (rows * sizeof(T));

  struct Corner {
    std::uint8_t row;
    std::uint8_t col;
  };

  template <int Count>
  struct alignas(16) Some {
    T at[Count];
  };

  template <int Count>
  static SHOAL_DEVICE Some<Count> some(const T* from) {
    return *reinterpret_cast<const Some<Count>*>(from);
  }

  [[nodiscard]] SHOAL_DEVICE bool is_own(unsigned row, unsigned col) const {
    return ((row + col - part_) & (job_.parts - 1)) == 0;
  }

  /// On the first warp. Each tile on the diagonal brings the live ones of its column, and then of
  /// its row.
  SHOAL_DEVICE void number_tiles() const {
    const auto warp = team_.warp();
    int count = 0;
    for_steps(warp, 0, job_.across, [&](int done) {
      const int diagonal = job_.across - 1 - done;
      const int top = Result == Form::hessenberg ? 0 : diagonal;
      const int below = job_.down - top;
      const int all = job_.tiles_in(done + 1) - job_.tiles_in(done);
      SHOAL_UNROLL(1)
      for (int k = warp.rank(); k - warp.rank() < all; k += warp.size()) {
        const int row = top + (k < below ? k : 0);
        const int col = diagonal + (k < below ? 0 : 1 + k - below);
        const bool takes = k < all && is_own(row, col);
        const auto votes = warp.votes(takes);
        if (takes) {
          const int number = count + votes_before(votes, warp.rank());
          corners_[number] = {static_cast<std::uint8_t>(row), static_cast<std::uint8_t>(col)};
          numbers_[col * job_.down + row] = static_cast<std::int16_t>(number);
        }
        count += count_votes(votes);
      }
      if (warp.rank() == 0) live_[diagonal] = static_cast<std::int16_t>(count);
    });
  }

  /// What a row or column of tiles adds to entry i of a product.
  template <bool Sums>
  [[nodiscard]] SHOAL_DEVICE T& share(int from, int i) const {
    const int before = Result == Form::hessenberg && Sums ? job_.shares() : 0;
    return shares_[(before + (from >> shift_)) * job_.down * side + i];
  }

  [[nodiscard]] SHOAL_DEVICE T* tile(int number) const {
    return number < job_.on_chip ? near_ + number * side * side
                                 : spilled_ + (number - job_.on_chip) * side * side;
  }

  /// The lanes' first packets come first, then their second, and so on.
  static SHOAL_DEVICE int offset_of(unsigned i, unsigned j) {
    const unsigned lane = j / cols * 8 + i / rows;
    return static_cast<int>(((j % cols * each + i % rows / size) * 32 + lane) * size + i % size);
  }

  template <bool Dots, bool Sums, int Count>
  SHOAL_DEVICE void pass_over(int number, const Term<T> (&terms)[Count], const T* x) const {
    const auto warp = team_.warp();
    const Corner corner = corners_[number];
    const int top = corner.row * side + (warp.rank() & 7) * rows;
    const int left = corner.col * side + (warp.rank() >> 3) * cols;
    auto* const own = reinterpret_cast<Packet<T>(*)[32]>(tile(number));
    const int lane = warp.rank();
    Some<rows> along[Count];
    unrolled<Count>([&](int t) { along[t] = some<rows>(terms[t].rows + top); });
    const Some<rows> x_rows = Dots ? some<rows>(x + top) : Some<rows>{};
    T dots[cols] = {};
    T sums[rows] = {};
    Packet<T> entries[cols * each];
    unrolled<cols * each>([&](int k) {
      if (k < ahead * each) entries[k] = own[k][lane];
    });
    unrolled<cols / group>([&](int turn) {
      Some<group> facing[Count];
      unrolled<Count>([&](int t) { facing[t] = some<group>(terms[t].cols + left + turn * group); });
      const Some<group> x_cols = Sums ? some<group>(x + left + turn * group) : Some<group>{};
      unrolled<group>([&](int u) {
        const int c = turn * group + u;
        unrolled<rows>([&](int r) {
          T& entry = entries[c * each + r / size].at[r % size];
          unrolled<Count>(
              [&](int t) { entry = multiply_add(-conj(facing[t].at[u]), along[t].at[r], entry); });
          if (Dots) dots[c] = multiply_add(conj(entry), x_rows.at[r], dots[c]);
          if (Sums) sums[r] = multiply_add(entry, x_cols.at[u], sums[r]);
        });
        unrolled<each>([&](int p) {
          if (Sums) own[c * each + p][lane] = entries[c * each + p];
          if (c + ahead < cols) entries[(c + ahead) * each + p] = own[(c + ahead) * each + p][lane];
        });
      });
    });
    if constexpr (Dots) {
      const T dot = totals(GridLine<1, 8>{}, dots);
      if ((warp.rank() & 7) < cols) share<false>(corner.row, left + (warp.rank() & 7)) = dot;
    }
    if constexpr (Sums) {
      const T sum = totals(GridLine<8, 4>{}, sums);
      if (warp.rank() >> 3 < rows && !(Result == Form::tridiagonal && corner.row == corner.col))
        share<true>(corner.col, top + (warp.rank() >> 3)) = sum;
    }
  }

  const Team& team_;
  const TiledJob& job_;
  int part_;
  int shift_;
  T* spilled_;
  T* shares_;  // of a product, from each row or column of tiles
  T* near_;
  Corner* corners_;        // by number
  std::int16_t* numbers_;  // by corner
  std::int16_t* live_;     // from each tile of the diagonal on
};

}  // namespace shoal::reduction
