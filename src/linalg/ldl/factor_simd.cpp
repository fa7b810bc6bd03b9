// The steps of ldl/factor.hpp for one matrix on a CPU. The triangle is kept in bands of rows. A
// band has a vector for each column, so its update is one run through memory.
#include "linalg/ldl/simd_job.hpp"
#include "linalg/ldl/threshold.hpp"
#include "platform/simd/entries.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

template <class T>
class Elimination {
  using R = Real<T>;
  static constexpr int width = entries_in_vector<T>;

 public:
  SHOAL_SIMD_INLINE explicit Elimination(const LdlJob& job)
      : n_(job.n),
        padded_((job.n + width - 1) / width * width),
        sign_(job.hermitian ? -1 : 1),
        first_(static_cast<T*>(job.work)),
        second_(first_ + padded_),
        bands_(second_ + padded_) {}

  SHOAL_SIMD_INLINE void read(const Input a) const {
    for (T* zeros = bands_; zeros < band(padded_); zeros += width) store(zeros, Entries<T>{});
    for (std::int64_t i = 0; i < n_; ++i) {
      const R* const from = static_cast<const R*>(a.data) + i * a.row_stride * parts_in<T>;
      T* const to = &at(i, 0);
      for (std::int64_t j = 0; j <= i; ++j)
        to[j * width] = entry_at<T>(from + j * a.col_stride * parts_in<T>);
      to[i * width] = diagonal(i);
    }
  }

  SHOAL_SIMD_INLINE void write(const Output ld) const {
    for (std::int64_t i = 0; i < n_; ++i) {
      T* const to = static_cast<T*>(ld.data) + i * ld.row_stride;
      const T* const from = &at(i, 0);
      for (std::int64_t j = 0; j <= i; ++j) to[j * ld.col_stride] = from[j * width];
      for (std::int64_t j = i + 1; j < n_; ++j) to[j * ld.col_stride] = T{0};
    }
  }

  /// Returns whether it has served.
  [[nodiscard]] SHOAL_SIMD_INLINE bool run(std::int32_t* pivots, std::int64_t step) const {
    for (int k = 0; k < n_;) {
      const auto [last, row] = choose(k);
      if (row != last) interchange(k, last, row);
      if (!(last == k ? eliminate<1>(k) : eliminate<2>(k))) return false;
      pivots[k * step] = pivots[last * step] = last == k ? row + 1 : -row - 1;
      k = last + 1;
    }
    return true;
  }

 private:
  /// The pivot's last row, which is k or k + 1, is to be swapped with `row`.
  struct Choice {
    int last;
    int row;
  };

  /// No sum of a few such numbers overflows.
  static constexpr R limit = Limits<R>::largest / 64;

  /// That of the rows from `top` on, which is a multiple of the width.
  [[nodiscard]] SHOAL_SIMD_INLINE T* band(std::size_t top) const {
    return bands_ + top * (top + width) / 2;
  }
  [[nodiscard]] SHOAL_SIMD_INLINE T& at(std::size_t i, std::size_t j) const {
    return band(i - i % width)[j * width + i % width];
  }

  [[nodiscard]] SHOAL_SIMD_INLINE T mirrored(T entry) const {
    if constexpr (is_complex_v<T>) entry.im *= sign_;
    return entry;
  }
  [[nodiscard]] SHOAL_SIMD_INLINE T diagonal(std::size_t i) const {
    return is_complex_v<T> && sign_ < 0 ? T{real(at(i, i))} : at(i, i);
  }

  [[nodiscard]] SHOAL_SIMD_INLINE Pack<R> under(int row, int top, int col) const {
    return zero_unless(lanes_below<T>(row, top),
                       Pack<R>(load<Entries<T>>(band(top) + col * width)));
  }

  /// The largest abs1 under the diagonal.
  [[nodiscard]] SHOAL_SIMD_INLINE R peak_of_column(int col) const {
    Pack<R> peak = 0;
    for (int top = (col + 1) / width * width; top < n_; top += width) {
      const Entries<T> parts = abs(under(col, top, col)).each;
      peak = max(peak, is_complex_v<T> ? parts + swapped<1>(parts) : parts);
    }
    return largest_of(peak);
  }

