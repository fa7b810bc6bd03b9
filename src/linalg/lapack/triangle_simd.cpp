// Substitution with a triangle that is read once, in the order of its memory, a few lines at a
// time. For one right-hand side the vectors lie along those lines. For more, each side has a lane.
#include "linalg/lapack/triangle_job.hpp"
#include "platform/simd/entries.hpp"
#include "platform/simd/kernel.hpp"

namespace shoal::simd::inline SHOAL_SIMD_SET {
namespace {

/// Counts the unknowns in the order in which they are found, which makes the triangle a lower one.
template <class T>
struct System {
  using R = Real<T>;

  const R* corner;
  std::int64_t down;
  std::int64_t across;
  T* first_row;
  std::int64_t step;
  int n;
  bool upper;
  bool unit_diagonal;

  SHOAL_SIMD_INLINE explicit System(const TriangleJob& job)
      : corner(static_cast<const R*>(job.a)),
        down(job.row_stride * parts_in<T>),
        across(job.col_stride * parts_in<T>),
        first_row(static_cast<T*>(job.x)),
        step(job.step),
        n(job.n),
        upper(job.upper),
        unit_diagonal(job.unit_diagonal) {
    if (!upper) return;
    corner = at(n - 1, n - 1);
    first_row = row(n - 1);
    down = -down;
    across = -across;
    step = -step;
  }

  [[nodiscard]] SHOAL_SIMD_INLINE const R* at(std::int64_t i, std::int64_t j) const {
    return corner + i * down + j * across;
  }
  SHOAL_SIMD_INLINE T operator()(std::int64_t i, std::int64_t j) const {
    return entry_at<T>(at(i, j));
  }
  [[nodiscard]] SHOAL_SIMD_INLINE T* row(std::int64_t i) const { return first_row + i * step; }

  /// Where unknown k is in memory.
  [[nodiscard]] SHOAL_SIMD_INLINE int place(int k) const { return upper ? n - 1 - k : k; }

  /// A number or a vector, over diagonal entry k.
  template <class X>
  [[nodiscard]] SHOAL_SIMD_INLINE X divided(X x, int k) const {
    if (unit_diagonal) return x;
    const T pivot = (*this)(k, k);
    if constexpr (is_complex_v<T>) {
      const R scale = scale_to_one(abs_max(pivot));
      const T scaled = pivot * scale;
      const T inverse = conj(scaled) * (1 / abs_squared(scaled)) * scale;
      if constexpr (std::is_same_v<X, T>) {
        return x * inverse;
      } else {
        return times(inverse, x);
      }
    } else {
      return x / pivot;
    }
  }
};

/// rest - a x
template <class T>
SHOAL_SIMD_INLINE T subtract_times(T a, T x, T rest) {
  if constexpr (is_complex_v<T>) {
    return {fused(a.im, x.im, fused(-a.re, x.re, rest.re)),
            fused(-a.im, x.re, fused(-a.re, x.im, rest.im))};
  } else {
    return fused(-a, x, rest);
  }
}

template <class T>
struct OneSide {
  using R = Real<T>;
  static constexpr int block = 4;
  static constexpr int width = lanes<R>;

  System<T> a;
  T* work;  ///< in the order of memory

  /// Turns what is left of `count` right-hand sides into unknowns.
  SHOAL_SIMD_INLINE void solve_block(int first, int count, T (&x)[block]) const {
    unrolled<block>([&](int r) SHOAL_SIMD_LAMBDA {
      if (r >= count) return;
      unrolled<block - 1>([&](int c) SHOAL_SIMD_LAMBDA {
        if (c < r) x[r] = subtract_times(a(first + r, first + c), x[c], x[r]);
      });
      *a.row(first + r) = work[a.place(first + r)] = x[r] = a.divided(x[r], first + r);
    });
  }

