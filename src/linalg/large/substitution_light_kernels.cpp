#include "linalg/blocks/loops.hpp"
#include "linalg/large/kernel.hpp"
#include "linalg/large/substitution_job.hpp"
#include "linalg/lu/divisor.hpp"

namespace shoal::large {

template <class T, class Team>
SHOAL_DEVICE void Substitution::run(const Team& team, std::int64_t item, int part,
                                    std::byte* on_chip) const {
  const int slices = larger(team.size() / band, 1);
  const MatrixView<T, Memory::on_chip> corner{reinterpret_cast<T*>(on_chip), band + 1};
  const MatrixView<T, Memory::on_chip> sums{corner.column(band), band};
  T* const inverses = sums.column(slices);
  auto* const scales = reinterpret_cast<Real<T>*>(inverses + band);
  T* const known = inverses + std::ptrdiff_t{2} * band;
  const auto entry = a.reader<T>(item);
  const bool by_rows = a.by_rows();
  const auto warp = nearby(team);

  for_lanes(team, 0, a.rows, [&](int i) { known[i] = b.reader<T>(item)(i, part); });
  SHOAL_UNROLL(1)
  for (int first = 0; first < a.rows; first += band) {
    const int count = smaller(a.rows - first, +band);
    for_lanes(team, 0, band * slices, [&](int lane) {
      const int row = by_rows ? lane / slices : lane % band;
      const int slice = by_rows ? lane % slices : lane / band;
      const int end = row < count ? first + row + static_cast<int>(!unit_diagonal) : 0;
      T sum{0};
      pipelined<Team, sizeof(T) < 16 ? deep_depth<Team> : shallow_depth<Team>>(
          slice, end, slices, [&](int k) { return entry(first + row, k); },
          [&](int k, T value) {
            if (k < first) {
              sum = multiply_add(value, known[k], sum);
            } else {
              corner(row, k - first) = value;
            }
          });
      sums(row, slice) = sum;
    });
    team.sync();
    if (team.rank() < warp.size()) {
      T* const rest = known + first;
      const auto divided = [&](int j) {
        return unit_diagonal ? rest[j] : (rest[j] * scales[j]) * inverses[j];
      };
      for_lanes(warp, 0, count, [&](int row) {
        T sum = rest[row];
        pipelined<Team>(
            0, slices, 1, [&](int slice) { return sums(row, slice); },
            [&](int, T part_of_sum) { sum = sum - part_of_sum; });
        rest[row] = sum;
        const lu::Divisor<T> divisor(unit_diagonal ? T{1} : corner(row, row));
        inverses[row] = divisor.inverse;
        scales[row] = divisor.scale;
      });
      for_steps(warp, 0, count - 1, [&](int j) {
        warp.sync();
        for_lanes(warp, j + 1, count, [&](int row) {
          rest[row] = multiply_add(-corner(row, j), divided(j), rest[row]);
        });
      });
      warp.sync();
      for_lanes(warp, 0, count,
                [&](int row) { x.view<T>(item)(first + row, part) = rest[row] = divided(row); });
    }
    team.sync();
  }
}

template struct Launcher<this_target, Substitution>;

}  // namespace shoal::large
