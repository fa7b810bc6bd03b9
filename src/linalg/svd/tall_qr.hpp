// Householder QR of a padded matrix in panels (geqrf), and products with its Q (ormqr).
//
// A panel's reflectors are applied in one pass, from the products V^H c and a small triangular
// solve with V^H V (Joffrain and others, 2006). That needs no inverse, so a tau of zero is no
// special case.
#pragma once

#include "team/householder.hpp"

namespace shoal::svd {

constexpr int panel_width(bool is_complex) { return is_complex ? 4 : 8; }

/// Consecutive reflectors of a QR factorization.
template <class T>
struct ReflectorPanel {
  static constexpr int width = panel_width(is_complex_v<T>);

  MatrixView<T, Memory::device> v;  ///< one in each column, with zeros above its 1
  T* tau;
  T* overlaps;  ///< entry k * width + i is v_i^H v_k
  int first;    ///< the row that the first starts in
  int count;
  int rows;

  /// Reflector k. A short panel repeats its last, so that unrolled loops need no bounds check.
  [[nodiscard]] SHOAL_DEVICE const T* column(int k) const {
    return v.column(smaller(k, count - 1));
  }
};

/// The Q of a `rows` x `cols` matrix.
template <class T>
struct BlockedQ {
  static constexpr int width = ReflectorPanel<T>::width;

  MatrixView<T, Memory::device> v;
  T* tau;
  T* overlaps;
  int rows;
  int cols;

