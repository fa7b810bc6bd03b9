// Applies the logged steps of a chain to the rows and columns outside their window, a lane to a
// line. That takes a third of the arithmetic of a product with their accumulated matrix, and none
// of it needs a barrier.
#pragma once

#include "linalg/eig/chain.hpp"

namespace shoal::eig {

/// The cursor so many steps on, or back.
template <class T, Memory Where>
SHOAL_DEVICE Cursor<T, Where> skipped(const Cursor<T, Where>& cursor, int steps) {
  const auto bytes = steps * cursor.step + steps * (steps - 1) / 2 * cursor.step_growth;
  return {reinterpret_cast<T*>(reinterpret_cast<std::byte*>(cursor.at) + bytes),
          cursor.step + steps * cursor.step_growth, cursor.step_growth};
}

/// On one lane: applies the steps of one group of bulges to a row from the right, or to a column
/// from the left. A sliding window in registers holds the entries that they act on.
template <class T, Memory Where>
class GroupReplay {
 public:
  /// `line` is at the entry `stretch.begin`. Unless it is `wanted`, nothing is read or written.
  SHOAL_DEVICE GroupReplay(const ChainStretch& stretch, const ChainStep<T>* log, int group,
                           const Cursor<T, Where>& line, bool is_column, bool wanted = true)
      : log_(log + group * bulge_group),
        bulges_(stretch.bulges),
        size_(wanted ? stretch.end - stretch.begin : 0),
        k_(stretch.lead + order - (group + 1) * span - stretch.begin),
        is_column_(is_column),
        loads_(skipped(line, k_)),
        stores_(loads_) {
    unrolled<held>([&](int u) { x_[u] = load(u); });
    unrolled<early>([&](int u) { coming_[u] = load(held + u); });
    unrolled<held>([&](int u) { x_[u] = as_row(x_[u]); });
  }

  /// Applies the next `step_group` steps, which the group before must have done.
  SHOAL_DEVICE void advance() {
    unrolled<early>([&](int u) { x_[held + u] = as_row(coming_[u]); });
    unrolled<step_group>([&](int u) { coming_[u] = load(held + early + u); });
    unrolled<step_group - early>([&](int u) { x_[held + u] = as_row(coming_[u]); });
    unrolled<step_group>([&](int step) {
      unrolled<bulge_group>([&](int bulge) {
        const ChainStep<T> logged = log_[bulge];
        const int at = step + span - order * (bulge + 1);
        T under[order];
        unrolled<order>([&](int u) { under[u] = x_[at + u]; });
        logged.step.from_right(under);
        unrolled<order>([&](int u) { x_[at + u] = under[u]; });
      });
      log_ += bulges_;
    });
    unrolled<step_group>([&](int u) { store(u); });
    unrolled<held>([&](int u) { x_[u] = x_[u + step_group]; });
    k_ += step_group;
  }

  SHOAL_DEVICE void finish() {
    unrolled<held>([&](int u) { store(u); });
  }

 private:
  static constexpr int order = BulgeStep<T>::order;
  static constexpr int span = order * bulge_group;
  static constexpr int held = span - 1;
  /// In device memory the loads are a whole call ahead of their use.
  static constexpr int early = Where == Memory::device ? step_group : 0;

  /// A column is multiplied as the row of its conjugates.
  [[nodiscard]] SHOAL_DEVICE T as_row(T entry) const { return is_column_ ? conj(entry) : entry; }

  [[nodiscard]] SHOAL_DEVICE bool is_inside(int u) const {
    return static_cast<unsigned>(k_ + u) < static_cast<unsigned>(size_);
  }

  static SHOAL_DEVICE T* next_place(Cursor<T, Where>& cursor) {
    if constexpr (Where == Memory::device) forget(cursor.at);
    return cursor.next();
  }

  SHOAL_DEVICE T load(int u) {
    const T* const place = next_place(loads_);
    return is_inside(u) ? *place : T{0};
  }

  SHOAL_DEVICE void store(int u) {
    T* const place = next_place(stores_);
    if (is_inside(u)) *place = as_row(x_[u]);
  }

  const ChainStep<T>* log_;
  int bulges_;
  int size_;
  int k_;  // the index of x_[0], from `stretch.begin`
  bool is_column_;
  Cursor<T, Where> loads_;
  Cursor<T, Where> stores_;
  T x_[held + step_group];
  T coming_[step_group];
};

/// On one lane: applies all the steps to a line, as for a GroupReplay.
template <class T, Memory Where>
SHOAL_DEVICE void replay_chain(const ChainStretch& stretch, const ChainStep<T>* log,
                               const Cursor<T, Where>& line, bool is_column) {
  SHOAL_UNROLL(1)
  for (int group = 0; group * bulge_group < stretch.bulges; ++group) {
    GroupReplay replay(stretch, log, group, line, is_column);
    int left = stretch.steps;
    SHOAL_UNROLL(1)
    do {
      replay.advance();
    } while ((left -= step_group) > 0);
    replay.finish();
  }
}

}  // namespace shoal::eig
