// The views that a Job's layout gives one matrix, and its results' way out.
#pragma once

#include "linalg/blocks/staging.hpp"
#include "linalg/spectral/bands.hpp"
#include "linalg/spectral/job.hpp"
#include "linalg/spectral/update.hpp"

namespace shoal::spectral {

/// For a crew's matrices of order N, or of any if N is 0. A warp of 3x3 matrices needs 11 rounds.
template <class T, int N>
inline constexpr int loads_in_flight = N == 3 ? 11 : larger<int>(8, N == 0 ? 64 / sizeof(T) : 0);

/// The memory of one team of a crew.
template <class T>
class SmallStorage {
 public:
  using R = Real<T>;
  using Matrix = MatrixView<T, Memory::on_chip>;

  template <class Lanes>
  SHOAL_DEVICE SmallStorage(const Job& job, const Crew<Lanes>& crew, int team) : job_(job) {
    const auto bytes = static_cast<int>(job.layout.bytes);
    const int before_matrices = team * bytes;
    const int before_scalars = crew.capacity * bytes + team * job.layout.scalar_bytes;
    matrices_ = crew.on_chip + before_matrices;
    scalars_ = reinterpret_cast<R*>(crew.on_chip + before_scalars);
  }

  /// A, then the eigenvectors or U.
  [[nodiscard]] SHOAL_DEVICE Matrix matrix() const { return {array<T>(0), job_.layout.stride}; }
  [[nodiscard]] SHOAL_DEVICE Matrix right() const {
    return {array<T>(job_.layout.right), job_.layout.right_stride};
  }

  /// One for the reduction, then the order of the values.
  [[nodiscard]] SHOAL_DEVICE T* vector() const { return array<T>(job_.layout.vector); }
  [[nodiscard]] SHOAL_DEVICE std::uint8_t* order() const {
    return array<std::uint8_t>(job_.layout.vector);
  }

  [[nodiscard]] SHOAL_DEVICE R* diagonal() const { return scalars_; }
  [[nodiscard]] SHOAL_DEVICE Bands<R> bands() const { return {scalars_, scalars_ + job_.cols}; }

  /// The reflectors' tau, then `spare_bands` if the team has several lanes, then phases.
  [[nodiscard]] SHOAL_DEVICE T* spare() const {
    return reinterpret_cast<T*>(spare_bands().diagonal);
  }
  [[nodiscard]] SHOAL_DEVICE Bands<R> spare_bands() const {
    R* const after = bands().coupling + job_.cols;
    return {after, after + job_.cols};
  }

 private:
  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* array(std::int64_t offset) const {
    return reinterpret_cast<V*>(matrices_ + static_cast<int>(offset));
  }

  const Job& job_;
  std::byte* matrices_ = nullptr;
  R* scalars_ = nullptr;
};

/// A matrix that does not quite fit on chip. Its first columns, which a reduction soon has done
/// with, are in device memory.
template <class T>
struct SplitView {
  using Scalar = T;
  static constexpr Memory memory = Memory::device;

  T* far;
  T* near;
  int far_columns;
  int col_stride;

  [[nodiscard]] SHOAL_DEVICE T* column(int j) const {
    return (j < far_columns ? far : near) +
           std::int64_t{j < far_columns ? j : j - far_columns} * col_stride;
  }
  SHOAL_DEVICE T& operator()(int i, int j) const { return column(j)[i]; }
};

/// As few as compile without spills in the loops that matter.
template <class T, Memory Where>
inline constexpr int divide_registers =
    Where == Memory::on_chip ? 32 + 4 * (sizeof(T) + sizeof(Real<T>)) : 128;

/// The memory of a team that divides and conquers. With Memory::device it may be anywhere.
template <class T, Memory Where>
class DivideStorage {
 public:
  using R = Real<T>;
  using Matrix = std::conditional_t<Where == Memory::on_chip, MatrixView<T, Where>, SplitView<T>>;

  SHOAL_DEVICE DivideStorage(const Job& job, std::int64_t item, std::byte* on_chip)
      : job_(job),
        workspace_(job.workspace + item * job.workspace_stride),
        memory_(Where == Memory::on_chip || job.layout.on_chip ? on_chip : workspace_) {}

  [[nodiscard]] SHOAL_DEVICE Matrix matrix() const {
    if constexpr (Where == Memory::on_chip) {
      return {array<T>(0), job_.layout.stride};
    } else {
      return {reinterpret_cast<T*>(workspace_), array<T>(0), job_.layout.far_columns,
              job_.layout.stride};
    }
  }

