// Aggressive early deflation (Braman, Byers and Mathias 2002, part II).
//
// The Schur form of a trailing window turns the entry that couples it to the rest into a *spike*.
// An eigenvalue whose part of the spike is negligible has converged; the others are good shifts.
#pragma once

#include "linalg/eig/back_substitution.hpp"
#include "linalg/eig/blocked/sharing.hpp"
#include "linalg/eig/blocked/window.hpp"
#include "linalg/eig/standard_form.hpp"
#include "team/reflector.hpp"

namespace shoal::eig {

template <concepts::Team Team, class T>
class DeflationWindow {
 public:
  using R = Real<T>;
  using Square = MatrixView<T, Memory::on_chip>;

  /// U lies above T on chip, so that one pass over the rows multiplies both. The spike is to the
  /// left of T.
  SHOAL_DEVICE DeflationWindow(const Team& team, const MultishiftLayout& layout, std::byte* on_chip,
                               int size)
      : team_(team),
        layout_(layout),
        on_chip_(on_chip),
        size_(size),
        u_{reinterpret_cast<T*>(on_chip + layout.square) + (2 * size + 1), 2 * size + 1},
        t_{u_.data + size, u_.col_stride} {}

  /// Computes the Schur form U T U^H of the window at the top left corner of `h`, on chip, from
  /// the bottom up. `coupling` is the subdiagonal entry left of the window. Where it meets an
  /// eigenvalue that will not deflate, after a fair number that will, it leaves the rest
  /// Hessenberg. Returns whether it converged, and syncs.
  [[nodiscard]] SHOAL_DEVICE bool find_schur_form(const MatrixView<T, Memory::device>& h,
                                                  R coupling) {
    constexpr int narrowest_warp = 32;
    load_window(team_, h, t_, size_, size_);
    for_band(team_, size_, size_, [&](int i, int j) { u_(i, j) = T{static_cast<R>(i == j)}; });
    const Sweeps sweeps{.most = layout_.sweeps_per_eigenvalue * larger(size_, 10),
                        .log_capacity = smaller(size_, +narrowest_warp)};
    const IterationSettings settings{size_, true, true, sweeps};
    int negligible = size_;  // the spike is, from this row on, as far as T's entries tell
    const auto stops = [&](int first) {
      SHOAL_UNROLL(1)
      for (; negligible > first; --negligible) {
        const int k = negligible - 1;
        const R size = abs1(t_(k, k)) + abs1(t_(k, k - 1)) + abs1(t_(k - 1, k));
        if (abs1(coupling * u_(0, k)) > Limits<R>::epsilon * size) break;
      }
      if (negligible > first && size_ - negligible >= layout_.fair) unreduced_ = first;
      return unreduced_ > 0;
    };
    if (!iterate(team_, t_, u_, settings, on_chip_ + layout_.log, stops)) return false;
    if constexpr (!is_complex_v<T>) {
      standardize_blocks(team_, t_, u_, settings,
                         reinterpret_cast<PlaneRotation<R>*>(on_chip_ + layout_.log), unreduced_);
    }
    return true;
  }

  /// Forms the spike from `coupling`. Returns how many eigenvalues stay undeflated: all up to the
  /// last whose spike entry is above `floor` and not negligible beside the eigenvalue. Syncs.
  [[nodiscard]] SHOAL_DEVICE int deflate(R coupling, R floor) const {
    int kept = unreduced_;
    for_lanes(team_, 0, size_, [&](int k) {
      const T spike = coupling * conj(u_(0, k));
      t_(k, -1) = spike;
      if (k < unreduced_) return;
      const Complex<R> value = eigenvalue(t_, size_, k);
      const R size = abs1(value) == 0 ? std::fabs(coupling) : abs1(value);
      if (abs1(spike) > larger(floor, Limits<R>::epsilon * size)) {
        kept = !is_complex_v<T> && value.im > 0 ? k + 2 : k + 1;
      }
      values()[k] = value;
    });
    kept = team_max(team_, kept);
    team_.sync();
    return kept;
  }

  /// Writes Shifts from the last undeflated eigenvalues to the start of `on_chip`, and returns the
  /// number of bulges. Syncs.
  [[nodiscard]] SHOAL_DEVICE int choose_shifts(int kept) const {
    auto* const shifts = reinterpret_cast<Shifts<R>*>(on_chip_);
    if (unreduced_ > 0) {
      // A polynomial of this degree needs double precision.
      const int count = smaller(kept, layout_.bulges * (BulgeStep<T>::order - 1));
      return trailing_shifts<Wide<T>>(team_, t_, kept - 1, count, shifts, on_chip_ + layout_.log);
    }
    int count = 0;
    if (team_.rank() < nearby(team_).size())
      count = pair_shifts<T>(nearby(team_), values(), kept, layout_.bulges, shifts);
    return by_first_lane(team_, [&] { return count; });
  }

  /// Reduces the spike and the first `kept` rows and columns to Hessenberg form, and writes the
  /// window back to `h`. `transform` gets U, column-major. The caller syncs after.
  SHOAL_DEVICE void store(int kept, const MatrixView<T, Memory::device>& h, bool has_spike,
                          T* transform) const {
    T* const tau = reinterpret_cast<T*>(on_chip_ + layout_.log);
    for_steps(team_, 0, is_complex_v<T> ? kept : kept - 1, [&](int k) {
      T* const column = t_.column(k - 1);
      if (team_.rank() < nearby(team_).size()) {
        const T found = make_reflector(nearby(team_), column, k, kept);
        if (team_.rank() == 0) *tau = found;
      }
      team_.sync();
      const Reflector<T> reflector{column, k, kept, *tau};
      reflect_rows(team_, u_, size_ + kept, reflector);
      team_.sync();
      reflect_columns(team_, t_, k, size_, reflector.adjoint());
      team_.sync();
    });
    if (has_spike && team_.rank() == 0) h(0, -1) = kept > 0 ? t_(0, -1) : T{0};
    store_window(team_, t_, h, size_, 1);
    store_window(team_, u_, MatrixView<T, Memory::device>{transform, size_}, size_, size_);
  }

 private:
  [[nodiscard]] SHOAL_DEVICE Complex<R>* values() const {
    return reinterpret_cast<Complex<R>*>(on_chip_ + layout_.log);
  }

  const Team& team_;
  const MultishiftLayout& layout_;
  std::byte* on_chip_;
  int size_;
  int unreduced_ = 0;  // rows of T that are still Hessenberg
  Square u_;
  Square t_;
};

}  // namespace shoal::eig
