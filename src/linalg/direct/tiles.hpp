// A matrix as lines (rows or columns) that are read a tile at a time. Each line is padded with
// zeros to a whole number of tiles.
#pragma once

#include "team/packets.hpp"

namespace shoal::direct {

/// `Width` consecutive entries of a line, aligned for vector loads where their size allows.
template <class T, int Width>
struct alignas(Width * sizeof(T) % packet_bytes == 0 ? packet_bytes : sizeof(T)) Tile {
  T at[Width];

  SHOAL_DEVICE T& operator[](int u) { return at[u]; }
  SHOAL_DEVICE const T& operator[](int u) const { return at[u]; }

  /// The tile of `entry(0)`, `entry(1)`, ...
  template <class Entry>
  static SHOAL_DEVICE Tile of(const Entry& entry) {
    Tile tile;
    unrolled<Width>([&](int u) { tile[u] = entry(u); });
    return tile;
  }

  static SHOAL_DEVICE Tile zero() {
    return of([](int) { return T{0}; });
  }

  /// Applies `function` to each real and imaginary part.
  template <class Function>
  [[nodiscard]] SHOAL_DEVICE Tile map(const Function& function) const {
    return of([&](int u) {
      if constexpr (is_complex_v<T>) {
        return T{function(at[u].re), function(at[u].im)};
      } else {
        return function(at[u]);
      }
    });
  }

  friend SHOAL_DEVICE Tile operator+(const Tile& x, const Tile& y) {
    return of([&](int u) { return x[u] + y[u]; });
  }

  /// This plus weight * x.
  [[nodiscard]] SHOAL_DEVICE Tile plus(T weight, const Tile& x) const {
    return of([&](int u) { return multiply_add(weight, x[u], at[u]); });
  }
};

/// A tile of each of `Width` neighbouring lines.
template <class T, int Width>
struct Square {
  Tile<T, Width> lines[Width];

  SHOAL_DEVICE Tile<T, Width>& operator[](int u) { return lines[u]; }
  SHOAL_DEVICE const Tile<T, Width>& operator[](int u) const { return lines[u]; }
};

/// A view of a matrix: `a[line][t]` is a tile, and `a(line, position)` an entry.
template <class T, int Width, Memory Where>
struct Lines {
  using Scalar = T;
  using Tile = direct::Tile<T, Width>;
  using Square = direct::Square<T, Width>;
  static constexpr int width = Width;
  static constexpr Memory memory = Where;

  T* near;
  int stride;
  T* far = near;  ///< where the first `far_lines` lines of a spilled matrix are
  int far_lines = 0;

  [[nodiscard]] SHOAL_DEVICE Tile* operator[](int line) const {
    if (Where == Memory::device && line < far_lines) {
      return reinterpret_cast<Tile*>(far + std::int64_t{line} * stride);
    }
    const int offset = (Where == Memory::device ? line - far_lines : line) * stride;
    return reinterpret_cast<Tile*>(near + offset);
  }

  SHOAL_DEVICE T& operator()(int line, int position) const {
    return reinterpret_cast<T*>((*this)[line])[position];
  }

  static SHOAL_DEVICE int tile_of(int position) {
    return static_cast<int>(static_cast<unsigned>(position) / Width);
  }
  static SHOAL_DEVICE int tiles_in(int length) { return tile_of(length + Width - 1); }
};

/// `View::width` consecutive lines from `first` on. Those from `end` on read as line `end - 1`, and
/// `set` skips them.
template <class View>
class Band {
 public:
  using Tile = typename View::Tile;
  using Square = typename View::Square;
  static constexpr int width = View::width;

  SHOAL_DEVICE Band(const View& a, int first, int end) : count_(end - first) {
    unrolled<width>([&](int u) { lines_[u] = a[u == 0 ? first : smaller(first + u, end - 1)]; });
  }

  [[nodiscard]] SHOAL_DEVICE bool has(int u) const { return u == 0 || u < count_; }
  SHOAL_DEVICE Tile* operator[](int u) const { return lines_[u]; }

  [[nodiscard]] SHOAL_DEVICE Square get(int tile) const {
    Square square;
    unrolled<width>([&](int u) { square[u] = lines_[u][tile]; });
    return square;
  }

  SHOAL_DEVICE void set(int tile, const Square& square) const {
    unrolled<width>([&](int u) {
      if (has(u)) lines_[u][tile] = square[u];
    });
  }

 private:
  Tile* lines_[width];
  int count_;
};

/// Calls `body(u)` for each u below N, as an integral_constant that can be a template argument.
template <int N, class Body>
SHOAL_DEVICE void for_constants(const Body& body) {
  if constexpr (N > 0) {
    for_constants<N - 1>(body);
    body(std::integral_constant<int, N - 1>{});
  }
}

/// Every lane gets the sum of the team's tiles.
template <concepts::Team Team, class V>
SHOAL_DEVICE V tile_sum(const Team& team, const V& value) {
  return team.reduce(value, [](const V& x, const V& y) { return x + y; });
}

}  // namespace shoal::direct
