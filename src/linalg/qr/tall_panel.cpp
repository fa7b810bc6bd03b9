#include "linalg/qr/tall_panel.hpp"

#include <algorithm>
#include <utility>

#include "linalg/blocked/moves.hpp"

namespace shoal::qr {
namespace {

using blocked::Matrices;

/// Every thread block adds up the partial sums of all segments, so more than this do not pay.
constexpr int many_segments = 128;
constexpr int max_segment_rows = 1024;

}  // namespace

bool is_tall(const blocked::Schedule& schedule, Dtype dtype, int rows) {
  return schedule.batch < many_segments && rows * size_of(dtype) > schedule.tuning.tall_bytes;
}

void factor_tall_panel(const blocked::Schedule& schedule, const householder::Reflectors& a,
                       blocked::Scratch scratch) {
  const Matrices& packed = a.packed;
  const Dtype dtype = packed.dtype;
  const int segment_rows =
      std::clamp(divide_up(packed.rows, many_segments), schedule.tuning.segment, max_segment_rows);
  const int segments = divide_up(packed.rows, segment_rows);
  const Matrices columns =
      packed.by_rows() ? scratch.take(dtype, packed.rows, packed.cols) : packed;
  const auto take_sums = [&] { return scratch.take(dtype, packed.cols + 1, segments + 1); };
  ColumnStep step{columns, a.tau, 0, segment_rows, take_sums(), take_sums()};
  const int lanes = std::clamp(2 * segment_rows, 64, +ColumnStep::max_lanes);
  const std::size_t entries = 2 * segment_rows + ColumnStep::max_width + ColumnStep::max_lanes;
  copy(schedule, packed, columns);
  for (; step.next <= packed.cols; ++step.next) {
    schedule.launch(step, dtype, {segments, lanes, entries * size_of(dtype)});
    std::swap(step.ended_sums, step.begun_sums);
  }
  copy(schedule, columns, packed);
}

}  // namespace shoal::qr
