#include "linalg/lapack/passes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "linalg/lapack/vector.hpp"
#include "team/phase.hpp"

namespace shoal::lapack {
namespace {

/// Transposes a square tile whose lines each fill a vector. The steps are in bytes.
template <int EntryBytes>
void transpose_tile(const std::byte* from, std::int64_t from_step, std::byte* to,
                    std::int64_t to_step) {
  using Lane = std::conditional_t<EntryBytes == 4, std::uint32_t, std::uint64_t>;
  const auto line = [&](int k) { return vector_at<Lane>(from + k * from_step); };
  const auto store = [&](int k, Vector<Lane> lanes) {
    std::memcpy(to + k * to_step, &lanes, vector_bytes);
  };
  if constexpr (EntryBytes == 4) {
    const auto a = __builtin_shufflevector(line(0), line(1), 0, 4, 1, 5);
    const auto b = __builtin_shufflevector(line(2), line(3), 0, 4, 1, 5);
    const auto c = __builtin_shufflevector(line(0), line(1), 2, 6, 3, 7);
    const auto d = __builtin_shufflevector(line(2), line(3), 2, 6, 3, 7);
    store(0, __builtin_shufflevector(a, b, 0, 1, 4, 5));
    store(1, __builtin_shufflevector(a, b, 2, 3, 6, 7));
    store(2, __builtin_shufflevector(c, d, 0, 1, 4, 5));
    store(3, __builtin_shufflevector(c, d, 2, 3, 6, 7));
  } else if constexpr (EntryBytes == 8) {
    const auto a = line(0);
    const auto b = line(1);
    store(0, __builtin_shufflevector(a, b, 0, 2));
    store(1, __builtin_shufflevector(a, b, 1, 3));
  } else {
    store(0, line(0));
  }
}

template <class T>
void copy_entries(const ConstMatrix<T> from, const Matrix<T> to) {
  const bool is_wide = from.cols > from.rows;
  const ConstMatrix<T> source = from.transposed(is_wide);
  const Matrix<T> target = to.transposed(is_wide);
  for (Int j = 0; j < source.cols; ++j) {
    for (Int i = 0; i < source.rows; ++i) target(i, j) = source(i, j);
  }
}

/// From contiguous rows to contiguous columns, by strips of rows that stay in the cache whatever
/// their stride.
template <class T>
void transpose_block(const ConstMatrix<T> from, const Matrix<T> to) {
  constexpr int tile = vector_bytes / sizeof(T);
  constexpr int strip = 8;
  const std::int64_t from_step = from.row_stride * std::int64_t{sizeof(T)};
  const std::int64_t to_step = to.col_stride * std::int64_t{sizeof(T)};
  const Int rows = from.rows / tile * tile;
  const Int cols = from.cols / tile * tile;
  const auto move_strip = [&]<int Height>(Int first) {
    const auto* const source = reinterpret_cast<const std::byte*>(from.at(first, 0));
    auto* const target = reinterpret_cast<std::byte*>(&to(first, 0));
    for (std::int64_t j = 0; j < cols; j += tile) {
      for (int i = 0; i < Height; i += tile) {
        transpose_tile<sizeof(T)>(source + i * from_step + j * sizeof(T), from_step,
                                  target + j * to_step + i * sizeof(T), to_step);
      }
    }
  };
  Int done = 0;
  for (; done + strip <= rows; done += strip) move_strip.template operator()<strip>(done);
  for (; done < rows; done += tile) move_strip.template operator()<tile>(done);
  const auto move_edge = [&](Int row, Int col, Int height, Int width) {
    if (height > 0 && width > 0)
      copy_entries(from.block(row, col, height, width), to.block(row, col, height, width));
  };
  move_edge(0, cols, rows, from.cols - cols);
  move_edge(rows, 0, from.rows - rows, from.cols);
}

/// Calls `body(first, count)` with runs of contiguous entries that cover the matrix.
template <class T, class Body>
void for_runs(const ConstMatrix<T>& given, const Body& body) {
  if (given.rows == 0 || given.cols == 0) return;
  const ConstMatrix<T> a = given.transposed(!given.by_columns());
  if (a.row_stride == 1 && (a.cols == 1 || a.col_stride == a.rows)) {
    body(a.parts, std::int64_t{a.rows} * a.cols);
    return;
  }
  const Int length = a.row_stride == 1 ? a.rows : 1;
  for (Int j = 0; j < a.cols; ++j) {
    for (Int i = 0; i < a.rows; i += length) body(a.at(i, j), length);
  }
}

/// The extremes of each lane, in several vectors so that no comparison waits for the one before.
template <class T, bool WithLeast>
class Survey {
  using R = Real<T>;
  using Lanes = Vector<R>;
  using Bits = Vector<BitsOf<R>>;
  static constexpr int width = vector_bytes / sizeof(R);
  static constexpr int chains = 4;
  static constexpr R infinity = std::numeric_limits<R>::infinity();

