// A block reflector of one tile's width (larfb). In place of the factor T, it solves with a
// triangle of V^H V, as linalg/householder/block_reflectors.hpp does.
#pragma once

#include "linalg/direct/products.hpp"

namespace shoal::qr {

template <class View>
class BlockReflector {
 public:
  using T = typename View::Scalar;
  using Tile = typename View::Tile;
  using Square = typename View::Square;
  static constexpr int width = View::width;

  /// The reflectors in the columns of tile `head`, of the `count` packed in `a`. All lanes of
  /// `team` call this together, and each gets the whole block reflector.
  template <concepts::Team Team>
  SHOAL_DEVICE BlockReflector(const Team& team, const View& a, const T* tau, int head, int count,
                              int rows)
      : band_(a, head * width, count),
        top_(band_.get(head)),
        tau_(Tile::of([&](int u) { return band_.has(u) ? tau[head * width + u] : T{0}; })),
        gram_(Gram::zero()),
        head_(head),
        tiles_(View::tiles_in(rows)) {
    if constexpr (width > 1) {
      for_lanes(team, head + 1, tiles_, [&](int t) {
        const Square v = band_.get(t);
        for_pairs([&](int u, int k, T& dot) {
          unrolled<width>([&](int w) { dot = multiply_add(conj(v[u][w]), v[k][w], dot); });
        });
      });
      gram_ = direct::tile_sum(team, gram_);
      for_pairs([&](int u, int k, T& dot) { dot = dot + top_product(u, top_[k]); });
    }
  }

  /// Multiplies columns [begin, end) of `c` from the left by the block reflector, or by its
  /// adjoint. The caller syncs before and after.
  template <concepts::Team Team>
  SHOAL_DEVICE void apply(const Team& team, const View& c, int begin, int end, bool adjoint) const {
    direct::for_lines(team, begin, end, tiles_ - head_, [&](const auto& group) {
      Tile* const own = c[group.line];
      Tile products = Tile::zero();
      if (group.leads()) {
        const Tile top = own[head_];
        products = Tile::of([&](int u) { return top_product(u, top); });
      }
      products =
          group.sum(add_dot_products<true, false>(group, band_, own, head_ + 1, tiles_, products));
      const Tile multiples = adjoint ? weights<true>(products) : weights<false>(products);
      if (group.leads()) own[head_] = plus_top(own[head_], multiples);
      rank_k_update(group, band_, multiples, own, head_ + 1, tiles_);
    });
  }

  /// Overwrites the reflectors with the same columns of their product (org2r), up to column `cols`.
  /// The caller syncs before and after.
  template <concepts::Team Team>
  SHOAL_DEVICE void replace_by_product(const Team& team, const View& a, int cols) const {
    Square multiples;
    Square top;
    unrolled<width>([&](int c) {
      const Tile unit = Tile::of([&](int w) { return w == c ? T{1} : T{0}; });
      multiples[c] =
          weights<false>(Tile::of([&](int u) { return u < c ? conj(top_[u][c]) : unit[u]; }), c);
      top[c] = plus_top(unit, multiples[c]);
    });
    const direct::Band columns(a, head_ * width, cols);
    for_lanes(team, 0, tiles_, [&](int t) {
      Square q;
      unrolled<width>([&](int c) { q[c] = t == head_ ? top[c] : Tile::zero(); });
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
  /// The strict lower triangle of V^H V, packed: v_u^H v_k for k < u.
  using Gram = direct::Tile<T, larger(width*(width - 1) / 2, 1)>;

  static constexpr SHOAL_DEVICE int pair(int u, int k) { return u * (u - 1) / 2 + k; }

  template <class Body>
  SHOAL_DEVICE void for_pairs(const Body& body) {
    unrolled<width>([&](int u) {
      unrolled<width>([&](int k) {
        if (k < u) body(u, k, gram_[pair(u, k)]);
      });
    });
  }

  /// v_u^H x within the diagonal tile, where the 1 and the zeros of v_u are implicit.
  [[nodiscard]] SHOAL_DEVICE T top_product(int u, const Tile& x) const {
    T sum = x[u];
    unrolled<width>([&](int w) {
      if (w > u) sum = multiply_add(conj(top_[u][w]), x[w], sum);
    });
    return sum;
  }

  [[nodiscard]] SHOAL_DEVICE Tile plus_top(const Tile x, const Tile& multiples) const {
    return Tile::of([&](int w) {
      T sum = x[w] + multiples[w];
      unrolled<width>([&](int u) {
        if (u < w) sum = multiply_add(multiples[u], top_[u][w], sum);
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
        if (Adjoint && k < u) x[u] = multiply_add(gram_[pair(u, k)], x[k], x[u]);
        if (!Adjoint && k > u && k <= last)
          x[u] = multiply_add(conj(gram_[pair(k, u)]), x[k], x[u]);
      });
      x[u] = -((Adjoint ? conj(tau_[u]) : tau_[u]) * x[u]);
    });
    return x;
  }

  direct::Band<View> band_;
  Square top_;
  Tile tau_;
  Gram gram_;
  int head_;
  int tiles_;
};

}  // namespace shoal::qr
