// LU with partial pivoting (getrf) of one row-major matrix on a CPU. A narrow panel is
// factored by columns in a copy, and then the rest is updated a vector's width at a time.
#include "linalg/lu/simd_job.hpp"
#include "platform/simd/entries.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

template <class T>
class PanelElimination {
  using R = Real<T>;
  static constexpr int width = entries_in_vector<T>;

 public:
  /// The real numbers of a panel's row fill eight registers, or are a whole vector.
  static constexpr int columns = (lanes<R> > 8 ? lanes<R> : 8) / parts_in<T>;

  /// For the panel whose corner is (first, first).
  SHOAL_SIMD_INLINE PanelElimination(const EliminationJob& job, int first)
      : corner_(static_cast<T*>(job.a) + first * (job.stride + 1)),
        stride_(job.stride),
        first_(first),
        rows_(job.rows - first),
        cols_(job.cols - first),
        steps_(smaller(smaller(rows_, cols_), columns)),
        height_((rows_ + width - 1) / width * width),
        panel_(static_cast<T*>(job.work)) {}

  SHOAL_SIMD_INLINE void factor(std::int32_t* pivots) const {
    unrolled<columns>([&](int c)
                          SHOAL_SIMD_LAMBDA { store(column(c) + height_ - width, Entries<T>{}); });
    for (int i = 0; i < rows_; ++i)
      unrolled<columns>([&](int c) SHOAL_SIMD_LAMBDA { column(c)[i] = row(i)[c]; });
    for (int k = 0; k < steps_; ++k) {
      const int chosen = choose(k);
      pivots[first_ + k] = first_ + chosen + 1;
      interchange(k, chosen);
      if (!(row(k)[k] == T{0})) eliminate(k);
    }
    for (int i = steps_; i < rows_; ++i)
      unrolled<columns>([&](int c) SHOAL_SIMD_LAMBDA { row(i)[c] = column(c)[i]; });
  }

  /// The rows of U take the same steps as those below, so that a repeated row cancels exactly.
  SHOAL_SIMD_INLINE void update() const {
    for (int j = columns; j < cols_; j += width) {
      Entries<T> minus_u[columns] = {};
      Entries<T> turned[columns] = {};
      const auto updated = [&](T* own, int terms) SHOAL_SIMD_LAMBDA {
        auto x = load<Entries<T>>(own + j);
        unrolled<columns>([&](int c) SHOAL_SIMD_LAMBDA {
          if (c >= terms) return;
          x = fused(broadcast(real(own[c])), minus_u[c], x);
          if constexpr (is_complex_v<T>) x = fused(broadcast(own[c].im), turned[c], x);
        });
        store(own + j, x);
        return x;
      };
      unrolled<columns>([&](int k) SHOAL_SIMD_LAMBDA {
        if (k >= steps_) return;
        minus_u[k] = -updated(row(k), k);
        turned[k] = times_i<T>(minus_u[k]);
      });
      for (int i = columns; i < rows_; ++i) updated(row(i), columns);
    }
  }

 private:
  [[nodiscard]] SHOAL_SIMD_INLINE T* row(std::int64_t i) const { return corner_ + i * stride_; }
  /// Of the copy, which has zeros in the rows that are finished.
  [[nodiscard]] SHOAL_SIMD_INLINE T* column(std::int64_t c) const { return panel_ + c * height_; }

  /// The first row from k on with the largest abs1.
  [[nodiscard]] SHOAL_SIMD_INLINE int choose(int k) const {
    Pack<R> places = __builtin_convertvector(lane_numbers<R>() / parts_in<T>, Entries<T>);
    Pack<R> peaks = 0;
    Pack<R> found = k;
    for (int top = 0; top < height_; top += width, places = places + width) {
      const Entries<T> parts = abs(Pack<R>(load<Entries<T>>(column(k) + top))).each;
      const Pack<R> sizes = is_complex_v<T> ? parts + swapped<1>(parts) : parts;
      found = select(sizes > peaks, places, found);
      peaks = max(sizes, peaks);
    }
    found = select(equal(peaks, largest_of(peaks)), -found, -rows_);
    return static_cast<int>(-largest_of(found));
  }

  /// Finishes the panel's part of row k.
  SHOAL_SIMD_INLINE void interchange(int k, int chosen) const {
    T* const upper = row(k);
    T* const lower = row(chosen);
    for (int j = -first_; j < cols_; j += width) {
      const auto kept = load<Entries<T>>(upper + j);
      store(upper + j, load<Entries<T>>(lower + j));
      store(lower + j, kept);
    }
    unrolled<columns>([&](int c) SHOAL_SIMD_LAMBDA {
      upper[c] = column(c)[chosen];
      column(c)[chosen] = column(c)[k];
      column(c)[k] = T{0};
    });
  }

  SHOAL_SIMD_INLINE void eliminate(int k) const {
    const T* const u = row(k);
    const R scale = is_complex_v<T> ? scale_to_one(abs_max(u[k])) : 1;
    const T pivot = u[k] * scale;
    T* const factors = column(k);
    for (int top = 0; top < height_; top += width)
      store(factors + top, quotient(load<Entries<T>>(factors + top) * scale, pivot));
    for (int c = k + 1; c < columns; ++c) {
      T* const rest = column(c);
      const T weight = -u[c];
      for (int top = 0; top < height_; top += width) {
        store(rest + top,
              add_times(weight, load<Entries<T>>(factors + top), load<Entries<T>>(rest + top)));
      }
    }
  }

  T* corner_;
  std::int64_t stride_;
  int first_;
  int rows_;  ///< from the corner on
  int cols_;
  int steps_;
  int height_;  ///< of the copy
  T* panel_;
};

}  // namespace

template <class T>
void start(Set, const EliminationJob& job, const Share&) {
  for (int first = 0; first < job.rows && first < job.cols; first += PanelElimination<T>::columns) {
    const PanelElimination<T> panel(job, first);
    panel.factor(job.pivots);
    panel.update();
  }
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(EliminationJob);