  /// `work` gathers the unknowns. The latest block of them stays in registers, so that no product
  /// of vectors waits for it.
  void by_rows() const {
    T x[block] = {};
    int done = 0;
    for (int count = (a.n - 1) % block + 1; done < block && done < a.n; count = block) {
      unrolled<block>([&](int r) SHOAL_SIMD_LAMBDA {
        if (r >= count) return;
        x[r] = *a.row(done + r);
        for (int j = 0; j < done; ++j)
          x[r] = subtract_times(a(done + r, j), work[a.place(j)], x[r]);
      });
      solve_block(done, count, x);
      done += count;
    }
    for (; done < a.n; done += block) {
      const int older = done - block;
      const int lowest = a.upper ? larger(older - 1, 0) : 0;
      const R* const known = reinterpret_cast<const R*>(work + a.place(lowest));
      const R* const rows = a.at(done, lowest);
      Dot<T> sums[block];
      const auto take = [&](int j, const auto& from) SHOAL_SIMD_LAMBDA {
        const Entries<T> some = from(known + j);
        unrolled<block>([&](int r)
                            SHOAL_SIMD_LAMBDA { sums[r].add(some, from(rows + r * a.down + j)); });
      };
      // From the oldest unknowns to the newest.
      const int rest = older * parts_in<T> % width;
      const int whole = older * parts_in<T> - rest;
      for (int j = 0; j < whole; j += width) {
        take(a.upper ? rest + whole - width - j : j,
             [](const R* at) SHOAL_SIMD_LAMBDA { return load<Entries<T>>(at); });
      }
      if (rest > 0)
        take(a.upper ? 0 : whole,
             [&](const R* at) SHOAL_SIMD_LAMBDA { return load_first(at, rest); });
      T next[block];
      unrolled<block>([&](int r) SHOAL_SIMD_LAMBDA {
        next[r] = *a.row(done + r) - sums[r].total();
        unrolled<block>([&](int c) SHOAL_SIMD_LAMBDA {
          next[r] = subtract_times(a(done + r, older + c), x[c], next[r]);
        });
      });
      unrolled<block>([&](int r) SHOAL_SIMD_LAMBDA { x[r] = next[r]; });
      solve_block(done, block, x);
    }
  }

  /// `work` holds what is left of the right-hand side.
  void by_columns() const {
    for (int k = 0; k < a.n; ++k) work[a.place(k)] = *a.row(k);
    store(work + a.n, Entries<T>{});
    for (int done = 0; done < a.n; done += block) {
      const int count = a.n - done < block ? a.n - done : block;
      T x[block] = {};
      unrolled<block>([&](int r) SHOAL_SIMD_LAMBDA {
        if (r < count) x[r] = work[a.place(done + r)];
      });
      solve_block(done, count, x);
      const int length = (a.n - done - count) * parts_in<T>;
      if (length == 0) return;
      const int lowest = a.upper ? a.n - 1 : done + block;
      R* const rest = reinterpret_cast<R*>(work + a.place(lowest));
      const R* const columns = a.at(lowest, done);
      const auto take = [&](int i, const auto& from) SHOAL_SIMD_LAMBDA {
        Entries<T> straight{};
        Entries<T> turned{};
        unrolled<block>([&](int c) SHOAL_SIMD_LAMBDA {
          const Entries<T> column = from(columns + c * a.across + i);
          straight = fused(broadcast(real(x[c])), column, straight);
          turned = fused(broadcast(imag(x[c])), column, turned);
        });
        if constexpr (is_complex_v<T>) straight += times_i<T>(turned);
        store(rest + i, load<Entries<T>>(rest + i) - straight);
      };
      int i = 0;
      for (; i + width <= length; i += width)
        take(i, [](const R* at) SHOAL_SIMD_LAMBDA { return load<Entries<T>>(at); });
      if (i < length)
        take(i, [&](const R* at) SHOAL_SIMD_LAMBDA { return load_first(at, length - i); });
    }
  }
};

template <class T, int Vectors>
struct Strip {
  /// The sums of a block fill eight registers.
  static constexpr int block = 8 / Vectors;
  static constexpr int tile = block * Vectors;

