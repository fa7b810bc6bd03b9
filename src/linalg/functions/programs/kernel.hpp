// The kernels of a program, one for each tier. Each calls
//
//   run_program<T>(Program{}, workers, context)
//
// which returns the matrix's info. A program with groups reads its inputs before it writes to its
// last slot, and is done with that slot when it writes its output.
#pragma once

#include "linalg/functions/programs/job.hpp"
#include "platform/alignment.hpp"
#include "platform/kernel.hpp"
#include "team/workers.hpp"

namespace shoal::functions {

static_assert(sizeof(Progress) == progress_bytes);

template <class Program, class T>
using SlotEntry = std::conditional_t<Program::needs.width == 2, Dual<T>, T>;

/// One matrix's slots and operands. If `Staged`, the operands are on chip, one after the other.
template <class T, class V, Memory Where, bool Staged>
struct Context {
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

/// For order N: in one lane's registers, or on chip by a group.
template <class Program, class T, int N, bool ByGroup>
struct CrewKernel {
  using V = SlotEntry<Program, T>;
  static constexpr Needs needs = Program::needs;
  static constexpr int max_registers =
      ByGroup ? 96 : smaller(56 + slot_bytes_in_registers(needs, N, sizeof(T)) * 3 / 10, 255);

  Job job;

  template <concepts::Team Team, concepts::Team Lanes>
  SHOAL_DEVICE void operator()(const Team& /*team*/, const Crew<Lanes>& crew) const {
    constexpr int staged = needs.staged;
    constexpr int slots = needs.slots;
    const auto is_inside = [&](int i, int j) { return !ByGroup || larger(i, j) < job.rows; };
    const auto memory_of = [&](int k) {
      // With this shift, eight groups that read single floats are in different banks too.
      const int shift = ByGroup && sizeof(V) == 4 ? (k & 6) * 8 : 0;
      std::byte* const memory = crew.on_chip + (k * job.shape.on_chip_stride + shift);
      return reinterpret_cast<V*>(ByGroup ? known_aligned(memory) : memory);
    };
    const auto inputs_of = [&](int k) {
      return reinterpret_cast<T*>(memory_of(k) + (ByGroup ? (slots - 1) * N * N : 0));
    };
    const auto output_of = [&](int k) { return inputs_of(k) + (ByGroup ? 0 : staged * N * N); };
    for_steps(LaneTeam{}, 0, staged, [&](int which) {
      const InputView<T> first(job.inputs[which], crew.first);
      for_each_entry<N == 3 ? 11 : 8>(
          crew, N, N, first.by_rows(),
          [&](int k, int i, int j) { return is_inside(i, j) ? first.later(k)(i, j) : T{0}; },
          [&](int k, int i, int j, T value) { inputs_of(k)[(which * N + j) * N + i] = value; });
    });
    crew.lanes.sync();

    if (crew.own < crew.count) {
      const auto run = [&](auto workers, V* own_slots) {
        run_and_report<Program, T>(workers, Context<T, V, Memory::on_chip, true>{
                                                job, crew.first + crew.own, N, N, N, own_slots,
                                                inputs_of(crew.own), output_of(crew.own)});
      };
      if constexpr (ByGroup) {
        run(OneTeam<FixedGroup<Team, V, N>>{}, memory_of(crew.own));
      } else {
        V entries[(slots * N + needs.spare_columns) * N];
        run(OneTeam<RegisterTeam<N>>{}, entries);
      }
    }
    crew.lanes.sync();
    const int n = ByGroup ? job.rows : N;
    store_entries<4>(crew, job.outputs[0], n, n,
                     [&](int k, int i, int j) { return output_of(k)[j * N + i]; });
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
      const std::int64_t item = job.by_parts ? index % job.batch : index / job.parts;
      auto* const progress = reinterpret_cast<Progress*>(job.progress);
      run(ManyTeams<Team>(team, job.tensor_cores, on_chip,
                          progress != nullptr ? progress + item : nullptr, job.tile_rows,
                          job.tile_cols),
          item, job.slots + item * job.slots_stride);
    }
  }
};

template <Target Where, class Program, class T, int N>
void start_in_registers(const Job& job, Queue queue) {
  if constexpr (fits_registers(Program::needs, N, sizeof(T))) {
    if (job.rows == N) {
      for_each_crew<TeamKind::lane>(CrewKernel<Program, T, N, false>{job}, job.batch, job.shape,
                                    queue);
    } else {
      start_in_registers<Where, Program, T, N + 1>(job, queue);
    }
  }
}

template <class Program, class T, int N>
void start_by_groups(const Job& job, Queue queue) {
  if constexpr (group_order_for(Program::needs, N, sizeof(T)) == N) {
    if (group_order_for(Program::needs, job.rows, sizeof(T)) == N)
      for_each_crew<TeamKind::group>(CrewKernel<Program, T, N, true>{job}, job.batch, job.shape,
                                     queue);
  }
}

template <Target Where, class T, class Program>
void start(const ProgramJob<Program>& job, Queue queue) {
  switch (job.tier) {
    case Tier::registers:
      start_in_registers<Where, Program, T, min_register_order>(job, queue);
      break;
    case Tier::group:
      if constexpr (Where == Target::gpu) {
        start_by_groups<Program, T, 4>(job, queue);
        start_by_groups<Program, T, 8>(job, queue);
      }
      break;
    case Tier::block:
      if constexpr (!Program::needs.is_only_large)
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