  /// One for the reduction, then phases.
  [[nodiscard]] SHOAL_DEVICE T* vector() const { return array<T>(job_.layout.vector); }
  [[nodiscard]] SHOAL_DEVICE T* tau() const { return array<T>(job_.layout.tau); }
  [[nodiscard]] SHOAL_DEVICE MergeArrays<R> arrays() const {
    return {array<std::byte>(job_.layout.merges), job_.cols};
  }

  /// Of the values, once the merges are done.
  [[nodiscard]] SHOAL_DEVICE int* order() const { return arrays().columns(); }

  [[nodiscard]] SHOAL_DEVICE Basis<Matrix> basis(int rows, bool left) const {
    return {matrix(), job_.vectors ? rows : 0, left, array<Packet<T>>(job_.layout.strip)};
  }

 private:
  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* array(std::int64_t offset) const {
    return reinterpret_cast<V*>(memory_ + static_cast<Offset<Where>>(offset));
  }

  const Job& job_;
  std::byte* workspace_;
  std::byte* memory_;
};

template <class Team>
SHOAL_DEVICE void report(const Team& team, const Job& job, std::int64_t item, std::int32_t info) {
  if (team.rank() == 0 && job.info != nullptr) job.info[item] = info;
}

/// Fills the outputs of a failed matrix with NaN, all but the extra columns of a full factor.
template <class T, class Team>
SHOAL_DEVICE void store_failure(const Team& team, const Job& job, std::int64_t item) {
  using R = Real<T>;
  for_lanes(team, 0, job.cols,
            [&](int k) { matrix_of<R>(job.values, item)(k, 0) = not_a_number<R>(); });
  for_steps(team, 0, 2, [&](int side) {
    const Output output = side == 0 ? job.left : job.right;
    if (output.data == nullptr) return;
    store_entries(team, matrix_of<T>(output, item), side == 0 ? job.rows : job.cols, job.cols,
                  [](int, int) { return not_a_number<T>(); });
  });
}

/// Makes the results of a small team NaN, for `store_results`.
template <class Team, class T>
SHOAL_DEVICE void spoil_results(const Team& team, const Job& job, const SmallStorage<T>& own,
                                bool has_order) {
  for_lanes(team, 0, job.left_cols, [&](int j) {
    for_steps(team, 0, job.rows, [&](int i) {
      own.matrix()(i, j) = not_a_number<T>();
      if (job.right.data != nullptr && i < job.cols && j < job.cols)
        own.right()(i, j) = not_a_number<T>();
    });
    if (j >= job.cols) return;
    own.diagonal()[j] = not_a_number<Real<T>>();
    if (has_order) own.order()[j] = static_cast<std::uint8_t>(j);
  });
}

/// Writes out the results of a crew. Those of a fixed order N, if that is not 0, are sorted
/// already.
template <class T, int N, class Lanes>
SHOAL_DEVICE void store_results(const Crew<Lanes>& crew, const Job& job, bool has_right) {
  const auto store = [&]<class V>(const Output& output, int rows, int cols, const auto& entry) {
    const StridedView<V> first = matrix_of<V>(output, crew.first);
    for_each_entry<N == 0 ? 4 : 2>(
        crew, rows, cols, first.by_rows(),
        [&](int k, int i, int j) { return entry(SmallStorage<T>(job, crew, k), i, j); },
        [&](int k, int i, int j, V value) { (&first(i, j))[k * output.batch_stride] = value; });
  };
  const int n = N > 0 ? N : job.cols;
  const auto sorted = [&](const SmallStorage<T>& own, int j) {
    return N > 0 || j >= n ? j : own.order()[j];
  };

  store.template operator()<Real<T>>(job.values, n, 1, [&](const SmallStorage<T>& own, int i, int) {
    return own.diagonal()[sorted(own, i)];
  });
  if (!job.vectors) return;
  store.template operator()<T>(
      job.left, N > 0 ? N : job.rows, N > 0 ? N : job.left_cols,
      [&](const SmallStorage<T>& own, int i, int j) { return own.matrix()(i, sorted(own, j)); });
  if (!has_right) return;
  store.template operator()<T>(job.right, n, n, [&](const SmallStorage<T>& own, int i, int j) {
    return conj(own.right()(i, sorted(own, j)));
  });
}

}  // namespace shoal::spectral