 public:
  Survey() { std::fill_n(least_, chains, Lanes{} + infinity); }

  void add(const R* parts, std::int64_t entries) {
    const std::int64_t count = entries * (is_complex_v<T> ? 2 : 1);
    std::int64_t done = 0;
    for (; done + std::int64_t{chains} * width <= count; done += std::int64_t{chains} * width) {
      for (int k = 0; k < chains; ++k) take(k, vector_at<R>(parts + done + k * width));
    }
    for (; done + width <= count; done += width) take(0, vector_at<R>(parts + done));
    if (done == count) return;
    Lanes rest{};
    for (int k = 0; k < width - 1; ++k) rest[k] = done + k < count ? parts[done + k] : 0;
    take(1, rest);
  }

  [[nodiscard]] Extremes<R> result() const {
    Extremes<R> found{0, infinity};
    for (int k = 0; k < chains; ++k) {
      for (int lane = 0; lane < width; ++lane) {
        found.peak = larger(found.peak, nans_[lane] != 0 ? infinity : peak_[k][lane]);
        found.least = smaller(found.least, least_[k][lane]);
      }
    }
    return found;
  }

 private:
  void take(int chain, Lanes parts) {
    nans_ |= reinterpret_cast<Bits>(parts != parts);  // NOLINT(misc-redundant-expression)
    auto size = reinterpret_cast<Lanes>(reinterpret_cast<Bits>(parts) & (~BitsOf<R>{0} >> 1U));
    peak_[chain] = peak_[chain] > size ? peak_[chain] : size;
    if constexpr (WithLeast) {
      if constexpr (is_complex_v<T>) {
        const Lanes other = with_parts_swapped(size);
        size = size > other ? size : other;
      }
      // A zero becomes a NaN, which loses the comparison.
      size =
          reinterpret_cast<Lanes>(reinterpret_cast<Bits>(size) | reinterpret_cast<Bits>(size == 0));
      least_[chain] = size < least_[chain] ? size : least_[chain];
    }
  }

  static Lanes with_parts_swapped(Lanes lanes) {
    if constexpr (width == 2) {
      return __builtin_shufflevector(lanes, lanes, 1, 0);
    } else {
      return __builtin_shufflevector(lanes, lanes, 1, 0, 3, 2);
    }
  }

