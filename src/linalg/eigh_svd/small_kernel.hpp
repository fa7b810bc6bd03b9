// The kernel that eigh and svd share where a warp has several matrices: its crew loads them, each
// team solves its own, and the crew stores the results. A Solver has
//
//   hermitian                       whether only the lower triangle is read, and there is no V
//   max_registers<T, N>
//   in_registers<N>(job, storage)   for one lane; leaves the results sorted
//   reduce(team, job, storage)      leaves the bands, and the factors that lead to them
//   reduce_in(m, job, storage)      the same for a square matrix, by way of a RegisterMatrix
//   diagonalize(team, job, storage, exponent)   leaves the results in `storage.order()`
//
// `in_registers` and `diagonalize` return the matrix's info.
#pragma once

#include "linalg/eigh_svd/bands.hpp"
#include "linalg/eigh_svd/launch.hpp"
#include "linalg/eigh_svd/recomposition.hpp"
#include "platform/kernel.hpp"
#include "team/register_matrix.hpp"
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
                                        const SmallStorage<T>& own, bool has_right,
                                        bool has_order) {
  for_lanes(team, 0, job.left_cols, [&](int j) {
    for_steps(team, 0, job.rows, [&](int i) {
      own.matrix()(i, j) = not_a_number<T>();
      if (has_right && i < job.cols && j < job.cols) own.right()(i, j) = not_a_number<T>();
    });
    if (j >= job.cols) return;
    own.diagonal()[j] = not_a_number<Real<T>>();
    if (has_order) own.order()[j] = static_cast<std::uint8_t>(j);
  });
}

/// Writes `entry(storage, i, j)` to an output for each team of a crew.
template <class T, int N, concepts::Team Lanes, class Entry>
SHOAL_DEVICE void store_by_crew(const Crew<Lanes>& crew, const Job& job, const Output& output,
                                int rows, int cols, const Entry& entry) {
  store_entries<N == 0 ? 4 : 2>(crew, output, rows, cols, [&](int k, int i, int j) {
    return entry(SmallStorage<T>(job, crew, k), i, j);
  });
}

/// Writes out the results of a crew. Those of a fixed order N, if that is not 0, are sorted
/// already.
template <class T, int N, concepts::Team Lanes>
SHOAL_DEVICE void store_results(const Crew<Lanes>& crew, const Job& job, bool has_right) {
  const int n = N > 0 ? N : job.cols;
  const auto sorted = [&](const SmallStorage<T>& own, int j) {
    return N > 0 || j >= n ? j : own.order()[j];
  };

  store_by_crew<T, N>(crew, job, job.values, n, 1, [&](const SmallStorage<T>& own, int i, int) {
    return own.diagonal()[sorted(own, i)];
  });
  if (!job.vectors) return;
  store_by_crew<T, N>(
      crew, job, job.left, N > 0 ? N : job.rows, N > 0 ? N : job.left_cols,
      [&](const SmallStorage<T>& own, int i, int j) { return own.matrix()(i, sorted(own, j)); });
  if (!has_right) return;
  store_by_crew<T, N>(crew, job, job.right, n, n, [&](const SmallStorage<T>& own, int i, int j) {
    return conj(own.right()(i, sorted(own, j)));
  });
}

/// One team's `job.function`, from the factors in its storage, into `result` and `hermitian`.
template <bool IsEigh, int N, concepts::Team Team, class T, class Out>
SHOAL_DEVICE void recompose(const Team& team, const Job& job, std::int64_t item,
                            const SmallStorage<T>& own, T* weights, const Out& result,
                            const Out& hermitian) {
  OneTeam<Team> workers{team};
  const int n = N > 0 ? N : job.cols;
  const auto fixed = [](MatrixView<T, Memory::on_chip> view) {
    return N > 0 ? decltype(view){view.data, N} : view;
  };
  const auto value = [&](int k) { return own.diagonal()[k]; };
  const int first = N > 0 ? 0 : own.order()[0];
  const int last = N > 0 ? N - 1 : own.order()[n - 1];
  bool is_outside = false;
  if constexpr (IsEigh) {
    const ScalarFunction<T> f(job.function, n, value(first), value(last));
    const bool is_defined = store_weighted(
        workers, n, fixed(own.matrix()), [&](int k) { return f(value(k)); }, weights, result);
    is_outside = !is_defined && !std::isnan(value(0));
  } else {
    const SingularFactors svd(InputView<T>(job.a, item), N > 0 ? N : job.rows, n, first, last,
                              fixed(own.matrix()), value, fixed(own.right()));
    const PolarOutcome outcome = store_polar<T>(workers, job.function, svd, result, hermitian);
    if (outcome.negates && team.rank() == 0 && job.values.data != nullptr)
      matrix_of<Real<T>>(job.values, item)(n - 1, 0) = -value(last);
    is_outside = outcome.overflows;
  }
  if (is_outside && team.rank() == 0 && job.info != nullptr) job.info[item] = info_outside_domain;
}

