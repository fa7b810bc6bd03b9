// Coalesced copies of a crew's matrices between the caller's arrays and lines.
#pragma once

#include "linalg/direct/job.hpp"
#include "linalg/direct/tiles.hpp"
#include "platform/async_copy.hpp"
#include "platform/roots.hpp"
#include "platform/team.hpp"
#include "team/staging.hpp"

namespace shoal::direct {

/// Integer division by a float reciprocal. Exact below 2^20, where rounding cannot cross the added
/// half.
SHOAL_DEVICE int quick_quotient(int dividend, int divisor) {
  return static_cast<int>((static_cast<float>(dividend) + 0.5F) *
                          quick_reciprocal(static_cast<float>(divisor)));
}

/// The position of an entry or a packet, or the distance between two.
struct Place {
  int on_chip;            ///< in bytes
  std::int64_t in_array;  ///< in bytes
  int past_diagonal;      ///< positive if all its entries are outside the `Part` in use

  friend SHOAL_DEVICE Place operator+(const Place& x, const Place& y) {
    return {x.on_chip + y.on_chip, x.in_array + y.in_array, x.past_diagonal + y.past_diagonal};
  }
  friend SHOAL_DEVICE Place operator*(unsigned times, const Place& x) {
    return {static_cast<int>(times) * x.on_chip, times * x.in_array,
            static_cast<int>(times) * x.past_diagonal};
  }
};

template <class Void>
struct Unit {
  void* on_chip;
  Void* in_array;
  int past_diagonal;
};

/// The same lines of each team of a crew, on chip.
template <concepts::Team Lanes, class View, class Void>
struct Region {
  using T = typename View::Scalar;

  const Crew<Lanes>& crew;
  int team_bytes;
  const View& own;
  Strided<Void> array;
  int lines;
  int length;
  Part part;
  int first_line;  ///< of the whole matrix

  [[nodiscard]] SHOAL_DEVICE bool moves_in_packets() const {
    if (View::width == 1 || array.col_stride != 1) return false;
    const auto steps = static_cast<std::uintptr_t>(array.batch_stride | array.row_stride | length);
    return (reinterpret_cast<std::uintptr_t>(array.data) | steps * sizeof(T)) % packet_bytes == 0;
  }

