// A warp's way to and from the mail: see linalg/strips/job.hpp. It fetches and posts its own tiles
// through two *stages* on chip, which even and odd steps take in turn.
#pragma once

#include "linalg/strips/strip.hpp"
#include "platform/gpu/bulk_copy.hpp"
#include "platform/gpu/together.hpp"
#include "platform/signals.hpp"
#include "team/packets.hpp"

namespace shoal::strips {

/// A block's matrix, and its place among the blocks of that matrix.
struct Turn {
  int item;
  int index;

  static SHOAL_DEVICE Turn of_ticket(const Job& job, int ticket) {
    const int first = ticket / (job.window * job.blocks) * job.window;
    const int together = smaller(job.window, job.batch - first);
    const int turn = ticket - first * job.blocks;
    return {first + turn % together, turn / together};
  }

  /// The next in the order in which the blocks start. Syncs.
  template <concepts::Team Team>
  static SHOAL_DEVICE Turn take(const Team& team, const Job& job) {
    auto& tickets = *static_cast<Counter*>(job.counters.at.data);
    const Counter ticket = team.broadcast(team.rank() == 0 ? increase(tickets, 1) : 0);
    return of_ticket(job, uniform(static_cast<int>(ticket)));
  }
};

/// The counters of a matrix's posted steps.
SHOAL_DEVICE Counter* posted_steps(const Job& job, int item) {
  return job.counters.view<Counter>(item).data + 1;
}

/// Returns a number of steps above `step` that both counters show. The caller needs `all`.
SHOAL_DEVICE int await(Counter& one, Counter& other, int step, int all) {
  Counter& watched = (Warp().rank() & 1) == 0 ? one : other;
  for (;;) {
    const int known = ~uniform(~static_cast<int>(acquire(watched)));
    if (known > step) {
      Warp().sync();
      gpu::Delivery::see_released();
      return smaller(known, all);
    }
    if (all - step > 4) rest();  // only the next strips are in a hurry
    gpu::give_way();
  }
}

template <class T, int ExtraTiles>
class Stages {
 public:
  static constexpr int tiles = Strip<T>::tiles;

  /// A warp's shared memory. Each stage has its tiles of a step, and then so many of the others.
  struct Memory {
    Tile<T> stages[2][tiles + ExtraTiles];
    gpu::Delivery deliveries[2];
  };
  static_assert(sizeof(Memory) == stages_bytes(sizeof(T), tiles + ExtraTiles));

  /// The warp's tiles are the `place`th of each step.
  SHOAL_DEVICE Stages(const Job& job, int item, int place, Memory& memory)
      : job_(job),
        mail_(reinterpret_cast<Tile<T>*>(job.mail.view<T>(item).data)),
        memory_(memory),
        own_(place * tiles) {
    const Warp warp;
    if (warp.rank() < 2) memory.deliveries[warp.rank()].open();
    warp.sync();
  }

  SHOAL_DEVICE Tile<T>* operator[](int step) const { return memory_.stages[step & 1]; }

  [[nodiscard]] SHOAL_DEVICE int head_slot() const { return job_.warps * tiles; }

  /// Starts to copy the `live` tiles of a step to its stage, and so many `extras` from a slot on.
  SHOAL_DEVICE void fetch(int step, unsigned live, int extras, int slot) const {
    const int first = lowest_bit(live | 1U << tiles);
    const auto bytes = [](int count) { return static_cast<unsigned>(count * sizeof(Tile<T>)); };
    Tile<T>* const stage = (*this)[step];
    memory_.deliveries[step & 1].start(
        {stage + first, posted(step, own_ + first), bytes(count_votes(live))},
        {stage + tiles, posted(step, slot), bytes(extras)});
  }

  /// Waits for a step that was fetched after so many `others`, and syncs the warp.
  SHOAL_DEVICE void receive(int step, int others) const {
    memory_.deliveries[step & 1].wait(others >> 1);
    Warp().sync();
  }

  /// Calls `apply(step)` on each of the first `count` steps, once both counters show it and its
  /// `fetch(step)` has arrived. Meanwhile the next one is on its way.
  template <class Fetch, class Apply>
  SHOAL_DEVICE void follow(int count, Counter& one, Counter& other, const Fetch& fetch,
                           const Apply& apply) const {
    const Warp warp;
    int known = 0;
    for_steps(warp, 0, count, [&](int step) {
      if (known == step) {
        known = await(one, other, step, count);
        fetch(step);
      }
      if (step + 1 < known) fetch(step + 1);
      receive(step, step);
      apply(step);
      warp.sync();
    });
  }

  /// The warp syncs before either.
  SHOAL_DEVICE void post(int step, unsigned live) const {
    post_tiles<tiles>((*this)[step], posted(step, own_), live);
  }
  SHOAL_DEVICE void post_head(int step) const {
    post_tiles<1>((*this)[step] + tiles, posted(step, head_slot()), 1);
  }

 private:
  [[nodiscard]] SHOAL_DEVICE Tile<T>* posted(int step, int slot) const {
    return mail_ + static_cast<unsigned>(step * (head_slot() + 1) + slot);
  }

  /// The `live` tiles are consecutive.
  template <int Count>
  static SHOAL_DEVICE void post_tiles(const Tile<T>* from, Tile<T>* to, unsigned live) {
    using Bytes = Packet<float>;
    constexpr int packets = sizeof(Tile<T>) / sizeof(Bytes);
    constexpr int turns = (Count * packets - 1) / warp_lanes + 1;
    const int lane = Warp().rank();
    const int skipped = lowest_bit(live | 1U << Count) * packets;
    const unsigned count = count_votes(live) * packets;
    unrolled<turns>([&](int turn) {
      const int p = turn * warp_lanes;
      const unsigned place = lane - skipped + p;
      if (place < count)
        (reinterpret_cast<Bytes*>(to) + lane)[p] = (reinterpret_cast<const Bytes*>(from) + lane)[p];
    });
  }

  const Job& job_;
  Tile<T>* mail_;
  Memory& memory_;
  int own_;  // the slot of the warp's first tile
};

}  // namespace shoal::strips