  [[nodiscard]] SHOAL_SIMD_INLINE Choice choose(int k) const {
    constexpr auto alpha = static_cast<R>(ldl::pivot_threshold);
    const R corner = abs1(diagonal(k));
    const R in_column = peak_of_column(k);
    const R threshold = alpha * in_column;
    if (!(corner < threshold)) return {k, k};

    int row = k + 1;
    while (row + 1 < n_ && abs1(at(row, k)) != in_column) ++row;
    R in_row = peak_of_column(row);
    for (int j = k; j < row; ++j) in_row = larger(abs1(at(row, j)), in_row);
    // The bound may underflow to zero.
    if (corner > 0 && corner >= threshold * (in_column / in_row)) return {k, k};
    return {abs1(diagonal(row)) >= alpha * in_row ? k : k + 1, row};
  }

  /// In the matrix from k on.
  SHOAL_SIMD_INLINE void interchange(int k, int last, int row) const {
    const auto exchange = [](T& x, T& y) SHOAL_SIMD_LAMBDA {
      const T kept = x;
      x = y;
      y = kept;
    };
    for (int top = (row + 1) / width * width; top < n_; top += width) {
      T* const left = band(top) + last * width;
      T* const right = band(top) + row * width;
      const Pack<R> x = load<Entries<T>>(left);
      const Pack<R> y = load<Entries<T>>(right);
      store(left, select(lanes_below<T>(row, top), y, x).each);
      store(right, select(lanes_below<T>(row, top), x, y).each);
    }
    for (int j = last + 1; j < row; ++j) {
      const T kept = mirrored(at(j, last));
      at(j, last) = mirrored(at(row, j));
      at(row, j) = kept;
    }
    at(row, last) = mirrored(at(row, last));
    exchange(at(last, last), at(row, row));
    if (last > k) exchange(at(last, k), at(row, k));
  }

  /// Takes a pivot of this order. Each entry of the result is checked here, when it is final.
  template <int Order>
  [[nodiscard]] SHOAL_SIMD_INLINE bool eliminate(int k) const {
    const int last = k + Order - 1;
    const T corner = diagonal(k);
    const T end = diagonal(last);
    const T largest = Order == 1 ? corner : at(last, k);
    if (largest == T{0} || !(abs1(corner) + abs1(end) + abs1(largest) <= limit)) return false;
    // As in ldl/pivot_block.hpp.
    const R scale = Order == 1 && !is_complex_v<T> ? 1 : scale_to_one(abs_max(largest));
    const T coupling = largest * scale;
    const T divisor =
        Order == 1 ? coupling : (corner * scale) * (end * scale) - mirrored(coupling) * coupling;

    Mask<R> in_range = Mask<R>::all();
    T* const rows[] = {first_, second_};
    for (int top = (last + 1) / width * width; top < n_; top += width) {
      T* const own = band(top);
      Entries<T> given[Order];
      Entries<T> factors[Order];
      unrolled<Order>([&](int u) SHOAL_SIMD_LAMBDA {
        given[u] = under(last, top, k + u).each;
        store(rows[u] + top, sign_ < 0 ? conjugates<T>(given[u]) : given[u]);
      });
      unrolled<Order>([&](int u) SHOAL_SIMD_LAMBDA {
        Entries<T> x = given[u] * scale;  // NOLINT(misc-const-correctness): a pair changes it
        if constexpr (Order == 2) {
          x = add_times(-(u == 0 ? coupling : mirrored(coupling)), given[1 - u] * scale,
                        times((u == 0 ? end : corner) * scale, x));
        }
        const Pack<R> found = quotient(x, divisor);
        in_range &= abs(found) + abs(Pack<R>(given[u])) <= limit;
        T* const column = own + (k + u) * width;
        store(column, select(lanes_below<T>(last, top), found, load<Entries<T>>(column)).each);
        factors[u] = -found.each;
      });
      const std::int64_t stop = top + width < n_ ? top + width : n_;
      for (std::int64_t j = last + 1; j < stop; ++j) {
        auto x = load<Entries<T>>(own + j * width);
        unrolled<Order>([&](int u) SHOAL_SIMD_LAMBDA { x = add_times(rows[u][j], factors[u], x); });
        store(own + j * width, x);
      }
    }
    at(k, k) = corner;
    at(last, last) = end;
    return !(~in_range).any();
  }

  int n_;
  int padded_;
  R sign_;    ///< of an imaginary part's mirror image
  T* first_;  ///< the pivot's rows of the trailing matrix
  T* second_;
  T* bands_;
};

}  // namespace

template <class T>
void start(Set, const LdlJob& job, const Share&) {
  const Elimination<T> elimination(job);
  elimination.read(job.a);
  *job.served = elimination.run(static_cast<std::int32_t*>(job.pivots.data), job.pivots.row_stride);
  if (*job.served) elimination.write(job.ld);
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(LdlJob);