  [[nodiscard]] SHOAL_DEVICE ReflectorPanel<T> panel(int first) const {
    return {{v.column(first), v.col_stride}, tau + first, overlaps + first * width, first,
            smaller(+width, cols - first),   rows};
  }
};

/// Turns V^H c, for two columns in turn, into the multiples of the reflectors to add to them.
template <bool Adjoint, class T>
SHOAL_DEVICE void find_weights(const ReflectorPanel<T>& panel,
                               T (&products)[2 * ReflectorPanel<T>::width]) {
  constexpr int width = ReflectorPanel<T>::width;
  unrolled<width>([&](int step) {
    const int k = Adjoint ? step : width - 1 - step;
    const int source = smaller(k, panel.count - 1);
    T tau = source == k ? panel.tau[source] : T{0};
    if (Adjoint) tau = conj(tau);
    products[k] = -(tau * products[k]);
    products[width + k] = -(tau * products[width + k]);
    unrolled<width>([&](int i) {
      if (Adjoint ? i <= k : i >= k) return;
      const T overlap = source == k ? panel.overlaps[k * width + i] : T{0};
      products[i] = multiply_add(overlap, products[k], products[i]);
      products[width + i] = multiply_add(overlap, products[width + k], products[width + i]);
    });
  });
}

/// Multiplies columns [begin, end) of `c` by the panel's block reflector, or its adjoint. Lanes
/// take two columns at a time, so that each packet of a reflector is used twice. Does not sync.
template <bool Adjoint, concepts::Team Team, class T, class View>
SHOAL_DEVICE void apply_panel(const Team& team, const ReflectorPanel<T>& panel, const View& c,
                              int begin, int end) {
  constexpr int width = ReflectorPanel<T>::width;
  const int head = packet_of<T>(panel.first);
  const int tail = packets_in<T>(panel.rows);
  share_columns<View>(team, 0, (end - begin + 1) / 2, tail - head, [&](const auto& line) {
    const int left = begin + 2 * line.index;
    const int right = smaller(left + 1, end - 1);
    const auto load = [&](int p) {
      return Pair<Packet<T>>{get_packet(c, panel.rows, p, left),
                             get_packet(c, panel.rows, p, right)};
    };
    T products[2 * width] = {};
    line.template steps<1>(head, tail, load, [&](int p, const Pair<Packet<T>>& loaded) {
      unrolled<width>([&](int k) {
        const Packet<T> v = packets(panel.column(k))[p];
        products[k] = add_dot(v, loaded.first, products[k]);
        products[width + k] = add_dot(v, loaded.second, products[width + k]);
      });
    });
    sum_each(line.sharers, products);
    find_weights<Adjoint>(panel, products);
    line.template steps<1>(head, tail, load, [&](int p, Pair<Packet<T>> loaded) {
      unrolled<width>([&](int k) {
        const Packet<T> v = packets(panel.column(k))[p];
        loaded = {add_multiple(products[k], v, loaded.first),
                  add_multiple(products[width + k], v, loaded.second)};
      });
      set_packet(c, panel.rows, p, left, loaded.first);
      set_packet(c, panel.rows, p, right, loaded.second);
    });
  });
}

/// Unblocked QR of the panel's columns, which also fills its `tau` and `overlaps`. Passes R's
/// entries to `keep(i, j, value)`. The caller syncs before; it syncs at the end.
template <concepts::Team Team, class T, class Keep>
SHOAL_DEVICE void factor_panel(const Team& team, const ReflectorPanel<T>& panel, const Keep& keep) {
  constexpr int width = ReflectorPanel<T>::width;
  for_steps(team, 0, panel.count, [&](int k) {
    const int j = panel.first + k;
    T* const column = panel.v.column(k);
    for_lanes(team, 0, j, [&](int i) {
      keep(i, j, column[i]);
      column[i] = T{0};
    });
    team.sync();
    Real<T> beta = 0;
    make_padded_reflector(team, column, j, panel.rows, panel.tau[k], beta);
    if (team.rank() == 0) keep(j, j, T{beta});
    team.sync();
    reflect_from_left(team, panel.v, k + 1, panel.count,
                      Reflector<T>{column, j, panel.rows, conj(panel.tau[k])});
    team.sync();
  });
  const int head = packet_of<T>(panel.first);
  const int tail = packets_in<T>(panel.rows);
  share_lines<Memory::device>(team, 0, width * (width - 1) / 2, tail - head, [&](const auto& line) {
    int later = 1;
    int earlier = line.index;
    for (; earlier >= later; ++later) earlier -= later;
    const T overlap = dot_along<2>(line, panel.column(earlier), panel.column(later), head, tail);
    if (!line.leads()) return;
    if (later < panel.count) panel.overlaps[later * width + earlier] = overlap;
    if (earlier < panel.count) panel.overlaps[earlier * width + later] = conj(overlap);
  });
  team.sync();
}

/// Factors `count` columns, from `begin` on, of a matrix with rows >= cols whose earlier columns
/// are in `q`. They are in `c`, which becomes their part of `q.v`. Calls `keep(i, j, value)` for R
/// on and above the diagonal. The caller syncs before; it syncs at the end.
template <concepts::Team Team, class T, class Keep>
SHOAL_DEVICE void factor_columns(const Team& team, const BlockedQ<T>& q,
                                 const MatrixView<T, Memory::device>& c, int begin, int count,
                                 const Keep& keep) {
  constexpr int width = BlockedQ<T>::width;
  SHOAL_UNROLL(1)
  for (int first = 0; first < begin + count; first += width) {
    ReflectorPanel<T> panel = q.panel(first);
    const int done = first < begin ? 0 : first - begin + panel.count;
    if (first >= begin) {
      panel.v.data = c.column(first - begin);
      factor_panel(team, panel, keep);
    }
    apply_panel<true>(team, panel, c, done, count);
    team.sync();
  }
}

/// Overwrites the first `count` columns of `c` with Q times them. The caller syncs before; it syncs
/// after each panel.
template <concepts::Team Team, class T, class View>
SHOAL_DEVICE void apply_q(const Team& team, const BlockedQ<T>& q, const View& c, int count) {
  constexpr int width = BlockedQ<T>::width;
  SHOAL_UNROLL(1)
  for (int panel = (q.cols + width - 1) / width - 1; panel >= 0; --panel) {
    apply_panel<false>(team, q.panel(panel * width), c, 0, count);
    team.sync();
  }
}

}  // namespace shoal::svd
