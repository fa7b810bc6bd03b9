// Householder QR of a padded matrix in panels (geqrf), and products with its Q (ormqr).
//
// A panel's reflectors are applied in one pass, from the products V^H c and a small triangular
// solve with V^H V (Joffrain and others, 2006). That needs no inverse, so a tau of zero is no
// special case.
#pragma once

#include "linalg/blocks/householder.hpp"

namespace shoal {

constexpr int panel_width(bool is_complex) { return is_complex ? 4 : 8; }

/// The Q of a `rows` x `cols` matrix.
template <class T>
struct BlockedQ {
  static constexpr int width = panel_width(is_complex_v<T>);

  MatrixView<T, Memory::device> v;  ///< reflector k in column k, with zeros above its 1
  T* tau;
  T* overlaps;  ///< for each reflector, `width` products with those of its panel
  int rows;
  int cols;

  /// The last reflector stands in for those that a panel lacks.
  [[nodiscard]] SHOAL_DEVICE Packet<T> packet(int p, int k) const {
    return packets(v.column(smaller(k, cols - 1)))[p];
  }
};

/// A line of lanes takes two columns, so that each packet of a reflector is used twice.
template <class T>
struct ColumnPair {
  int index[2];
  T products[2][BlockedQ<T>::width];
};

/// Calls `body(line, pair)` with V^H c for the panel at `first`, for columns [begin, end) of `c`.
template <class Team, class T, class View, class Body>
SHOAL_DEVICE void with_panel_products(const Team& team, const BlockedQ<T>& q, int first,
                                      const View& c, int begin, int end, const Body& body) {
  constexpr int width = BlockedQ<T>::width;
  const int head = packet_of<T>(first);
  const int tail = packets_in<T>(q.rows);
  share_columns<View>(team, 0, (end - begin + 1) / 2, tail - head, [&](const auto& line) {
    const int left = begin + 2 * line.index;
    ColumnPair<T> pair{{left, smaller(left + 1, end - 1)}, {}};
    line.template steps<1>(
        head, tail,
        [&](int p) {
          return Pair<Packet<T>>{get_packet(c, q.rows, p, pair.index[0]),
                                 get_packet(c, q.rows, p, pair.index[1])};
        },
        [&](int p, const Pair<Packet<T>>& loaded) {
          unrolled<width>([&](int k) {
            const Packet<T> v = q.packet(p, first + k);
            pair.products[0][k] = add_dot(v, loaded.first, pair.products[0][k]);
            pair.products[1][k] = add_dot(v, loaded.second, pair.products[1][k]);
          });
        });
    unrolled<2 * width>([&](int u) {
      T& product = pair.products[u / width][u % width];
      product = scalar_sum(line.sharers, product);
    });
    body(line, pair);
  });
}

/// The product of the reflectors of the panel at `first`, or its adjoint, times columns
/// [begin, end) of `c`.
template <bool Adjoint, class Team, class T, class View>
SHOAL_DEVICE void apply_panel(const Team& team, const BlockedQ<T>& q, int first, const View& c,
                              int begin, int end) {
  constexpr int width = BlockedQ<T>::width;
  with_panel_products(team, q, first, c, begin, end, [&](const auto& line, ColumnPair<T>& pair) {
    // Each product becomes its reflector's weight, and tells those that come later what it adds.
    unrolled<width>([&](int step) {
      const int k = Adjoint ? step : width - 1 - step;
      const int source = smaller(first + k, q.cols - 1);
      T tau = source == first + k ? q.tau[source] : T{0};
      if (Adjoint) tau = conj(tau);
      unrolled<2>([&](int side) {
        T(&products)[width] = pair.products[side];
        products[k] = -(tau * products[k]);
        unrolled<width>([&](int later) {
          if (Adjoint ? later <= k : later >= k) return;
          products[later] =
              multiply_add(q.overlaps[source * width + later], products[k], products[later]);
        });
      });
    });
    line.template steps<1>(
        packet_of<T>(first), packets_in<T>(q.rows),
        [&](int p) {
          return Pair<Packet<T>>{get_packet(c, q.rows, p, pair.index[0]),
                                 get_packet(c, q.rows, p, pair.index[1])};
        },
        [&](int p, Pair<Packet<T>> loaded) {
          unrolled<width>([&](int k) {
            const Packet<T> v = q.packet(p, first + k);
            loaded.first = add_multiple(pair.products[0][k], v, loaded.first);
            loaded.second = add_multiple(pair.products[1][k], v, loaded.second);
          });
          set_packet(c, q.rows, p, pair.index[0], loaded.first);
          set_packet(c, q.rows, p, pair.index[1], loaded.second);
        });
  });
}

/// Factors the matrix in `q.v`, which has no fewer rows than columns. Calls `keep(i, j, value)` for
/// each entry of R on and above the diagonal. The caller syncs before.
template <class Team, class T, class Keep>
SHOAL_DEVICE void factor_qr(const Team& team, const BlockedQ<T>& q, const Keep& keep) {
  constexpr int width = BlockedQ<T>::width;
  SHOAL_UNROLL(1)
  for (int first = 0; first < q.cols; first += width) {
    const int end = smaller(first + width, q.cols);
    for_steps(team, first, end, [&](int k) {
      T* const column = q.v.column(k);
      for_lanes(team, 0, k, [&](int i) {
        keep(i, k, column[i]);
        column[i] = T{0};
      });
      Real<T> beta = 0;
      make_padded_reflector(team, column, k, q.rows, q.tau[k], beta);
      if (team.rank() == 0) keep(k, k, T{beta});
      team.sync();
      reflect_from_left(team, q.v, k + 1, end, Reflector<T>{column, k, q.rows, conj(q.tau[k])});
      team.sync();
    });
    with_panel_products(team, q, first, q.v, first, end,
                        [&](const auto& line, const ColumnPair<T>& pair) {
                          if (!line.leads()) return;
                          unrolled<2 * width>([&](int u) {
                            q.overlaps[pair.index[u / width] * width + u % width] =
                                pair.products[u / width][u % width];
                          });
                        });
    team.sync();
    apply_panel<true>(team, q, first, q.v, end, q.cols);
    team.sync();
  }
}

/// Q times columns [begin, end) of `c`. The caller syncs before.
template <class Team, class T, class View>
SHOAL_DEVICE void apply_q(const Team& team, const BlockedQ<T>& q, const View& c, int begin,
                          int end) {
  constexpr int width = BlockedQ<T>::width;
  SHOAL_UNROLL(1)
  for (int panel = (q.cols + width - 1) / width - 1; panel >= 0; --panel) {
    apply_panel<false>(team, q, panel * width, c, begin, end);
    team.sync();
  }
}

}  // namespace shoal
