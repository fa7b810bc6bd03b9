// Moves the matrices of a crew between callers' arrays and lines.
#pragma once

#include "linalg/blocks/staging.hpp"
#include "linalg/direct/tiles.hpp"
#include "platform/lockstep.hpp"

namespace shoal::direct {

/// The entries of each line that count. The others are taken as zeros.
enum class Part : std::int8_t { from_diagonal = -1, all = 0, to_diagonal = 1 };

SHOAL_DEVICE bool counts(Part part, int line, int position) {
  return (position - line) * static_cast<int>(part) <= 0;
}

/// Divides by multiplying. Exact while the dividend times the divisor is below 2^32.
class QuickDivisor {
 public:
  SHOAL_DEVICE explicit QuickDivisor(unsigned divisor) : inverse_(~0U / divisor) {}

  SHOAL_DEVICE int operator()(unsigned dividend) const {
    return static_cast<int>((std::uint64_t{dividend + 1} * inverse_) >> 32U);
  }

 private:
  unsigned inverse_;
};

/// An entry or a packet on chip, and its place in a caller's array.
template <class T>
struct Unit {
  T* on_chip;
  std::int64_t offset;
  int line;
  int position;
};

/// The same lines of each team of a crew, on chip.
template <class Lanes, class View, class Void>
class Region {
 public:
  using T = typename View::Scalar;

  SHOAL_DEVICE Region(const Crew<Lanes>& crew, int team_bytes, const View& own,
                      const Strided<Void>& array, int lines, int length)
      : crew_(crew),
        team_bytes_(team_bytes),
        own_(own),
        array_(array),
        lines_(lines),
        length_(length) {}

  [[nodiscard]] SHOAL_DEVICE bool moves_in_packets() const {
    if (View::width == 1 || array_.col_stride != 1) return false;
    const auto starts = static_cast<std::uintptr_t>(array_.batch_stride | array_.row_stride);
    return (reinterpret_cast<std::uintptr_t>(array_.data) | (starts | length_) * sizeof(T)) %
               packet_bytes ==
           0;
  }

  /// `use(unit, load(unit))` for units of `Size` entries, in the order of the caller's array.
  template <int Size, int Depth, class Load, class Use>
  SHOAL_DEVICE void for_each_unit(const Load& load, const Use& use) const {
    const bool along = Size > 1 ||
                       StridedView<T>{nullptr, array_.row_stride, array_.col_stride}.by_rows() ||
                       lines_ == 1;
    const int inner = along ? length_ / Size : lines_;
    const int outer = along ? lines_ : length_;
    const std::int64_t inner_step = along ? array_.col_stride * Size : array_.row_stride;
    const std::int64_t outer_step = along ? array_.row_stride : array_.col_stride;
    const QuickDivisor by_inner(inner);
    const QuickDivisor by_outer(outer);
    const auto locate = [&](int index) {
      const int run = by_inner(index);
      const int team = by_outer(run);
      const int i = index - run * inner;
      const int o = run - team * outer;
      const int line = along ? o : i;
      const int position = along ? i * Size : o;
      const int shift = (team - crew_.own) * team_bytes_;
      return Unit<T>{
          reinterpret_cast<T*>(reinterpret_cast<std::byte*>(&own_(line, position)) + shift),
          static_cast<unsigned>(team) * array_.batch_stride +
              static_cast<unsigned>(o) * outer_step + static_cast<unsigned>(i) * inner_step,
          line, position};
    };
    const int total = crew_.count * inner * outer;
    const int step = crew_.lanes.size();
    int index = crew_.lanes.rank();
    const auto fetch = [&](int at) {
      const Unit<T> unit = locate(at);
      return Pair<Unit<T>, decltype(load(unit))>{unit, load(unit)};
    };
    const auto put = [&](int, const auto& fetched) { use(fetched.first, fetched.second); };
    if constexpr (Depth > 1) {
      SHOAL_UNROLL(1)
      while (index + (Depth - 1) * step < total) load_then_use<Depth>(index, step, fetch, put);
    }
    SHOAL_UNROLL(1)
    while (index < total) load_then_use<1>(index, step, fetch, put);
  }

