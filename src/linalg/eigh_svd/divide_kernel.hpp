// The kernel that eigh and svd share where each matrix has a thread block.
// `Solver::solve(team, job, item, storage)` writes the outputs and returns the matrix's info.
#pragma once

#include "linalg/eigh_svd/launch.hpp"
#include "linalg/eigh_svd/update.hpp"
#include "platform/kernel.hpp"
#include "team/register_matrix.hpp"
#include "team/staging.hpp"

namespace shoal::eigh_svd {

/// A matrix that does not quite fit on chip. Its first columns, which the reduction finishes first,
/// are spilled to device memory.
template <class T>
struct SplitView {
  using Scalar = T;
  static constexpr Memory memory = Memory::device;

  T* far;
  T* near;
  int spilled_columns;
  int col_stride;

  [[nodiscard]] SHOAL_DEVICE T* column(int j) const {
    return (j < spilled_columns ? far : near) +
           std::int64_t{j < spilled_columns ? j : j - spilled_columns} * col_stride;
  }
  SHOAL_DEVICE T& operator()(int i, int j) const { return column(j)[i]; }
};

/// One matrix's arrays for divide and conquer. With Memory::device each may be on chip or in the
/// workspace.
template <class T, Memory Where, RegisterTile Tile>
class DivideStorage {
 public:
  static constexpr bool has_registers = Tile.rows > 0;
  using Scalar = T;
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
      return {reinterpret_cast<T*>(workspace_), array<T>(0), job_.layout.spilled_columns,
              job_.layout.stride};
    }
  }

  /// Workspace for the reduction; later the vectors' phases.
  [[nodiscard]] SHOAL_DEVICE T* vector() const { return array<T>(job_.layout.vector); }
  [[nodiscard]] SHOAL_DEVICE T* tau() const { return array<T>(job_.layout.tau); }
  [[nodiscard]] SHOAL_DEVICE MergeArrays<R> arrays() const {
    return {array<std::byte>(job_.layout.merges), job_.cols};
  }

  /// This lane's registers for the matrix, not yet filled.
  template <concepts::Team Team>
  [[nodiscard]] SHOAL_DEVICE auto registers(const Team& team) const {
    return RegisterMatrix<T, Tile, Team>(team, job_.col_lanes, job_.cols);
  }

  /// A column for each warp. It overlaps `arrays`.
  [[nodiscard]] SHOAL_DEVICE T* relays() const { return array<T>(job_.layout.merges); }

  /// The permutation that sorts the values. It overwrites an array of the merges.
  [[nodiscard]] SHOAL_DEVICE int* order() const { return arrays().columns(); }

  [[nodiscard]] SHOAL_DEVICE Basis<Matrix, has_registers> basis(int rows, bool left) const {
    return {matrix(), job_.vectors ? rows : 0, left, array<Packet<T>>(job_.layout.strip),
            job_.tensor_cores};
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

/// Fills the outputs of a failed matrix with NaN, all but the extra columns of a full factor.
template <class T, concepts::Team Team>
SHOAL_DEVICE void store_failure(const Team& team, const Job& job, std::int64_t item) {
  using R = Real<T>;
  for_lanes(team, 0, job.values.data != nullptr ? job.cols : 0,
            [&](int k) { matrix_of<R>(job.values, item)(k, 0) = not_a_number<R>(); });
  const auto fill = [&](const Output& output, int rows, int cols) {
    if (output.data == nullptr) return;
    store_entries(team, matrix_of<T>(output, item), rows, cols,
                  [](int, int) { return not_a_number<T>(); });
  };
  const int order = job.function.left ? job.rows : job.cols;
  for_steps(team, 0, 2, [&](int side) {
    fill(side == 0 ? job.left : job.right, side == 0 ? job.rows : job.cols, job.cols);
    fill(side == 0 ? job.result : job.hermitian, side == 0 ? job.rows : order,
         side == 0 ? job.cols : order);
  });
}

template <class Solver, class T, Memory Where, RegisterTile Tile = RegisterTile{}>
struct DivideKernel {
  // The fewest that leave the hot loops without register spills.
  static constexpr int max_registers =
      Where == Memory::on_chip && Tile.rows == 0 ? 32 + 4 * (sizeof(T) + sizeof(Real<T>)) : 128;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* on_chip) const {
    const std::int32_t info =
        Solver::solve(team, job, item, DivideStorage<T, Where, Tile>(job, item, on_chip));
    if (info != info_ok && info != info_outside_domain) store_failure<T>(team, job, item);
    if (team.rank() == 0 && job.info != nullptr) job.info[item] = info;
  }
};

template <Target Where, class T, class Solver>
void start(const DivideJob<Solver>& work, Queue queue) {
  const auto start_in = [&]<Memory Place, RegisterTile Tile = RegisterTile {}>() {
    for_each_team<TeamKind::block>(DivideKernel<Solver, T, Place, Tile>{work.job}, work.count,
                                   work.shape, queue);
  };
  // To a CPU all memory is alike.
  if (Where == Target::cpu || work.job.method == Method::divide_in_memory) {
    start_in.template operator()<Memory::device>();
  } else if constexpr (Where == Target::gpu) {
    if (work.job.method == Method::divide_on_chip)
      return start_in.template operator()<Memory::on_chip>();
    constexpr RegisterTiles tiles = register_tiles(sizeof(T));
    if (work.job.tile == 0) return start_in.template operator()<Memory::on_chip, tiles[0]>();
    start_in.template operator()<Memory::on_chip, tiles[1]>();
  }
}

}  // namespace shoal::eigh_svd
