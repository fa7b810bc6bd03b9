#include "linalg/eig/blocked/plan.hpp"

#include <algorithm>
#include <utility>

#include "linalg/blocked/moves.hpp"
#include "linalg/eig/blocked/jobs.hpp"
#include "linalg/eig/blocked/reduce_job.hpp"
#include "linalg/eig/layout.hpp"
#include "linalg/reduction/reduction.hpp"
#include "team/tile_shape.hpp"

namespace shoal::eig {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

constexpr std::size_t alignment = 16;

Matrices take_bytes(Scratch& scratch, std::size_t bytes) {
  return scratch.take(Dtype::int32, divide_up(static_cast<std::int64_t>(bytes), 4));
}

/// A logged step is three reals padded to four, and so are the shifts of a bulge.
std::size_t step_bytes(Dtype dtype) { return 4 * size_of(real_dtype(dtype)); }

std::size_t log_bytes(Dtype dtype, int bulges, int steps) {
  return step_bytes(dtype) * in_whole_groups(bulges) * steps;
}

/// What lives from the first launch to the last.
Work take_work(const Problem& problem, Scratch& scratch) {
  const Dtype dtype = problem.dtype;
  const std::int64_t n = problem.rows;
  return {{},
          scratch.take(dtype, n, n),
          scratch.take(dtype, n, needs_vectors(problem) ? n : 0),
          scratch.take(dtype, n),
          take_bytes(scratch, n * sizeof(std::uint16_t)),
          take_bytes(scratch, sizeof(State)),
          take_bytes(scratch, has_eigenvectors(problem) ? 2 * n * step_bytes(dtype) : 0)};
}

std::size_t transform_bytes(Dtype dtype, const MultishiftTuning& tuning) {
  return std::max(log_bytes(dtype, tuning.bulges, tuning.steps),
                  size_of(dtype) * tuning.window * tuning.window);
}

Matrices take_transform(Dtype dtype, const MultishiftTuning& tuning, Scratch& scratch) {
  return take_bytes(scratch, transform_bytes(dtype, tuning));
}

/// The workspace of Refine's thread blocks: about the size of one matrix in all.
Matrices take_vectors(const Problem& problem, Scratch& scratch) {
  return scratch.take(real_dtype(problem.dtype), refinement_reals(problem.rows),
                      divide_up(problem.rows, 8));
}

/// The layout for exactly this tuning, with strips of `strip_lines` at most.
MultishiftLayout lay_out(Dtype dtype, const MultishiftTuning& tuning, int warp_width,
                         int strip_lines) {
  const std::size_t entry = size_of(dtype);
  const int order = bulge_order(dtype);
  const int tiles = chain_tiles(tuning.bulges, tuning.steps, order);
  const auto lanes =
      static_cast<int>(round_up(std::max(tuning.lanes, warp_width + tiles), warp_width));
  strip_lines = std::min(strip_lines, lanes * bulge_group / in_whole_groups(tuning.bulges));
  const std::size_t window = tuning.window;
  const std::size_t side = order * tuning.bulges + tuning.steps;

  Arena chip;
  chip.take((tuning.bulges + 1) * step_bytes(dtype), alignment);
  // For the two logs of the window's own iteration, the steps of a chain, or the search for shifts.
  const int steps =
      std::max(2 * (tuning.window + 1), chain_log_entries(tuning.bulges, tuning.steps));
  const int search = shift_search_entries(tuning.bulges * (order - 1), is_complex(dtype));
  const std::int64_t log = chip.take(
      std::max(steps * step_bytes(dtype), search * size_of(Dtype::complex128)), alignment);
  const std::size_t transform = round_up(transform_bytes(dtype, tuning), alignment);
  const std::size_t deflating = (2 * window + 1) * (window + 1) * entry;
  const std::size_t chasing = (side | 1U) * side * entry;
  const std::size_t updating = transform + (strip_lines | 1U) * std::max(side, 2 * window) * entry;
  const std::int64_t square = chip.take(std::max({deflating, chasing, updating}), alignment);
  return {tuning.window,
          tuning.enough,
          tuning.fair,
          tuning.bulges,
          tuning.steps,
          tuning.lines,
          strip_lines,
          tuning.sweeps_per_eigenvalue,
          lanes,
          static_cast<int>(log),
          static_cast<int>(square),
          static_cast<int>(square + transform),
          static_cast<int>(chip.size())};
}

/// The same with the nearest sizes that fit on chip.
MultishiftLayout lay_out_to_fit(const Schedule& schedule, Dtype dtype, MultishiftTuning tuning) {
  constexpr int narrow_strip = 32;
  int strip_lines = tuning.lines;
  while (true) {
    const auto layout = lay_out(dtype, tuning, schedule.properties.warp_width, strip_lines);
    if (std::cmp_less_equal(layout.bytes, schedule.on_chip_bytes()) &&
        layout.lanes <= max_block_size)
      return layout;
    if (strip_lines > narrow_strip && layout.lanes <= max_block_size) {
      strip_lines -= narrow_strip;
    } else if (tuning.steps > 2 * tuning.bulges) {
      tuning.steps -= step_group;
    } else if (tuning.bulges > 2 * bulge_group) {
      tuning.bulges -= bulge_group;
    } else {
      --tuning.window;
    }
  }
}

void iterate(const Schedule& schedule, const MultishiftTuning& tuning, const Work& work,
             Scratch scratch) {
  const Dtype dtype = work.h.dtype;
  const Iterate job{
      work,
      lay_out_to_fit(schedule, dtype, tuning),
      tuning.blocks > 1,
      {take_transform(dtype, tuning, scratch), take_transform(dtype, tuning, scratch)}};
  schedule.launch(job, dtype,
                  {tuning.blocks, job.layout.lanes, static_cast<std::size_t>(job.layout.bytes)});
}

/// Returns false, and does nothing, if the matrix is too large for that.
bool reduce_in_one_block(const Schedule& schedule, const Matrices& h, const Matrices& tau) {
  const int width = schedule.properties.warp_width;
  const std::size_t entry = size_of(h.dtype);
  const int n = h.rows;
  if (width == 1 || n > ReduceJob::rows * width) return false;
  const int lanes = ReduceJob::lanes(entry);
  const int least = fused_reduction_entries(n, lanes / width);
  const int entries = std::min(least + n * n, static_cast<int>(schedule.on_chip_bytes() / entry));
  if (entries < least) return false;
  const TeamShape shape = choose_team(schedule.properties, lanes, entries * entry, entry);
  launch(ForTeams<ReduceJob>{{h, tau, entries}, schedule.batch, shape}, h.dtype,
         {schedule.device, schedule.stream});
  return true;
}

void find_vectors(const Schedule& schedule, const MultishiftTuning& tuning, const Work& work,
                  bool left, Scratch scratch) {
  const Dtype dtype = work.h.dtype;
  const int n = work.h.rows;
  const std::size_t entry = size_of(dtype);
  const std::size_t triangle =
      HessenbergView<float, Memory::on_chip>::packed_size(tuning.vector_rows);
  Arena chip;
  chip.take(((tuning.vector_rows | 1) + 1) * entry * tuning.vectors, alignment);
  const std::int64_t shared = chip.take(
      std::max(triangle * entry, TileShape{Vectors::lanes, entry}.on_chip_bytes()), alignment);
  const Vectors job{work,           scratch.take(dtype, n, n), left, tuning.vector_rows,
                    tuning.vectors, static_cast<int>(shared)};
  schedule.launch(job, dtype, {divide_up(n, tuning.vectors - 1), Vectors::lanes, chip.size()});
}

void enqueue(const Problem& problem, const MultishiftTuning& tuning, const Schedule& schedule,
             const Buffers& buffers, Scratch scratch) {
  Work work = take_work(problem, scratch);
  bind(work.request, problem, buffers);
  const blocked::Blocks one_block{1, std::min(2 * tuning.lanes, max_block_size)};
  const auto complete = [&] {
    if (problem.operation != Operation::hessenberg) iterate(schedule, tuning, work, scratch);
    schedule.launch(Finish{work}, problem.dtype, one_block);
    if (!has_eigenvectors(problem)) return;
    if (problem.options.left) find_vectors(schedule, tuning, work, true, scratch);
    if (problem.options.vectors) find_vectors(schedule, tuning, work, false, scratch);
  };

  schedule.launch(Start{work, false}, problem.dtype, one_block);
  const Matrices tau = work.tau.row_range(0, work.h.rows - 1);
  if (!tuning.reduces_in_one_block || !reduce_in_one_block(schedule, work.h, tau))
    reduction::to_hessenberg(schedule, work.h, tau, scratch);
  if (!work.z.empty()) {
    set_identity(schedule, work.z);
    form_product(schedule, reduction::lower_reflectors(work.h, tau), work.z.from(1, 1), scratch);
  }
  complete();
  if (!has_eigenvectors(problem)) return;
  schedule.launch(CheckResiduals{work}, problem.dtype, one_block);
  Scratch for_vectors = scratch;
  const Refine refine{work, take_vectors(problem, for_vectors)};
  schedule.launch(refine, problem.dtype, {refine.vectors.cols});
  schedule.launch(Start{work, true}, problem.dtype, one_block);
  complete();
}

}  // namespace

