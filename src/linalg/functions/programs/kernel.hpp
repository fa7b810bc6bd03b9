// The kernels of a program, one for each tier. Each calls
//
//   run_program<T>(Program{}, workers, context)
//
// which returns the matrix's info. A program with groups reads its inputs before it writes to its
// last slot, and is done with that slot when it writes its output.
#pragma once

#include "linalg/functions/programs/job.hpp"
#include "platform/kernel.hpp"
#include "team/workers.hpp"

namespace shoal::functions {

static_assert(sizeof(Progress) == progress_bytes);

template <class Program, class T>
using SlotEntry = std::conditional_t<Program::needs.width == 2, Dual<T>, T>;

/// One matrix's slots and operands. If `Staged`, the operands are on chip, one after the other.
template <class T, class V, Memory Where, bool Staged>
struct Context {
  static constexpr Memory memory = Where;

  const Job& job;
  std::int64_t item;
  int rows;
  int cols;
  int stride;
  V* slots;
  T* staged_inputs = nullptr;
  T* staged_output = nullptr;

  [[nodiscard]] SHOAL_DEVICE MatrixView<V, Where> slot(int k) const {
    return {slots + Offset<Where>{k} * cols * stride, stride};
  }

  /// One of the inputs that may be staged. Any other is in `job.inputs`.
  [[nodiscard]] SHOAL_DEVICE auto input(int k) const {
    if constexpr (Staged) {
      return MatrixView<T, Memory::on_chip>{staged_inputs + k * rows * cols, rows};
    } else {
      return InputView<T>(job.inputs[k], item);
    }
  }

  [[nodiscard]] SHOAL_DEVICE auto output() const {
    if constexpr (Staged) {
      return MatrixView<T, Memory::on_chip>{staged_output, rows};
    } else {
      return matrix_of<T>(job.outputs[0], item);
    }
  }
};

/// A program's failure is written over whatever an earlier stage reported, and its success is not.
template <class Program, class T, class Workers, class AnyContext>
SHOAL_DEVICE void run_and_report(Workers& workers, const AnyContext& context) {
  const std::int32_t info = run_program<T>(Program{}, workers, context);
  const bool is_a_stage = context.job.follows_a_stage;
  if (context.job.info != nullptr && workers.team.rank() == 0 && (info != info_ok || !is_a_stage))
    context.job.info[context.item] = info;
}

/// For order N in registers, or for a group if N is 0.
template <class Program, class T, int N>
struct CrewKernel {
  using V = SlotEntry<Program, T>;
  static constexpr Needs needs = Program::needs;
  static constexpr int max_registers =
      N == 0 ? 96 : smaller(56 + slot_bytes_in_registers(needs, N, sizeof(T)) * 3 / 10, 255);

  Job job;

  template <concepts::Team Team, concepts::Team Lanes>
  SHOAL_DEVICE void operator()(const Team& team, const Crew<Lanes>& crew) const {
    constexpr int staged = needs.staged;
    constexpr int slots = needs.slots;
    const int n = N > 0 ? N : job.rows;
    const auto memory_of = [&](int k) { return crew.on_chip + k * job.shape.on_chip_stride; };
    const auto inputs_of = [&](int k) {
      return reinterpret_cast<T*>(reinterpret_cast<V*>(memory_of(k)) +
                                  (N > 0 ? 0 : (slots - 1) * n * job.stride));
    };
    const auto output_of = [&](int k) { return inputs_of(k) + (N > 0 ? staged * n * n : 0); };
    for_steps(LaneTeam{}, 0, staged, [&](int which) {
      const InputView<T> first(job.inputs[which], crew.first);
      for_each_entry<N == 3 ? 11 : 8>(
          crew, n, n, first.by_rows(), [&](int k, int i, int j) { return first.later(k)(i, j); },
          [&](int k, int i, int j, T value) { inputs_of(k)[(which * n + j) * n + i] = value; });
    });
    crew.lanes.sync();

    if (crew.own < crew.count) {
      const auto run = [&](auto workers, V* own_slots, int stride) {
        run_and_report<Program, T>(workers, Context<T, V, Memory::on_chip, true>{
                                                job, crew.first + crew.own, n, n, stride, own_slots,
                                                inputs_of(crew.own), output_of(crew.own)});
      };
      if constexpr (N > 0) {
        V entries[(slots * N + needs.spare_columns) * N];
        run(OneTeam<RegisterTeam<N>>{}, entries, N);
      } else {
        run(OneTeam<Team>{team}, reinterpret_cast<V*>(memory_of(crew.own)), job.stride);
      }
    }
    crew.lanes.sync();
    store_entries<4>(crew, job.outputs[0], n, n,
                     [&](int k, int i, int j) { return output_of(k)[j * n + i]; });
  }
};

template <class Program, class T, Memory Where>
struct BlockKernel {
  using V = SlotEntry<Program, T>;
  static constexpr int max_registers =
      Where == Memory::on_chip && sizeof(V) == sizeof(Real<T>) ? 64 : 128;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const auto run = [&](auto workers, std::int64_t item, std::byte* slots) {
      run_and_report<Program, T>(
          workers, Context<T, V, Where, false>{job, item, job.rows, job.cols, job.stride,
                                               reinterpret_cast<V*>(slots)});
    };
    if constexpr (Where == Memory::on_chip) {
      run(OneTeam<Team>{team, job.tensor_cores}, index, on_chip);
    } else {
      const std::int64_t item = index / job.parts;
      auto* const progress = reinterpret_cast<Progress*>(job.progress);
      run(ManyTeams<Team>(team, job.tensor_cores, progress != nullptr ? progress + item : nullptr,
                          job.tile_rows, job.tile_cols),
          item, job.slots + item * job.slots_stride);
    }
  }
};

template <Target Where, class Program, class T, int N>
void start_in_registers(const Job& job, Queue queue) {
  if constexpr (fits_registers(Program::needs, N, sizeof(T))) {
    if (job.rows == N) {
      for_each_crew<TeamKind::lane>(CrewKernel<Program, T, N>{job}, job.batch, job.shape, queue);
    } else {
      start_in_registers<Where, Program, T, N + 1>(job, queue);
    }
  }
}

template <Target Where, class T, class Program>
void start(const ProgramJob<Program>& job, Queue queue) {
  switch (job.tier) {
    case Tier::registers:
      start_in_registers<Where, Program, T, min_register_order>(job, queue);
      break;
    case Tier::group:
      if constexpr (Where == Target::gpu && Program::needs.has_groups)
        for_each_crew<TeamKind::group>(CrewKernel<Program, T, 0>{job}, job.batch, job.shape, queue);
      break;
    case Tier::block:
      for_each_team<TeamKind::block>(BlockKernel<Program, T, Memory::on_chip>{job}, job.batch,
                                     job.shape, queue);
      break;
    case Tier::in_memory:
      for_each_team<TeamKind::block>(BlockKernel<Program, T, Memory::device>{job},
                                     job.batch * job.parts, job.shape, queue);
      break;
  }
}

}  // namespace shoal::functions
