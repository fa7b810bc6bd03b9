// The reflector I - tau v v^H of a pass (larfg), and its products with the panel's factors.
#pragma once

#include "linalg/reduction/access.hpp"
#include "linalg/reduction/place.hpp"
#include "team/packets.hpp"
#include "team/reflector.hpp"

namespace shoal::reduction {

/// The vector that a reflector is made from. Only [head, end) of it is defined.
template <class T>
struct Source {
  const T* x;
  int head;
  int end;

  static SHOAL_DEVICE Source of(const PanelJob& job, const Step& step, std::int64_t item) {
    return {job.x.view<T>(item).data, step.head, job.half(step.side).a.rows};
  }

  [[nodiscard]] SHOAL_DEVICE bool has(int i) const { return i >= head && i < end; }
  [[nodiscard]] SHOAL_DEVICE T load(int i) const { return has(i) ? x[i] : T{0}; }

  /// The packet from entry i on of a vector that is indexed as x is. Zeros, if x has none of it.
  [[nodiscard]] SHOAL_DEVICE Packet<T> packet(const T* vector, int i) const {
    Packet<T> loaded = filled_packet(T{0});
    if (i + packet_size<T> > head && i < end) loaded = *packets(vector + i);
    return loaded;
  }
};

/// Every block computes it for itself, to the same bits.
template <class T>
struct PassReflector : Source<T> {
  FoundReflector<T> found;

  template <concepts::Team Team>
  static SHOAL_DEVICE PassReflector of(const Team& team, const PanelJob& job, const Source<T>& from,
                                       std::int64_t item) {
    using R = Real<T>;
    const T alpha = from.x[from.head];
    const auto warp = nearby(team);
    const R square =
        team_sum(warp, sum_of_parts<R, Team, 5>(job.squares, item, 0, warp.rank(), warp.size()));
    const auto entry = [&](int i) { return from.x[i]; };
    const auto tail_square = [&](R scale) {
      return scale == 1 ? square : sum_of_squares(team, from.head + 1, from.end, entry, scale);
    };
    return {from, find_reflector(alpha, tail_square,
                                 [&] { return peak_of(team, from.head + 1, from.end, entry); })};
  }

  /// Entry i of v, from what was loaded for it.
  [[nodiscard]] SHOAL_DEVICE T entry(int i, T loaded) const {
    return i == this->head ? T{1} : found.entry(this->has(i) ? loaded : T{0});
  }
};

/// Stores the rows [begin, end) of v: in the matrix, with beta for its head, and in the factors.
template <class T, concepts::Team Warp>
SHOAL_DEVICE void store_reflector(const Warp& warp, const PanelJob& job, const Step& step,
                                  const PassReflector<T>& v, std::int64_t item, int begin,
                                  int end) {
  const Half& own = job.half(step.side);
  const LineView<T> line(own.a, item, step.line);
  T* const whole = columns_of<T>(own.factor, item).column(step.pairs);
  T* const twin = columns_of<T>(job.half(Side::right).factor, item).column(step.pairs + 1);
  begin = larger(begin, job.form == Form::hessenberg ? job.first_row : v.head);
  in_rounds<Warp>(v.x, 1, begin + warp.rank(), end, warp.size(), [&](int i, T loaded) {
    const T entry = v.entry(i, loaded);
    whole[i] = entry;
    if (job.is_on_both_sides()) twin[i] = entry;
    if (i >= v.head) line.set(i, i == v.head ? T{v.found.beta} : entry);
    if (i == v.head) own.tau.view<T>(item)(step.line, 0) = v.found.tau;
  });
}

/// column^H v over the rows [begin, end), for every lane. Both bounds start a packet or end v.
template <class T, concepts::Team Warp>
SHOAL_DEVICE T dot_with_reflector(const Warp& warp, const T* column, const PassReflector<T>& v,
                                  int begin, int end) {
  constexpr int depth = Warp::kind == TeamKind::lane ? 1 : 4;
  const Source<T> rows{v.x, v.head, end};
  T sum{0};
  SHOAL_UNROLL(1)
  for (int i = begin + warp.rank() * packet_size<T>; i < end;) {
    load_then_use<depth>(
        i, warp.size() * packet_size<T>,
        [&](int at) { return Pair<Packet<T>>{rows.packet(column, at), rows.packet(v.x, at)}; },
        [&](int at, const Pair<Packet<T>>& loaded) {
          unrolled<packet_size<T>>([&](int u) {
            const T term =
                multiply_add(conj(loaded.first.at[u]), v.entry(at + u, loaded.second.at[u]), sum);
            if (rows.has(at + u)) sum = term;
          });
        });
  }
  return scalar_sum(warp, sum);
}

/// Stores the reflector and multiplies the factors by it. Each piece of each column is a task for
/// a warp, and the last warps of all blocks take the first tasks.
template <class T, concepts::Team Team>
SHOAL_DEVICE void multiply_factors(const Team& team, const PanelJob& job, const Step& step,
                                   const PassReflector<T>& v, const Place& place) {
  const auto warp = nearby(team);
  const int warps = team.size() / warp.size();
  const Half& own = job.half(step.side);
  const int shift = highest_bit(own.dots.cols);
  const int both = job.form == Form::hessenberg ? 1 : 0;
  const int origin = packet_of<T>(smaller(job.first, job.first_row)) * packet_size<T>;
  SHOAL_UNROLL(1)
  for (int task = (warps - 1 - team.rank() / warp.size()) * job.parts + place.part;
       task < (1 + (step.pairs << both)) << shift; task += warps * job.parts) {
    const int piece = task & (own.dots.cols - 1);
    const int column = (task >> shift) - 1;
    const int begin = origin + piece * own.piece;
    const int end = smaller(begin + own.piece, v.end);
    if (column < 0) {
      store_reflector(warp, job, step, v, place.item, begin, end);
      continue;
    }
    // The factors of a Hermitian matrix are the same but for the order within each step.
    const Half& half = job.is_hermitian() || (column & both) != 0 ? job.half(Side::right) : own;
    const int k = column >> both;
    const T* const factor = columns_of<T>(half.factor, place.item).column(k);
    T dot{0};
    if constexpr (Team::kind == TeamKind::lane) {
      // One running sum down a long column would lose digits.
      constexpr int stretch = 1024;
      for (int i = begin; i < end; i += stretch)
        dot = dot + dot_with_reflector(warp, factor, v, i, smaller(i + stretch, end));
    } else {
      dot = dot_with_reflector(warp, factor, v, begin, end);
    }
    if (warp.rank() == 0) columns_of<T>(half.dots, place.item)(k, piece) = dot;
  }
}

}  // namespace shoal::reduction
