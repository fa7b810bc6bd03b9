// What a block of a panel's launch works on, and how it keeps in step with the others.
#pragma once

#include "linalg/reduction/panel_job.hpp"
#include "platform/signals.hpp"

#ifndef SHOAL_TARGET_CPU
#include "platform/gpu/barrier.hpp"
#endif

namespace shoal::reduction {

struct Place {
  std::int64_t item;
  int part;
  std::byte* on_chip;
  /// Its units are those numbered [begin, end), in the bands [first_band, end_band).
  int begin;
  int end;
  int first_band;
  int end_band;
  mutable int awaited = 0;  ///< the barrier that it has come to and not passed, counting from 1

  static SHOAL_DEVICE Place of(const PanelJob& job, std::int64_t block, std::byte* on_chip) {
    const Bands& bands = job.bands;
    const std::int64_t item = block / job.parts;
    const auto part = static_cast<int>(block - item * job.parts);
    const int begin = part * bands.share;
    const int end = begin + bands.share;
    const int first_band = bands_before(bands, begin + bands.gap + 1) - 1;
    return {item,
            part,
            on_chip,
            larger(begin, bands.start(first_band)),
            end,
            first_band,
            bands_before(bands, end)};
  }

  /// Ends a phase, which is the launch's `barrier`th.
  template <concepts::Team Team>
  SHOAL_DEVICE void arrive(const Team& team, [[maybe_unused]] const PanelJob& job,
                           [[maybe_unused]] int barrier) const {
    team.sync();
#ifndef SHOAL_TARGET_CPU
    if (job.parts == 1) return;
    gpu::arrive(arrivals(job));
    awaited = barrier;
#endif
  }

  /// Waits until all blocks have ended the phase before. A phase calls it as late as it can, and
  /// before it touches global memory.
  SHOAL_DEVICE void catch_up([[maybe_unused]] const PanelJob& job) const {
#ifndef SHOAL_TARGET_CPU
    // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): both are small
    if (awaited > 0) gpu::await_arrivals(arrivals(job), job.arrived + awaited * job.parts);
#endif
    awaited = 0;
  }

 private:
  [[nodiscard]] SHOAL_DEVICE Counter& arrivals(const PanelJob& job) const {
    return *reinterpret_cast<Counter*>(job.arrivals.view<std::int32_t>(item).data);
  }

  /// The bands that start before this number.
  static SHOAL_DEVICE int bands_before(const Bands& bands, int number) {
    int low = 0;
    for (int high = bands.count; low < high;) {
      const int middle = (low + high) / 2;
      if (bands.start(middle) < number) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
};

}  // namespace shoal::reduction