  System<T> a;

  [[nodiscard]] SHOAL_SIMD_INLINE Entries<T> get(std::int64_t i, int v) const {
    return load<Entries<T>>(a.row(i) + v * entries_in_vector<T>);
  }

  SHOAL_SIMD_INLINE void set(std::int64_t i, int v, Entries<T> x) const {
    store(a.row(i) + v * entries_in_vector<T>, x);
  }

  /// Finds `count` rows of unknowns, to which those before have been applied.
  __attribute__((noinline)) void solve_block(int first, int count) const {
    const Strip own = *this;  // a copy, which no store can alias
    Entries<T> x[block][Vectors];
    unrolled<tile>([&](int u) SHOAL_SIMD_LAMBDA {
      const int r = u / Vectors;
      const int v = u % Vectors;
      if (r >= count) return;
      x[r][v] = own.get(first + r, v);
      unrolled<block - 1>([&](int c) SHOAL_SIMD_LAMBDA {
        if (c < r) x[r][v] = add_times(-own.a(first + r, first + c), x[c][v], x[r][v]);
      });
      x[r][v] = own.a.divided(x[r][v], first + r);
      own.set(first + r, v, x[r][v]);
    });
  }

  void by_rows() const {
    const Strip own = *this;
    const int head = (a.n - 1) % block + 1;
    solve_block(0, head);
    for (int done = head; done < a.n; done += block) {
      Entries<T> sums[tile] = {};
      for (int j = 0; j < done; ++j) {
        unrolled<tile>([&](int u) SHOAL_SIMD_LAMBDA {
          sums[u] = add_times(own.a(done + u / Vectors, j), own.get(j, u % Vectors), sums[u]);
        });
      }
      unrolled<tile>([&](int u) SHOAL_SIMD_LAMBDA {
        const int i = done + u / Vectors;
        own.set(i, u % Vectors, own.get(i, u % Vectors) - sums[u]);
      });
      solve_block(done, block);
    }
  }

  void by_columns() const {
    const Strip own = *this;
    int done = 0;
    for (; done + block < a.n; done += block) {
      solve_block(done, block);
      Entries<T> found[tile];
      unrolled<tile>(
          [&](int u) SHOAL_SIMD_LAMBDA { found[u] = -own.get(done + u / Vectors, u % Vectors); });
      for (int i = done + block; i < own.a.n; ++i) {
        Entries<T> rest[Vectors];
        Entries<T> turned[Vectors] = {};
        unrolled<tile>([&](int u) SHOAL_SIMD_LAMBDA {
          const int v = u % Vectors;
          const T entry = own.a(i, done + u / Vectors);
          rest[v] = fused(broadcast(real(entry)), found[u], u == v ? own.get(i, v) : rest[v]);
          turned[v] = fused(broadcast(imag(entry)), found[u], turned[v]);
        });
        unrolled<Vectors>([&](int v) SHOAL_SIMD_LAMBDA {
          own.set(i, v, is_complex_v<T> ? rest[v] + times_i<T>(turned[v]) : rest[v]);
        });
      }
    }
    solve_block(done, a.n - done);
  }
};

}  // namespace

template <class T>
void start(Set, const TriangleJob& job, const Share&) {
  const auto solve = [&](const auto& by) { job.col_stride == 1 ? by.by_rows() : by.by_columns(); };
  const System<T> a(job);
  if (job.vectors == 0) return solve(OneSide<T>{a, static_cast<T*>(job.work)});
  if (job.vectors == 1) return solve(Strip<T, 1>{a});
  solve(Strip<T, most_vectors_of_sides>{a});
}

}  // namespace shoal::simd::inline SHOAL_SIMD_SET

SHOAL_SIMD_LAUNCH_BY_DTYPE(TriangleJob);