std::size_t blocked_workspace(const Problem& problem, const MultishiftTuning& tuning) {
  const Dtype dtype = problem.dtype;
  const std::int64_t n = problem.rows;
  Scratch lasting;
  take_work(problem, lasting);
  Scratch transform;
  if (problem.operation != Operation::hessenberg) take_transform(dtype, tuning, transform);
  Scratch products;
  if (has_eigenvectors(problem)) products.take(dtype, n, n);
  Scratch refining;
  if (has_eigenvectors(problem)) take_vectors(problem, refining);
  const std::size_t forming =
      needs_vectors(problem)
          ? householder::reflectors_scratch(tuning.reduction, dtype, n - 1, n - 1, n - 1)
          : 0;
  return lasting.bytes() +
         std::max({reduction::to_hessenberg_scratch(tuning.reduction, dtype, n), forming,
                   2 * transform.bytes(), products.bytes(), refining.bytes()});
}

Plan plan_blocked(const Problem& problem, Device device, const MultishiftTuning& tuning) {
  if (problem.rows == 0) return {problem, device, Backend::native, "nothing to do", 0, true, {}};
  return plan_of(problem, device, tuning.reduction,
                 problem.operation == Operation::hessenberg ? "reflectors" : "multishift QR",
                 blocked_workspace(problem, tuning), std::bind_front(enqueue, problem, tuning));
}

}  // namespace shoal::eig
