// A sweep with many shifts: a tight chain of small bulges, all of which move in each step, chased
// through a window on chip (Braman, Byers and Mathias 2002, part I).
#pragma once

#include "linalg/eig/blocked/updates.hpp"
#include "linalg/eig/shifts.hpp"

namespace shoal::eig {

/// The shifts of one bulge: see `first_bulge_column`.
template <class R>
struct alignas(4 * sizeof(R)) Shifts {
  Complex<R> shift;
  R partner;
};

/// Copies a `size` x `size` matrix down to its subdiagonal number `band`, and writes zeros below
/// that. Does not sync.
template <concepts::Team Team, class From, class To>
SHOAL_DEVICE void copy_band(const Team& team, const From& from, const To& to, int size, int band) {
  using T = typename To::Scalar;
  const auto lanes = nearby(team);
  const int warps = team.size() / lanes.size();
  SHOAL_UNROLL(1)
  for (int i = lanes.rank(); i < size; i += lanes.size()) {
    pipelined<Team, deep_depth<Team>>(
        team.rank() / lanes.size(), size, warps,
        [&](int j) { return i <= j + band ? from(i, j) : T{0}; },
        [&](int j, T entry) { to(i, j) = entry; });
  }
}

template <class T, Memory Where>
SHOAL_DEVICE MatrixView<T, Where> from_diagonal(const MatrixView<T, Where>& a, int k) {
  return {&a(k, k), a.col_stride};
}

/// One sweep over the active block, rows lo to hi. Step k of a bulge acts on the indices from k on,
/// and is the identity unless k is in the block.
template <class T>
class Chain {
 public:
  Chain() = default;

  /// The first bulge starts a few steps above `lo`, so that the replay's loads are aligned.
  SHOAL_DEVICE Chain(int lo, int hi, int bulges)
      : lo_(lo), hi_(hi), bulges_(bulges), lead_((lo + order) / step_group * step_group - order) {}

  [[nodiscard]] SHOAL_DEVICE bool finished() const { return bulges_ == 0 || steps_left() <= 0; }

  /// Makes the next steps within their diagonal window of `h`, with the Shifts at the start of
  /// `on_chip`, and writes them to `log`. Every lane gets the update that the rest of H and Z still
  /// need. The caller syncs before and after.
  template <concepts::Team Team>
  SHOAL_DEVICE Update advance(const Team& team, const MatrixView<T, Memory::device>& h,
                              const MultishiftLayout& layout, std::byte* on_chip,
                              ChainStep<T>* log) {
    Update update{};
    update.lead = lead_;
    update.steps = smaller(layout.steps, (steps_left() + step_group - 1) / step_group * step_group);
    update.bulges = (bulges_ + bulge_group - 1) / bulge_group * bulge_group;
    update.begin = larger(tail() - 1, lo_);
    update.end = smaller(lead_ + update.steps + order, hi_ + 1);
    const int size = update.end - update.begin;
    const Window window{reinterpret_cast<T*>(on_chip + layout.square), size | 1};
    const auto* shifts = reinterpret_cast<const Shifts<R>*>(on_chip);
    auto* const now = reinterpret_cast<ChainStep<T>*>(on_chip + layout.log);
    copy_band(team, from_diagonal(h, update.begin), window, size, order);
    team.sync();

    // From here on, indices count from the window's corner.
    const int lo = lo_ - update.begin;
    const int last = hi_ - (order - 2) - update.begin;
    const int sharers = 1 << highest_bit(larger(team.size() / bulges_, 1));
    const int first_bulge = team.rank() / sharers;
    const int share = team.rank() % sharers;
    const int bulges_at_once = team.size() / sharers;
    for_steps(team, 0, update.steps, [&](int step) {
      const int lead = lead_ + step - update.begin;
      const auto for_own_bulges = [&](const auto& body) {
        SHOAL_UNROLL(1)
        for (int bulge = first_bulge; bulge < bulges_; bulge += bulges_at_once) {
          const int k = lead - order * bulge;
          if (k >= lo && k <= last) body(k, ChainStep<T>(now[bulge]).step);
        }
        team.sync();
      };
      for_lanes(team, 0, update.bulges, [&](int bulge) {
        const int k = lead - order * bulge;
        ChainStep<T> made{no_step()};
        if (bulge < bulges_ && k >= lo && k <= last)
          make(window, k, k == lo, k == last, shifts[bulge], made.step);
        now[bulge] = made;
        log[step * update.bulges + bulge] = made;
      });
      team.sync();
      for_own_bulges([&](int k, const Step& g) {
        apply<Team, false>(g, &window(k, 0), window.col_stride, 1, k + share, size, sharers,
                           k == last);
      });
      for_own_bulges([&](int k, const Step& g) {
        apply<Team, true>(g, window.column(k), 1, window.col_stride, share,
                          smaller(k + order + 1, size), sharers, k == last);
      });
    });
    copy_band(team, window, from_diagonal(h, update.begin), size, order);
    lead_ += update.steps;
    return update;
  }

 private:
  using R = Real<T>;
  using Step = BulgeStep<T>;
  using Window = MatrixView<T, Memory::on_chip>;
  static constexpr int order = Step::order;

  [[nodiscard]] SHOAL_DEVICE int tail() const { return lead_ - order * (bulges_ - 1); }
  [[nodiscard]] SHOAL_DEVICE int steps_left() const { return hi_ - (order - 2) + 1 - tail(); }

  static SHOAL_DEVICE Step no_step() {
    Step g{};
    if constexpr (is_complex_v<T>) g.c_re = 1;
    return g;
  }

  /// Where a bulge leaves the block, its last entry counts as zero.
  static SHOAL_DEVICE void make(const Window& h, int k, bool enters, bool leaves,
                                const Shifts<R>& shifts, Step& g) {
    T x[order];
    const auto has = [&](int r) { return r + 1 < order || !leaves; };
    if (enters) {
      first_bulge_column(h, k, shifts.shift, shifts.partner, x);
    } else {
      unrolled<order>([&](int r) { x[r] = has(r) ? h(k + r, k - 1) : T{0}; });
    }
    const R beta = make_step(g, x);
    unrolled<order>([&](int r) {
      if (!enters && has(r)) h(k + r, k - 1) = T{r == 0 ? beta : 0};
    });
  }

  /// Applies `g` to the lines begin, begin + step, ... below end. Lines are `across` entries apart,
  /// and a line's entries `along`.
  template <concepts::Team Team, bool FromRight>
  static SHOAL_DEVICE void apply(const Step& g, T* lines, int across, int along, int begin, int end,
                                 int step, bool leaves) {
    struct Line {
      T at[order];
    };
    pipelined<Team, smaller(shallow_depth<Team>, 2)>(
        begin, end, step,
        [&](int i) {
          Line line;
          unrolled<order>([&](int u) {
            line.at[u] = u + 1 < order || !leaves ? lines[i * across + u * along] : T{0};
          });
          return line;
        },
        [&](int i, Line line) {
          if constexpr (FromRight) {
            g.from_right(line.at);
          } else {
            g.from_left(line.at);
          }
          unrolled<order>([&](int u) {
            if (u + 1 < order || !leaves) lines[i * across + u * along] = line.at[u];
          });
        });
  }

  int lo_ = 0;
  int hi_ = 0;
  int bulges_ = 0;
  int lead_ = 0;  // the first bulge's next step
};

}  // namespace shoal::eig