  Lanes peak_[chains] = {};
  Lanes least_[chains];
  Bits nans_ = {};
};

template <bool WithLeast, class T>
Extremes<Real<T>> survey(const ConstMatrix<T>& a) {
  Survey<T, WithLeast> seen;
  for_runs(a, [&](const Real<T>* parts, std::int64_t count) { seen.add(parts, count); });
  return seen.result();
}

template <class T, class Change>
void transform(const Matrix<T>& a, const Change& change) {
  for_runs(a, [&](const Real<T>* parts, std::int64_t count) {
    T* const first = reinterpret_cast<T*>(const_cast<Real<T>*>(parts));
    std::transform(first, first + count, first, change);
  });
}

}  // namespace

template <class T>
void copy(const ConstMatrix<T>& from, const Matrix<T>& to) {
  if (from.rows == 0 || from.cols == 0 || from.parts == to.parts) return;
  const ConstMatrix<T> source = from.transposed(!to.by_columns());
  const Matrix<T> target = to.transposed(!to.by_columns());
  if (target.row_stride == 1 && source.row_stride == 1) {
    const bool is_one_run = source.col_stride == source.rows && target.col_stride == source.rows;
    const std::size_t bytes = sizeof(T) * source.rows * (is_one_run ? source.cols : 1);
    for (Int j = 0; j < (is_one_run ? 1 : source.cols); ++j)
      std::memcpy(&target(0, j), source.at(0, j), bytes);
    return;
  }
  // A block's pages fit the TLB, and a thin one's entries the cache.
  constexpr Int side = 128;
  const auto move =
      target.row_stride == 1 && source.col_stride == 1 ? transpose_block<T> : copy_entries<T>;
  for (std::int64_t col = 0; col < source.cols; col += side) {
    for (std::int64_t row = 0; row < source.rows; row += side) {
      const auto block = [&, i = static_cast<Int>(row), j = static_cast<Int>(col)](const auto& a) {
        return a.block(i, j, std::min(side, a.rows - i), std::min(side, a.cols - j));
      };
      move(block(source), block(target));
    }
  }
}

template <class T>
void clear_below(const Matrix<T>& a, Int subdiagonals) {
  const auto clear = [](T* first, Int count) { std::memset(first, 0, sizeof(T) * count); };
  if (a.row_stride == 1) {
    for (Int j = 0; j < std::min(a.cols, a.rows - subdiagonals - 1); ++j)
      clear(&a(j + subdiagonals + 1, j), a.rows - j - subdiagonals - 1);
  } else {
    for (Int i = subdiagonals + 1; i < a.rows; ++i)
      clear(&a(i, 0), std::min(a.cols, i - subdiagonals));
  }
}

template <class T>
void copy_lower(const ConstMatrix<T>& from, const Matrix<T>& to, bool hermitian) {
  const Int n = from.rows;
  const Int panel = n <= 128 ? 16 : 64;
  for (Int k = 0; k < n; k += panel) {
    const Int width = std::min(panel, n - k);
    copy(from.block(k, k, n - k, width), to.block(k, k, n - k, width));
  }
  clear_below(to.transposed());
  for (Int k = 0; is_complex_v<T> && hermitian && k < n; ++k) to(k, k) = real(to(k, k));
}

template <class T>
void conjugate(const Matrix<T>& a) {
  if constexpr (is_complex_v<T>) transform(a, [](T entry) { return conj(entry); });
}

template <class T>
void scale(const Matrix<T>& a, Real<T> factor) {
  if (factor != 1) transform(a, [factor](T entry) { return entry * factor; });
}

template <class T>
Real<T> peak(const ConstMatrix<T>& a) {
  return survey<false>(a).peak;
}

template <class T>
Real<T> sum_of_squares(const ConstMatrix<T>& a) {
  using R = Real<T>;
  constexpr std::int64_t width = vector_bytes / sizeof(R);
  R total = 0;
  for_runs(a, [&](const R* parts, std::int64_t entries) {
    const std::int64_t count = entries * (is_complex_v<T> ? 2 : 1);
    Vector<R> sums[2] = {};
    std::int64_t done = 0;
    for (; done + 2 * width <= count; done += 2 * width) {
      for (int k = 0; k < 2; ++k) {
        const Vector<R> lanes = vector_at<R>(parts + done + k * width);
        sums[k] += lanes * lanes;
      }
    }
    for (; done < count; ++done) total += parts[done] * parts[done];
    for (int k = 0; k < width; ++k) total += sums[0][k] + sums[1][k];
  });
  return total;
}

template <class T>
Extremes<Real<T>> extremes(const ConstMatrix<T>& a) {
  return survey<true>(a);
}

template <class T>
std::optional<Real<T>> scale_for_lapack(const Matrix<T>& a, int highest_exponent) {
  using R = Real<T>;
  const R largest = peak(a);
  if (!is_finite(largest)) return std::nullopt;
  const int exponent = largest == 0 ? 0 : std::ilogb(largest);
  const int shift = std::clamp(exponent, -unscaled_exponent<R>, highest_exponent) - exponent;
  const R factor = std::ldexp(R{1}, shift);
  scale(a, factor);
  return 1 / factor;
}

template <class T>
T fix_phase(T* vector, Int length) {
  using R = Real<T>;
  // The peak has at least the modulus of the largest part, so few entries need a closer look.
  const R part = peak(columns(vector, length));
  const R floor = PeakSearch<T>::tie * (part * part);
  PeakSearch<T> search;
  for (Int i = length - 1; i >= 0; --i) {
    if (abs_squared(vector[i]) >= floor) [[unlikely]]
      search.offer(i, vector[i]);
  }
  const T phase = phase_for(search.entry);
  if (!(phase == T{1})) transform(columns(vector, length), [phase](T x) { return x * phase; });
  vector[search.row] = real(vector[search.row]);
  return phase;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define SHOAL_INSTANTIATE(T)                                               \
  template void copy(const ConstMatrix<T>&, const Matrix<T>&);             \
  template void clear_below(const Matrix<T>&, Int);                        \
  template void copy_lower(const ConstMatrix<T>&, const Matrix<T>&, bool); \
  template void conjugate(const Matrix<T>&);                               \
  template void scale(const Matrix<T>&, Real<T>);                          \
  template Real<T> peak(const ConstMatrix<T>&);                            \
  template Real<T> sum_of_squares(const ConstMatrix<T>&);                  \
  template Extremes<Real<T>> extremes(const ConstMatrix<T>&);              \
  template std::optional<Real<T>> scale_for_lapack(const Matrix<T>&, int); \
  template T fix_phase(T*, Int)
// NOLINTEND(bugprone-macro-parentheses)

SHOAL_INSTANTIATE(float);
SHOAL_INSTANTIATE(double);
SHOAL_INSTANTIATE(Complex<float>);
SHOAL_INSTANTIATE(Complex<double>);
#undef SHOAL_INSTANTIATE

}  // namespace shoal::lapack
