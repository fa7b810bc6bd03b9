// The kernel that eigh and svd share where a warp has several matrices: its crew loads them, each
// team solves its own, and the crew stores the results. A Solver has
//
//   hermitian                       whether only the lower triangle is read, and there is no V
//   max_registers<T, N>
//   in_registers<N>(job, storage)   for one lane; leaves the results sorted
//   on_chip(team, job, storage)     leaves them in `storage.order()`
//
// and both functions return the matrix's info.
#pragma once

#include "linalg/eigh_svd/bands.hpp"
#include "linalg/eigh_svd/launch.hpp"
#include "platform/kernel.hpp"
#include "team/staging.hpp"

namespace shoal::eigh_svd {

/// The memory of one team of a crew.
template <class T>
class SmallStorage {
 public:
  using R = Real<T>;
  using Matrix = MatrixView<T, Memory::on_chip>;

  template <concepts::Team Lanes>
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

  /// Workspace for the reduction; later `order`, the permutation that sorts the values.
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

/// Makes the results of a small team NaN, for `store_results`.
template <concepts::Team Team, class T>
SHOAL_DEVICE void fill_results_with_nan(const Team& team, const Job& job,
                                        const SmallStorage<T>& own, bool has_order) {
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
template <class T, int N, concepts::Team Lanes>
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

/// For order N in registers, or for any shape on chip if N is 0.
template <class Solver, class T, int N>
struct SmallKernel {
  static constexpr int max_registers = Solver::template max_registers<T, N>;
  /// A warp loads its 3x3 matrices in 11 rounds.
  static constexpr int loads_in_flight =
      N == 3 ? 11 : larger<int>(8, 64 / sizeof(T) * (N == 0 ? 1 : 0));

  Job job;

  template <concepts::Team Team, concepts::Team Lanes>
  SHOAL_DEVICE void operator()(const Team& team, const Crew<Lanes>& crew) const {
    const int rows = N > 0 ? N : job.rows;
    const int cols = N > 0 ? N : job.cols;
    const InputView<T> first(job.a, crew.first);
    for_each_entry<loads_in_flight, Solver::hermitian>(
        crew, rows, cols, first.by_rows(),
        [&](int k, int i, int j) { return first.later(k)(i, j); },
        [&](int k, int i, int j, T value) {
          const auto a = SmallStorage<T>(job, crew, k).matrix();
          if constexpr (Solver::hermitian) {
            set_mirrored(a, i, j, value, job.transposed);
          } else {
            a(i, j) = value;
          }
        });
    const SmallStorage<T> own(job, crew, crew.own);
    if (N == 0) clear_padding(team, own.matrix(), rows, cols);
    crew.lanes.sync();

    if (crew.own < crew.count) {
      std::int32_t info = info_ok;
      if constexpr (N > 0) {
        info = Solver::template in_registers<N>(job, own);
      } else {
        info = Solver::on_chip(team, job, own);
      }
      if (info != info_ok) fill_results_with_nan(team, job, own, N == 0);
      if (team.rank() == 0 && job.info != nullptr) job.info[crew.first + crew.own] = info;
    }
    crew.lanes.sync();
    store_results<T, N>(crew, job, !Solver::hermitian);
  }
};

template <Target Where, class Solver, class T, int N>
void launch_jacobi(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue) {
  if (job.cols == N) {
    for_each_crew<TeamKind::lane>(SmallKernel<Solver, T, N>{job}, batch, shape, queue);
  } else if constexpr (N > min_jacobi_order) {
    launch_jacobi<Where, Solver, T, N - 1>(job, batch, shape, queue);
  }
}

template <Target Where, class T, class Solver>
void start(const SmallJob<Solver>& work, Queue queue) {
  if (work.job.method == Method::jacobi) {
    launch_jacobi<Where, Solver, T, max_jacobi_order>(work.job, work.count, work.shape, queue);
  } else {
    for_each_crew<TeamKind::lane, TeamKind::group>(SmallKernel<Solver, T, 0>{work.job}, work.count,
                                                   work.shape, queue);
  }
}

}  // namespace shoal::eigh_svd
