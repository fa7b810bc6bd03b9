// A thread block that has whole columns, as LU and QR need: see linalg/strips/job.hpp. Pairs of
// tiles are dealt to its warps in turn, so that all stay equally busy as the top rows are finished.
//
// A *method* is constructed from a `Block`, and has these, which all lanes call:
//
//   fetch(s)        starts to copy what the warp needs of step s
//   make(s)         factors the columns in the stages of step s, and posts them
//   apply(s, own)   updates the strip by those stages, which this block made if they are its own
//   store(s, t)     stores the own steps [s, t), and the columns that no step has taken
#pragma once

#include "linalg/strips/stages.hpp"

namespace shoal::strips {

template <class T, concepts::Team Team>
class Block {
 public:
  using Weights = Wide<T>[side][weights_stride];

  static constexpr int tiles = Strip<T>::tiles;

  const Team& team;
  const Job& job;
  int item;
  int warp;
  Strip<T> strip;
  Stages<T, 1> stages;  ///< with room for the head

  SHOAL_DEVICE Block(const Team& team, const Job& job, Turn turn, std::byte* on_chip)
      : team(team),
        job(job),
        item(turn.item),
        warp(uniform(team.rank() >> 5)),
        strip(job, turn.index * width, warp, job.warps),
        stages(job, item, warp, memory_of(on_chip)[warp]),
        on_chip_(on_chip) {}

  /// The first warp's, which is the one that a block makes and posts.
  [[nodiscard]] SHOAL_DEVICE Tile<T>& head(int step) const {
    return memory_of(on_chip_)->stages[step & 1][tiles];
  }

  /// What a step's tiles are multiplied by. Even and odd steps have their own.
  [[nodiscard]] SHOAL_DEVICE Weights& weights(int step) const {
    return reinterpret_cast<Weights*>(on_chip_)[step & 1];
  }

  /// The method's own shared memory.
  [[nodiscard]] SHOAL_DEVICE std::byte* spare() const {
    return reinterpret_cast<std::byte*>(memory_of(on_chip_) + job.warps);
  }

  /// Fills the strip from the job's input, padded with zeros.
  SHOAL_DEVICE void load() {
    const auto from = job.from.reader<T>(item);
    const int rows = job.to.rows;
    strip.fill([&](int i, int j) { return from(smaller(i, rows - 1), smaller(j, strip.end - 1)); },
               [&](int i, int j, T entry) { return i < rows && j < strip.end ? entry : T{0}; });
  }

  /// Stores what is left in the accumulators.
  SHOAL_DEVICE void store_rest() const {
    unrolled<2>([&](int half) {
      if (strip.left + half * side >= strip.end) return;
      strip.store(job.to.view<T>(item), strip.left + half * side, ~0U,
                  [&](int t) { return strip.couple(t, half); });
    });
  }

  template <class Method>
  SHOAL_DEVICE void factor() {
    Counter& posted = *posted_steps(job, item);
    const int own = smaller(strip.left / side, job.steps);
    const int last = smaller(own + 2, job.steps);
    const Method method(*this);
    load();
    stages.follow(
        own, posted, posted, [&](int step) { method.fetch(step); },
        [&](int step) { method.apply(step, false); });
    for_steps(team, own, last, [&](int step) {
      strip.hand_over(stages[step]);
      method.make(step);
      team.sync();
      if (step + 1 == last && team.rank() == 0) release(posted, static_cast<Counter>(last));
      if (strip.left < strip.end) method.apply(step, true);
    });
    method.store(own, last);
  }

 private:
  using Memory = typename Stages<T, 1>::Memory;

  static SHOAL_DEVICE Memory* memory_of(std::byte* on_chip) {
    return reinterpret_cast<Memory*>(on_chip + 2 * sizeof(Weights));
  }

  std::byte* on_chip_;
};

}  // namespace shoal::strips
