// A tile's width of reflectors, applied in one pass: from the products V^H c and a small triangular
// solve with V^H V, as in blocks/blocked_qr.hpp.
#pragma once

#include "linalg/direct/products.hpp"

namespace shoal::qr {

template <class View>
class Panel {
 public:
  using T = typename View::Scalar;
  using Tile = typename View::Tile;
  using Square = typename View::Square;
  static constexpr int width = View::width;

  /// Those that start in tile `head`, of `count` in all. Each team that calls this together gets
  /// the whole panel.
  template <concepts::Team Team>
  SHOAL_DEVICE Panel(const Team& team, const View& a, const T* tau, int head, int count, int rows)
      : band_(a, head * width, count),
        corner_(band_.get(head)),
        tau_(Tile::of([&](int u) { return band_.has(u) ? tau[head * width + u] : T{0}; })),
        overlaps_(Overlaps::zero()),
        head_(head),
        tiles_(View::tiles_in(rows)) {
    if constexpr (width > 1) {
      for_lanes(team, head + 1, tiles_, [&](int t) {
        const Square v = band_.get(t);
        for_pairs([&](int u, int k, T& overlap) {
          unrolled<width>([&](int w) { overlap = multiply_add(conj(v[u][w]), v[k][w], overlap); });
        });
      });
      overlaps_ = direct::tile_sum(team, overlaps_);
      for_pairs(
          [&](int u, int k, T& overlap) { overlap = overlap + corner_product(u, corner_[k]); });
    }
  }

  /// Multiplies lines [begin, end) of `c` by the product of the reflectors, or by its adjoint.
  template <concepts::Team Team>
  SHOAL_DEVICE void apply(const Team& team, const View& c, int begin, int end, bool adjoint) const {
    direct::for_lines(team, begin, end, tiles_ - head_, [&](const auto& share) {
      Tile* const own = c[share.line];
      Tile products = Tile::zero();
      if (share.leads()) {
        const Tile top = own[head_];
        products = Tile::of([&](int u) { return corner_product(u, top); });
      }
      products =
          share.sum(add_products<true, false>(share, band_, own, head_ + 1, tiles_, products));
      const Tile multiples = adjoint ? weights<true>(products) : weights<false>(products);
      if (share.leads()) own[head_] = plus_corner(own[head_], multiples);
      add_lines(share, band_, multiples, own, head_ + 1, tiles_);
    });
  }

  /// Puts the product's own columns, as far as there are `cols`, in the reflectors' place.
  template <concepts::Team Team>
  SHOAL_DEVICE void replace_by_product(const Team& team, const View& a, int cols) const {
    Square multiples;
    Square corner;
    unrolled<width>([&](int c) {
      const Tile unit = Tile::of([&](int w) { return w == c ? T{1} : T{0}; });
      multiples[c] =
          weights<false>(Tile::of([&](int u) { return u < c ? conj(corner_[u][c]) : unit[u]; }), c);
      corner[c] = plus_corner(unit, multiples[c]);
    });
    const direct::Band columns(a, head_ * width, cols);
    for_lanes(team, 0, tiles_, [&](int t) {
      Square q;
      unrolled<width>([&](int c) { q[c] = t == head_ ? corner[c] : Tile::zero(); });
      if (t > head_) {
        const Square v = band_.get(t);
        unrolled<width>([&](int c) {
          unrolled<width>([&](int u) {
            if (u <= c) q[c] = q[c].plus(multiples[c][u], v[u]);
          });
        });
      }
      columns.set(t, q);
    });
  }

 private:
  /// v_u^H v_k for each k below u.
  using Overlaps = direct::Tile<T, larger(width*(width - 1) / 2, 1)>;

  static constexpr SHOAL_DEVICE int pair(int u, int k) { return u * (u - 1) / 2 + k; }

  template <class Body>
  SHOAL_DEVICE void for_pairs(const Body& body) {
    unrolled<width>([&](int u) {
      unrolled<width>([&](int k) {
        if (k < u) body(u, k, overlaps_[pair(u, k)]);
      });
    });
  }

  /// Reflector u's part of the first tile, where its 1 and its zeros are not stored, times x.
  [[nodiscard]] SHOAL_DEVICE T corner_product(int u, const Tile& x) const {
    T sum = x[u];
    unrolled<width>([&](int w) {
      if (w > u) sum = multiply_add(conj(corner_[u][w]), x[w], sum);
    });
    return sum;
  }

  [[nodiscard]] SHOAL_DEVICE Tile plus_corner(const Tile x, const Tile& multiples) const {
    return Tile::of([&](int w) {
      T sum = x[w] + multiples[w];
      unrolled<width>([&](int u) {
        if (u < w) sum = multiply_add(multiples[u], corner_[u][w], sum);
      });
      return sum;
    });
  }

  /// Turns V^H c, which is zero after entry `last`, into the multiples of the reflectors to add.
  template <bool Adjoint>
  [[nodiscard]] SHOAL_DEVICE Tile weights(Tile x, int last = width - 1) const {
    unrolled<width>([&](int step) {
      const int u = Adjoint ? step : width - 1 - step;
      if (u > last) return;
      unrolled<width>([&](int k) {
        if (Adjoint && k < u) x[u] = multiply_add(overlaps_[pair(u, k)], x[k], x[u]);
        if (!Adjoint && k > u && k <= last)
          x[u] = multiply_add(conj(overlaps_[pair(k, u)]), x[k], x[u]);
      });
      x[u] = -((Adjoint ? conj(tau_[u]) : tau_[u]) * x[u]);
    });
    return x;
  }

  direct::Band<View> band_;
  Square corner_;
  Tile tau_;
  Overlaps overlaps_;
  int head_;
  int tiles_;
};

}  // namespace shoal::qr