  /// Calls `use(unit, load(unit))` for units of `Size` entries, with `Depth` loads in flight.
  /// Neighbouring lanes take neighbouring units of a *run*, a row or column of the caller's array.
  /// A lane keeps its offset from matrix to matrix (or from run to run, if the teams are few), so
  /// its addresses advance by additions alone.
  template <int Size, int Depth, class Load, class Use>
  SHOAL_DEVICE void for_each_unit(const Load& load, const Use& use) const {
    constexpr int entry = sizeof(T);
    constexpr int unit = Size * entry;
    const bool along = Size > 1 || lines == 1 || (array.col_stride == 1 && length > 1);
    const int sign = static_cast<int>(part);
    const Place next_in_line{unit, array.col_stride * unit, sign * Size};
    const Place next_line{own.stride * entry, array.row_stride * entry, -sign};
    const Place next_team{team_bytes, array.batch_stride * entry, 0};
    const Place next_in_run = along ? next_in_line : next_line;
    const Place next_run = along ? next_line : next_in_line;
    const int run_length = along ? length / Size : lines;
    const int runs = along ? lines : length;

    const bool by_teams = crew.capacity >= 4 || lines == 1;
    const int places = by_teams ? length / Size * lines : run_length;
    const int stops = by_teams ? crew.count : runs;
    const Place next_stop = by_teams ? next_team : next_run;
    const int abreast = larger(quick_quotient(crew.lanes.size(), places), 1);
    const int first_stop = abreast > 1 ? quick_quotient(crew.lanes.rank(), places) : 0;
    if (first_stop >= abreast) return;
    const Place step = abreast * next_stop;
    const int before = crew.own * team_bytes;
    std::byte* const first = reinterpret_cast<std::byte*>(own.near) - before;

    SHOAL_UNROLL(1)
    for (int team = 0; team < (by_teams ? 1 : crew.count); ++team) {
      SHOAL_UNROLL(1)
      for (int place = crew.lanes.rank() - first_stop * places; place < places;
           place += crew.lanes.size()) {
        const int run = quick_quotient(place, run_length);
        const Place start = (by_teams ? first_stop : team) * next_team +
                            (by_teams ? run : first_stop) * next_run +
                            (place - run * run_length) * next_in_run;
        std::byte* on_chip = first + start.on_chip;
        auto* in_array = static_cast<ByteOf<Void>*>(array.data) + start.in_array;
        int past_diagonal = start.past_diagonal - sign * first_line - (sign < 0 ? Size - 1 : 0);
        const auto fetch = [&](int) {
          const Unit<Void> here{on_chip, in_array, past_diagonal};
          on_chip += step.on_chip;
          in_array += step.in_array;
          past_diagonal += step.past_diagonal;
          return Pair<Unit<Void>, decltype(load(here))>{here, load(here)};
        };
        pipelined<Lanes, Depth>(first_stop, stops, abreast, fetch, [&](int, const auto& fetched) {
          use(fetched.first, fetched.second);
        });
      }
    }
  }
};

/// How many of the first lines are copied by plain loops: those in the workspace, or on a CPU all.
template <concepts::Team Lanes, class View>
SHOAL_DEVICE int plain_lines(const View& own, int lines) {
  if (Lanes::kind == TeamKind::lane) return lines;
  return View::memory == Memory::device ? smaller(own.far_lines, lines) : 0;
}

template <int Depth, concepts::Team Lanes, class View>
SHOAL_DEVICE void start_copies(const Region<Lanes, View, const void>& region) {
  using T = typename View::Scalar;
  const auto copy = [&]<int Size, class Piece>() {
    region.template for_each_unit<Size, Depth>(
        [](const Unit<const void>& unit) { return static_cast<const Piece*>(unit.in_array); },
        [&](const Unit<const void>& unit, const Piece* pieces) {
          unrolled<Size * sizeof(T) / sizeof(Piece)>([&](int k) {
            start_copy(static_cast<Piece*>(unit.on_chip) + k, pieces + k, unit.past_diagonal <= 0);
          });
        });
  };
  if (region.moves_in_packets()) {
    copy.template operator()<packet_size<T>, Packet<T>>();
  } else {
    copy.template operator()<1, Real<T>>();  // an input need only be aligned to its real type
  }
}

template <int Depth, concepts::Team Lanes, class View>
SHOAL_DEVICE void store_units(const Region<Lanes, View, void>& region) {
  using T = typename View::Scalar;
  const auto copy = [&]<int Size>() {
    using Piece = Tile<T, Size>;
    region.template for_each_unit<Size, Depth>(
        [](const Unit<void>& unit) { return *static_cast<const Piece*>(unit.on_chip); },
        [&](const Unit<void>& unit, const Piece& piece) {
          *static_cast<Piece*>(unit.in_array) = Piece::of([&](int u) {
            const int further = region.part == Part::to_diagonal ? u : Size - 1 - u;
            return region.part != Part::all && unit.past_diagonal + further > 0 ? T{0} : piece[u];
          });
        });
  };
  if (packet_size<T> > 1 && region.moves_in_packets()) {
    copy.template operator()<packet_size<T>>();
  } else {
    copy.template operator()<1>();
  }
}

/// Starts to load the lines from `source`, which points at the crew's first matrix. Entries outside
/// `part` become zero, except within the diagonal's tile. The caller then calls `finish_copies` and
/// syncs the crew.
template <int Depth, concepts::Team Lanes, class View>
SHOAL_DEVICE void start_loading(const Crew<Lanes>& crew, int team_bytes, const View& own,
                                const Input& source, int lines, int length, Part part) {
  using T = typename View::Scalar;
  if (length == 0) return;
  const int plain = plain_lines<Lanes>(own, lines);
  if constexpr (Lanes::kind != TeamKind::lane) {
    if (plain < lines) {
      start_copies<Depth>(Region<Lanes, View, const void>{crew, team_bytes, own,
                                                          advanced(source, sizeof(T), 0, plain),
                                                          lines - plain, length, part, plain});
    }
  }
  if constexpr (Lanes::kind == TeamKind::lane || View::memory == Memory::device) {
    const InputView<T> from(source, 0);
    for_each_entry<Depth>(
        crew.lanes, plain, length, from.by_rows(),
        [&](int i, int j) { return (j - i) * static_cast<int>(part) > 0 ? T{0} : from(i, j); },
        [&](int i, int j, T value) { own(i, j) = value; });
  }
}

/// Stores the lines in `result`, with zeros outside their `part`. The caller syncs the
/// crew before.
template <int Depth, concepts::Team Lanes, class View>
SHOAL_DEVICE void store_lines(const Crew<Lanes>& crew, int team_bytes, const View& own,
                              const Output& result, int lines, int length, Part part) {
  using T = typename View::Scalar;
  if (length == 0) return;
  const int plain = plain_lines<Lanes>(own, lines);
  if constexpr (Lanes::kind == TeamKind::lane || View::memory == Memory::device) {
    const StridedView<T> to = matrix_of<T>(result, 0);
    for_each_entry<Depth>(
        crew.lanes, plain, length, to.by_rows(),
        [&](int i, int j) { return (j - i) * static_cast<int>(part) > 0 ? T{0} : own(i, j); },
        [&](int i, int j, T value) { to(i, j) = value; });
  }
  if constexpr (Lanes::kind != TeamKind::lane) {
    if (plain < lines) {
      store_units<Depth>(Region<Lanes, View, void>{crew, team_bytes, own,
                                                   advanced(result, sizeof(T), 0, plain),
                                                   lines - plain, length, part, plain});
    }
  }
}

}  // namespace shoal::direct
