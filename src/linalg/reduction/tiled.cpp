#include "linalg/reduction/tiled.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "linalg/blocked/mail.hpp"
#include "linalg/reduction/residence.hpp"
#include "linalg/reduction/tiled_job.hpp"
#include "linalg/reduction/tuning.hpp"

namespace shoal::reduction {
namespace {

using blocked::Matrices;
using blocked::Schedule;

/// A lane has one row, and the shares of a product must leave room for tiles.
int most_rows(Dtype dtype) { return size_of(dtype) < 16 ? max_block_size : max_block_size * 5 / 8; }

/// The most trailing columns whose padded rows a block holds.
int most_cols(Dtype dtype, std::int64_t rows, std::int64_t cols) {
  const auto extra = static_cast<std::int64_t>(round_up(rows - cols, tile_side(size_of(dtype))));
  return static_cast<int>(std::clamp<std::int64_t>(most_rows(dtype) - extra, 0, cols));
}

TiledJob job_for(Form form, const Matrices& a) {
  const int side = tile_side(size_of(a.dtype));
  const int across = divide_up(a.cols, side);
  return {.form = form,
          .a = a,
          .tau_left = {},
          .tau = {},
          .down = across + divide_up(a.rows - a.cols, side),
          .across = across};
}

std::size_t tile_bytes(Dtype dtype) {
  return size_of(dtype) * tile_side(size_of(dtype)) * tile_side(size_of(dtype));
}

/// All but the tiles.
std::size_t other_bytes(const TiledJob& job) {
  const std::size_t entry = size_of(job.a.dtype);
  const int length = job.down * tile_side(entry);
  return entry * (TiledJob::scalars + (TiledJob::vectors + job.all_shares()) * length) +
         sizeof(std::int16_t) * (2 * job.down + 1) * job.across;
}

/// The most that any block has.
int own_tiles(const TiledJob& job) {
  std::array<int, TiledJob::max_parts> counts{};
  for (int col = 0; col < job.across; ++col) {
    for (int row = job.form == Form::tridiagonal ? col : 0; row < job.down; ++row)
      ++counts.at((row + col) % job.parts);
  }
  return std::ranges::max(counts);
}

void take_memory(blocked::Scratch& scratch, TiledJob& job) {
  const Dtype dtype = job.a.dtype;
  const std::int64_t side = tile_side(size_of(dtype));
  const std::int64_t letters = job.parts > 1 ? job.down * side * TiledJob::max_parts : 0;
  job.spilled = scratch.take(dtype, (own_tiles(job) - job.on_chip) * side * side, job.parts);
  job.mailbox = scratch.take(dtype, letters * 2 * TiledJob::ring);
}

/// The tiles that a block could keep on chip, which is negative if the rest does not fit.
int room_for_tiles(const Schedule& schedule, const TiledJob& job) {
  if (other_bytes(job) > schedule.on_chip_bytes()) return -1;
  return static_cast<int>((schedule.on_chip_bytes() - other_bytes(job)) / tile_bytes(job.a.dtype));
}

/// Exchanges pay only where one block would keep much in the workspace.
int parts_for(const Schedule& schedule, const TiledJob& job) {
  if (schedule.tuning.tiled_parts > 0) return schedule.tuning.tiled_parts;
  if (job.a.cols < min_shared_tiled_order ||
      2 * job.tiles_in(job.across) <= 3 * room_for_tiles(schedule, job))
    return 1;
  const std::int64_t each = schedule.properties.processors / schedule.batch;
  return static_cast<int>(
      std::bit_floor<std::uint64_t>(std::clamp<std::int64_t>(each, 1, TiledJob::max_parts)));
}

TiledJob in_parts(const Schedule& schedule, TiledJob job, int parts, blocked::Scratch scratch) {
  const Dtype dtype = job.a.dtype;
  job.parts = parts;
  job.on_chip =
      std::min({room_for_tiles(schedule, job), own_tiles(job), schedule.tuning.tiles_on_chip});
  job.shape = {TeamKind::block, max_block_size, 1,
               static_cast<int>(other_bytes(job) + job.on_chip * tile_bytes(dtype))};
  take_memory(scratch, job);
  return job;
}

}  // namespace

int tiled_order(const Schedule& schedule, Form form, const Matrices& a) {
  const int cols = std::min(most_cols(a.dtype, a.rows, a.cols), schedule.tuning.tiled_order);
  if (form == Form::hessenberg && cols < a.cols) return 0;
  const Matrices last = a.from(a.cols - cols, a.cols - cols);
  if (schedule.properties.warp_width != 32 || cols == 0 ||
      room_for_tiles(schedule, job_for(form, last)) < 0)
    return 0;
  if (schedule.tuning.tiled_parts > 0 || cols > schedule.tuning.resident_order ||
      tiled_batch_share * schedule.batch > schedule.properties.processors)
    return cols;
  const auto resident = plan_resident(schedule, form, last, {}, {});
  return resident && resident->at_once < schedule.batch ? cols : 0;
}

void reduce_in_tiles(const Schedule& schedule, Form form, const Matrices& a,
                     const Matrices& tau_left, const Matrices& tau,
                     const blocked::Scratch& scratch) {
  TiledJob job = job_for(form, a);
  job.tau_left = tau_left;
  job.tau = tau;
  job.batch = schedule.batch;
  if (const int parts = parts_for(schedule, job); parts > 1) {
    const TiledJob shared = in_parts(schedule, job, parts, scratch);
    if (launch_together(schedule, shared, a.dtype, shared.mailbox)) return;
  }
  launch(in_parts(schedule, job, 1, scratch), a.dtype, {schedule.device, schedule.stream});
}

std::size_t tiled_scratch(const blocked::Tuning& tuning, Form form, Dtype dtype, std::int64_t rows,
                          std::int64_t cols) {
  const int last = most_cols(dtype, rows, cols);
  if (last == 0) return 0;
  TiledJob job = job_for(form, blocked::matrices_of(Output{}, dtype, rows - cols + last, last));
  const bool may_share = last >= min_shared_tiled_order || tuning.tiled_parts > 1;
  std::size_t most = 0;
  for (; job.parts <= (may_share ? TiledJob::max_parts : 1); job.parts *= 2) {
    blocked::Scratch scratch;
    take_memory(scratch, job);
    most = std::max(most, scratch.bytes());
  }
  return most;
}

}  // namespace shoal::reduction
