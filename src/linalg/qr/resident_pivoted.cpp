#include "linalg/qr/resident_pivoted.hpp"

#include <algorithm>

#include "linalg/blocked/mail.hpp"

namespace shoal::qr {
namespace {

constexpr std::size_t max_bytes = std::size_t{26} << 20;
constexpr std::size_t max_column_bytes = 32768;

bool may_fit(Dtype dtype, std::int64_t rows, std::int64_t cols) {
  return rows * size_of(dtype) <= max_column_bytes && rows * cols * size_of(dtype) <= max_bytes;
}

/// More would have too few columns each, or offers that outweigh the matrix.
int most_parts(std::int64_t rows, std::int64_t cols) {
  return std::min(divide_up(cols, rows > 2 * cols ? 2 : 8), +ResidentPivoting::max_parts);
}

/// The more blocks a matrix fills, the slower it is with one block that reads it from the cache.
int most_turns(const blocked::Tuning& tuning, int parts) {
  if (tuning.pivoting_turns >= 0) return tuning.pivoting_turns;
  return 1 + static_cast<int>(parts >= 6) + static_cast<int>(parts >= 16);
}

int cells_of(Dtype dtype, std::int64_t rows) {
  return divide_up(rows, static_cast<int>(16 / size_of(dtype)));
}

blocked::Matrices take_mail(blocked::Scratch& scratch, Dtype dtype, std::int64_t rows,
                            std::int64_t cols, int parts) {
  return scratch.take(Dtype::complex128,
                      std::min(rows, cols) * (parts + cells_of(dtype, rows) + 1));
}

}  // namespace

std::optional<ResidentPivoting> plan_resident(const blocked::Schedule& schedule,
                                              const householder::Reflectors& a,
                                              const blocked::Matrices& order,
                                              const blocked::Matrices& pinned) {
  const blocked::Matrices& packed = a.packed;
  const int processors = schedule.properties.processors;
  if (schedule.properties.warp_width == 1 || packed.empty() ||
      !may_fit(packed.dtype, packed.rows, packed.cols))
    return std::nullopt;
  ResidentPivoting job{.a = packed,
                       .tau = a.tau,
                       .order = order,
                       .pinned = pinned,
                       .batch = schedule.batch,
                       .cells = cells_of(packed.dtype, packed.rows)};
  const int most = std::min(most_parts(packed.rows, packed.cols), processors);
  while (job.parts <= most && job.on_chip_bytes() > schedule.on_chip_bytes()) ++job.parts;
  if (job.parts > most) return std::nullopt;
  const int turns = divide_up(schedule.batch, processors / job.parts);
  if (turns > most_turns(schedule.tuning, job.parts)) return std::nullopt;
  job.at_once = divide_up(schedule.batch, turns);
  job.parts = std::min(most, processors / job.at_once);
  job.shape = {TeamKind::block, max_block_size, 1, static_cast<int>(job.on_chip_bytes())};
  return job;
}

bool run_resident(const blocked::Schedule& schedule, ResidentPivoting job,
                  blocked::Scratch scratch) {
  job.mail = take_mail(scratch, job.a.dtype, job.a.rows, job.a.cols, job.parts);
  return launch_together(schedule, job, job.a.dtype, job.mail);
}

std::size_t resident_scratch(Dtype dtype, std::int64_t rows, std::int64_t cols) {
  blocked::Scratch scratch;
  if (may_fit(dtype, rows, cols)) take_mail(scratch, dtype, rows, cols, most_parts(rows, cols));
  return scratch.bytes();
}

}  // namespace shoal::qr