/// Writes out `job.function` for a crew. It overwrites the factors of a fixed order N.
template <bool IsEigh, class T, int N, concepts::Team Team, concepts::Team Lanes>
SHOAL_DEVICE void store_function(const Team& team, const Crew<Lanes>& crew, const Job& job) {
  const SmallStorage<T> own(job, crew, crew.own);
  const std::int64_t item = crew.first + crew.own;
  if constexpr (N == 0) {
    if (crew.own >= crew.count) return;
    recompose<IsEigh, N>(team, job, item, own, own.spare(), matrix_of<T>(job.result, item),
                         matrix_of<T>(IsEigh ? job.result : job.hermitian, item));
  } else {
    if (crew.own < crew.count) {
      using View = MatrixView<T, Memory::on_chip>;
      T weights[N];
      T result[N * N];
      T hermitian[N * N];
      recompose<IsEigh, N>(RegisterTeam<N>{}, job, item, own, weights, View{result, N},
                           View{hermitian, N});
      unrolled<N * N>([&](int k) {
        own.matrix().data[k] = result[k];
        if constexpr (!IsEigh) own.right().data[k] = hermitian[k];
      });
    }
    crew.lanes.sync();
    store_by_crew<T, N>(crew, job, job.result, N, N, [](const SmallStorage<T>& each, int i, int j) {
      return each.matrix()(i, j);
    });
    if constexpr (!IsEigh) {
      store_by_crew<T, N>(
          crew, job, job.hermitian, N, N,
          [](const SmallStorage<T>& each, int i, int j) { return each.right()(i, j); });
    }
  }
}

/// For order N in registers, or for any shape on chip if N is 0. With a `Tile`, that is reduced in
/// registers.
template <class Solver, class T, int N, RegisterTile Tile = RegisterTile{}>
struct SmallKernel {
  static constexpr int max_registers =
      Tile.rows > 0 ? Tile.registers : Solver::template max_registers<T, N>;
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

    const Screening screening = N == 0 && crew.own < crew.count
                                    ? screen_and_scale(team, own.matrix(), rows, cols)
                                    : Screening{};
    if constexpr (Tile.rows > 0) {  // by all the teams together, whatever their matrices hold
      const Team together = Team::in_lockstep(team.size());
      together.sync();
      Solver::reduce_in(RegisterMatrix<T, Tile, Team>(together, job.col_lanes, cols), job, own);
    }
    if (crew.own < crew.count) {
      std::int32_t info = info_not_finite;
      if constexpr (N > 0) {
        info = Solver::template in_registers<N>(job, own);
      } else if (screening.finite) {
        if constexpr (Tile.rows == 0) Solver::reduce(team, job, own);
        info = Solver::diagonalize(team, job, own, screening.exponent);
      }
      if (info != info_ok)
        fill_results_with_nan(team, job, own, !Solver::hermitian && job.vectors, N == 0);
      if (team.rank() == 0 && job.info != nullptr) job.info[crew.first + crew.own] = info;
    }
    crew.lanes.sync();
    if (job.values.data != nullptr) store_results<T, N>(crew, job, !Solver::hermitian);
    if (job.function.kind == SpectralFunction::Kind::none) return;
    crew.lanes.sync();
    store_function<Solver::hermitian, T, N>(team, crew, job);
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
  } else if (work.job.method == Method::iteration) {
    for_each_crew<TeamKind::lane, TeamKind::group>(SmallKernel<Solver, T, 0>{work.job}, work.count,
                                                   work.shape, queue);
  } else if constexpr (Where == Target::gpu) {
    constexpr RegisterTile tile = register_tiles(sizeof(T))[0];
    for_each_crew<TeamKind::group>(SmallKernel<Solver, T, 0, tile>{work.job}, work.count,
                                   work.shape, queue);
  }
}

}  // namespace shoal::eigh_svd