 private:
  const Crew<Lanes>& crew_;
  int team_bytes_;
  const View& own_;
  const Strided<Void>& array_;
  int lines_;
  int length_;
};

/// Whether a crew moves its matrices together. Otherwise it is one team.
template <class Lanes, class View>
inline constexpr bool moves_together =
    Lanes::kind != TeamKind::lane && View::memory == Memory::on_chip;

/// Starts to fill the lines from `source`, whose first matrix is the crew's first. `Depth` units
/// are in the works at once.
template <int Depth, class Lanes, class View>
SHOAL_DEVICE void start_loading(const Crew<Lanes>& crew, int team_bytes, const View& own,
                                const Input& source, int lines, int length, Part part) {
  using T = typename View::Scalar;
  using R = Real<T>;
  if (lines == 0 || length == 0) return;
  if constexpr (moves_together<Lanes, View>) {
    const Region region(crew, team_bytes, own, source, lines, length);
    const auto from = [&](const Unit<T>& unit) {
      return static_cast<const R*>(source.data) + unit.offset * (is_complex_v<T> ? 2 : 1);
    };
    if (region.moves_in_packets()) {
      region.template for_each_unit<packet_size<T>, 2>(
          from, [&](const Unit<T>& unit, const R* entry) {
            if (counts(part, unit.line, unit.position) ||
                counts(part, unit.line, unit.position + packet_size<T> - 1)) {
              target::start_copy(packets(unit.on_chip), reinterpret_cast<const Packet<T>*>(entry));
            } else {
              *packets(unit.on_chip) = filled_packet(T{0});
            }
          });
      return;
    }
    region.template for_each_unit<1, Depth>(from, [&](const Unit<T>& unit, const R* entry) {
      if (counts(part, unit.line, unit.position)) {
        // An input need only be aligned to its real type.
        unrolled<is_complex_v<T> ? 2 : 1>(
            [&](int k) { target::start_copy(reinterpret_cast<R*>(unit.on_chip) + k, entry + k); });
      } else {
        *unit.on_chip = T{0};
      }
    });
  } else {
    const InputView<T> from(source, 0);
    for_each_entry<Depth>(
        crew.lanes, lines, length, from.by_rows(),
        [&](int i, int j) { return counts(part, i, j) ? from(i, j) : T{0}; },
        [&](int i, int j, T value) { own(i, j) = value; });
  }
}

/// The way back. The crew has synced.
template <int Depth, class Lanes, class View>
SHOAL_DEVICE void store_lines(const Crew<Lanes>& crew, int team_bytes, const View& own,
                              const Output& result, int lines, int length, Part part) {
  using T = typename View::Scalar;
  if (lines == 0 || length == 0) return;
  if constexpr (moves_together<Lanes, View>) {
    const Region region(crew, team_bytes, own, result, lines, length);
    T* const to = static_cast<T*>(result.data);
    if (region.moves_in_packets()) {
      region.template for_each_unit<packet_size<T>, Depth>(
          [&](const Unit<T>& unit) { return *packets(unit.on_chip); },
          [&](const Unit<T>& unit, const Packet<T>& packet) {
            *packets(to + unit.offset) = make_packet<T>([&](int u) {
              return counts(part, unit.line, unit.position + u) ? packet.at[u] : T{0};
            });
          });
      return;
    }
    region.template for_each_unit<1, Depth>(
        [&](const Unit<T>& unit) { return *unit.on_chip; },
        [&](const Unit<T>& unit, T value) {
          to[unit.offset] = counts(part, unit.line, unit.position) ? value : T{0};
        });
  } else {
    store_entries(crew.lanes, matrix_of<T>(result, 0), lines, length,
                  [&](int i, int j) { return counts(part, i, j) ? own(i, j) : T{0}; });
  }
}

}  // namespace shoal::direct
