// The multishift QR iteration (laqr0), as the leading block sees it: a series of windows on the
// diagonal, each of which leaves an update for the rest of H and for Z.
#pragma once

#include "linalg/eig/blocked/early_deflation.hpp"

namespace shoal::eig {

template <concepts::Team Team, class T>
class Multishift {
 public:
  SHOAL_DEVICE Multishift(const Team& team, const Iterate& job, std::int64_t item,
                          std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        on_chip_(on_chip),
        hi_(job.request.n - 1),
        windows_left_(job.layout.sweeps_per_eigenvalue * larger(job.request.n, 10) +
                      job.request.n) {}

  [[nodiscard]] SHOAL_DEVICE bool finished() const { return hi_ < 0 || failed_; }
  [[nodiscard]] SHOAL_DEVICE bool failed() const { return failed_; }

  /// During a sweep the next window depends only on part 0 of the last update, otherwise on all its
  /// parts.
  [[nodiscard]] SHOAL_DEVICE bool is_sweeping() const { return !chain_.finished(); }

  /// Chases the bulges through the next window, or tries early deflation. Every lane gets the
  /// update, which is empty if nothing changed. The caller syncs before and after.
  SHOAL_DEVICE Update next() {
    if (bulges_ > 0) start_sweep();
    slot_ ^= 1;
    auto* const transform = Work::array<std::byte>(job_.transforms[slot_], item_);
    Update update = is_sweeping() ? chase(reinterpret_cast<ChainStep<T>*>(transform))
                                  : deflate(reinterpret_cast<T*>(transform));
    const bool whole = job_.z.cols > 0 || job_.request.operation == Operation::schur;
    update.slot = slot_;
    update.row_begin = whole || update.begin < lo_ ? 0 : lo_;
    update.col_end = whole ? job_.request.n : larger(hi_ + 1, update.end);
    return update;
  }

 private:
  using R = Real<T>;

  [[nodiscard]] SHOAL_DEVICE MatrixView<T, Memory::device> h() const {
    return Work::columns<T>(job_.h, item_);
  }

  /// Sweeps without deflation, for exceptional shifts and `deflation_floor`. A multishift sweep
  /// counts as two.
  [[nodiscard]] SHOAL_DEVICE int stalled() const { return 2 * fruitless_; }

  /// Chases the bulges through their next window, on chip, and copies their steps to `transform`.
  SHOAL_DEVICE Update chase(ChainStep<T>* transform) {
    const ChainStretch stretch = chain_.next(job_.layout.steps);
    const int size = stretch.end - stretch.begin;
    const auto outside = from_diagonal(h(), stretch.begin);
    const MatrixView<T, Memory::on_chip> window{reinterpret_cast<T*>(on_chip_ + job_.layout.square),
                                                size | 1};
    auto* const log = reinterpret_cast<ChainStep<T>*>(on_chip_ + job_.layout.log);
    load_window(team_, outside, window, size, 1);
    chain_.advance(team_, window, stretch.begin, job_.layout.steps,
                   reinterpret_cast<const Shifts<R>*>(on_chip_), log);
    store_window(team_, window, outside, size, 1);
    for_lanes(team_, 0, stretch.steps * stretch.bulges, [&](int k) { transform[k] = log[k]; });
    return {stretch};
  }

  /// One step of early deflation. If H splits within the window, all below the split deflates.
  SHOAL_DEVICE Update deflate(T* transform) {
    const int size = smaller(job_.layout.window, hi_ + 1);
    const int top = hi_ + 1 - size;
    DeflationWindow<Team, T> window(team_, job_.layout, on_chip_, size);
    const R coupling = top > 0 ? real(h()(top, top - 1)) : 0;
    floor_ = deflation_floor(team_, h(), lo_, hi_, stalled());
    failed_ = --windows_left_ < 0 || !window.find_schur_form(from_diagonal(h(), top), coupling);
    if (failed_) return {};

    const int kept = window.deflate(coupling, top > lo_ ? floor_ : +Limits<R>::underflow_floor);
    if (size - kept < job_.layout.enough) bulges_ = window.choose_shifts(kept);
    fruitless_ = kept == size ? fruitless_ + 1 : 0;
    if (kept == size) return {};
    window.store(kept, from_diagonal(h(), top), top > 0, transform);
    hi_ = top + kept - 1;
    floor_ = Limits<R>::underflow_floor;
    if (top < lo_ || hi_ < lo_) lo_ = 0;
    Update update{};
    update.begin = top;
    update.end = top + size;
    return update;
  }

  /// Finds the last unreduced block and starts a sweep over it, unless it fits in the next
  /// deflation window.
  SHOAL_DEVICE void start_sweep() {
    int start = lo_;
    for_lanes(team_, lo_ + 1, hi_ + 1, [&](int k) {
      if (is_negligible(h(), k, hi_, floor_)) start = k;
    });
    lo_ = team_max(team_, start);
    team_.sync();
    if (lo_ > 0 && team_.rank() == 0) h()(lo_, lo_ - 1) = T{0};
    if (hi_ - lo_ >= job_.layout.window) {
      auto* const shifts = reinterpret_cast<Shifts<R>*>(on_chip_);
      for_lanes(team_, 0, bulges_, [&](int bulge) {
        const Complex<R> usual = shifts[bulge].shift;
        const Complex<R> shift = exceptional_shift_if_due(h(), lo_, hi_, stalled(), usual);
        if (!(shift == usual)) shifts[bulge] = {shift, shift.re};
      });
      chain_ = Chain<T>(lo_, hi_, bulges_);
    }
    bulges_ = 0;
    team_.sync();
  }

  const Team& team_;
  const Iterate& job_;
  std::int64_t item_;
  std::byte* on_chip_;
  int lo_ = 0;  // H is known to split here
  int hi_;
  int windows_left_;
  int fruitless_ = 0;  // consecutive windows that deflated nothing
  int bulges_ = 0;     // bulges whose shifts are ready for the next sweep
  int slot_ = 0;
  bool failed_ = false;
  R floor_ = 0;
  Chain<T> chain_;
};

}  // namespace shoal::eig
