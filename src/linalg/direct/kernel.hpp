// The kernels of a task, one for each storage. Each calls `task.run(frame)`.
#pragma once

#include "linalg/direct/frame.hpp"
#include "platform/kernel.hpp"
#include "team/register_matrix.hpp"

namespace shoal::direct {

/// For square matrices of order N, or for any shape if N is 0.
template <class Task, class View, int N = 0>
struct Kernel {
  static constexpr bool single_lane = N > 0;
  static constexpr int max_registers = [] {
    using T = typename View::Scalar;
    if (N == 0 && View::width == 1 && sizeof(T) <= 8) return 80;
    return sizeof(Real<T>) == 4 && View::memory == Memory::on_chip ? 96 : 128;
  }();

  Job job;
  Task task;

  template <concepts::Team Team, concepts::Team Lanes>
  SHOAL_DEVICE void operator()(const Team& team, const Crew<Lanes>& crew) const {
    if constexpr (N > 0) {
      task.run(Frame<View, RegisterTeam<N>, Lanes>(job, {}, crew));
    } else {
      task.run(Frame<View, Team, Lanes>(job, team, crew));
    }
  }
};

template <class Task, class View, RegisterTile Tile>
struct RegisterKernel {
  static constexpr bool single_lane = false;
  static constexpr int max_registers = Tile.registers;

  Job job;
  Task task;

  template <concepts::Team Team, concepts::Team Lanes>
  SHOAL_DEVICE void operator()(const Team& team, const Crew<Lanes>& crew) const {
    using Registers = RegisterMatrix<typename View::Scalar, Tile, Team>;
    task.run(Frame<View, Team, Lanes, Registers>(job, team, crew));
  }
};

/// A task that has other kernels for Storage::registers.
template <class Task>
concept HasVariants = Task::has_variants;

template <class View, std::size_t Index = 0, class Task>
void launch_in_registers(const TaskJob<Task>& work, Queue queue) {
  using T = typename View::Scalar;
  constexpr RegisterTiles tiles = Task::register_tiles(sizeof(T), is_complex_v<T>);
  if constexpr (Index < tiles.size()) {
    if (work.job.tile != Index) return launch_in_registers<View, Index + 1>(work, queue);
    if constexpr (constexpr RegisterTile tile = tiles[Index]; tile.rows > 0) {
      const auto launch = [&]<class Variant>(const Variant& task) {
        for_each_in_lockstep(RegisterKernel<Variant, View, tile>{work.job, task}, work.items,
                             work.shape, queue);
      };
      if constexpr (HasVariants<Task>) {
        work.task.template choose_variant<tile>(launch);
      } else {
        launch(work.task);
      }
    }
  }
}

template <Target Where, class T, class Task>
void start(const TaskJob<Task>& work, Queue queue) {
  const Job& job = work.job;
  const Task& task = work.task;
  constexpr int width = Task::tile_width(is_complex_v<T>);
  using Entries = Lines<T, 1, Memory::on_chip>;
  const auto launch_kernel = [&](const auto& kernel) {
    for_each_in_lockstep(kernel, work.items, work.shape, queue);
  };
  if (job.storage == Storage::fixed) {
    static_assert(min_fixed_order == 2 && max_fixed_order == 4);
    if (job.lines == 2) launch_kernel(Kernel<Task, Entries, 2>{job, task});
    if (job.lines == 3) launch_kernel(Kernel<Task, Entries, 3>{job, task});
    if (job.lines == 4) launch_kernel(Kernel<Task, Entries, 4>{job, task});
  } else if (job.storage == Storage::entries) {
    launch_kernel(Kernel<Task, Entries>{job, task});
  } else if (job.storage == Storage::spilled || Where == Target::cpu) {
    // To a CPU all memory is alike.
    launch_kernel(Kernel<Task, Lines<T, width, Memory::device>>{job, task});
  } else if constexpr (Where == Target::gpu) {
    using Tiles = Lines<T, width, Memory::on_chip>;
    if (job.storage == Storage::tiles) return launch_kernel(Kernel<Task, Tiles>{job, task});
    launch_in_registers<Tiles>(work, queue);
  }
}

}  // namespace shoal::direct
