#include "linalg/svd/tall_plan.hpp"

#include <algorithm>

#include "core/arena.hpp"
#include "linalg/eigh_svd/tier.hpp"
#include "linalg/svd/tall_qr.hpp"

namespace shoal::svd {
namespace {

SegmentLayout lay_out_segment(const Problem& problem, int rows) {
  const auto n = static_cast<std::size_t>(problem.cols);
  const std::size_t element = size_of(problem.dtype);
  const std::size_t column = odd_multiple(rows * element, packet_bytes);
  SegmentLayout layout;
  Arena arena;
  layout.stride = static_cast<int>(column / element);
  arena.take(column * n, packet_bytes);
  layout.tau = arena.take(n * element, element);
  layout.overlaps = arena.take(n * panel_width(is_complex(problem.dtype)) * element, element);
  layout.exponent = arena.take(sizeof(int), sizeof(int));
  layout.bytes = static_cast<std::int64_t>(round_up(arena.size(), packet_bytes));
  return layout;
}

class LaunchMaker {
 public:
  LaunchMaker(const Problem& problem, const DeviceProperties& device,
              const eigh_svd::Tuning& tuning)
      : problem_(problem), device_(device), tuning_(tuning) {}

  /// For a stage that takes columns [first, end).
  [[nodiscard]] TallLaunch make(TallStage stage, const Level& level, int index, int first,
                                int end) const {
    TallJob job;
    job.stage = stage;
    job.rows = level.rows;
    job.cols = static_cast<int>(problem_.cols);
    job.segments = level.segments;
    job.layout = level.layout;
    job.first_column = first;
    job.end_column = end;

    const std::size_t reserved = stage == TallStage::complete ? level.layout.bytes : 0;
    const std::size_t column = level.layout.stride * size_of(problem_.dtype);
    const bool in_place = stage == TallStage::normalize || stage == TallStage::restore;
    const int staged_columns = in_place ? 0 : columns_on_chip(reserved, column, end - first);
    job.staged = staged_columns > 0;
    job.chunk_columns = job.staged ? staged_columns : widest_chunk;
    if (stage == TallStage::normalize) job.chunk_columns = divide_up(lanes(), device_.warp_width);
    job.chunks = stage == TallStage::reduce ? 1 : divide_up(end - first, job.chunk_columns);
    return {job, choose_team(device_, lanes(), reserved + staged_columns * column, 1), index};
  }

  /// For a wide input, whose right vectors are U here: adds the launch that sets their phases.
  void normalize(TallPlan& plan, bool transposed, int first) const {
    if (!transposed) return;
    const Level whole{static_cast<int>(problem_.rows), 1, {}};
    plan.after.push_back(make(TallStage::normalize, whole, 0, first,
                              static_cast<int>(eigh_svd::left_cols(problem_))));
  }

 private:
  static constexpr int widest_chunk = 64;

  [[nodiscard]] int lanes() const { return std::max(tuning_.qr_lanes, device_.warp_width); }

  /// The columns of a chunk on chip: whole panels within `chunk_bytes`, but at least one panel.
  /// Zero if even that does not fit.
  [[nodiscard]] int columns_on_chip(std::size_t reserved, std::size_t column, int wanted) const {
    const int width = panel_width(is_complex(problem_.dtype));
    const auto fitting =
        static_cast<int>(std::min<std::size_t>(tuning_.chunk_bytes / column, widest_chunk));
    for (int columns = std::max(fitting / width, 1) * width; columns > 0; columns -= width) {
      const std::size_t bytes = std::min(columns, wanted) * column;
      if (bytes <= tuning_.on_chip_limit && fits(device_, reserved + bytes))
        return std::min(columns, wanted);
    }
    return 0;
  }

  const Problem& problem_;
  const DeviceProperties& device_;
  const eigh_svd::Tuning& tuning_;
};

}  // namespace

Output TallPlan::stack(int level, const eigh_svd::Job& whole, std::size_t element) const {
  return {whole.workspace + levels[level].stack,
          whole.workspace_stride / static_cast<std::int64_t>(element), 1,
          std::int64_t{levels[level].segments} * whole.cols};
}

TallJob TallPlan::bind(const TallLaunch& launch, const eigh_svd::Job& whole,
                       std::size_t element) const {
  TallJob job = launch.job;
  job.u = launch.level > 0 ? stack(launch.level - 1, whole, element) : whole.left;
  job.a = launch.level > 0 || levels.empty() ? as_input(job.u) : whole.a;
  job.values = whole.values;
  job.right = whole.right;
  if (!levels.empty()) {
    job.stack = stack(launch.level, whole, element);
    job.workspace = whole.workspace + levels[launch.level].reflectors;
    job.workspace_stride = whole.workspace_stride;
  }
  if (launch.level > 0) {
    const Level& earlier = levels[launch.level - 1];
    job.earlier_exponents = whole.workspace + earlier.reflectors + earlier.layout.exponent;
    job.earlier_step = earlier.layout.bytes;
  }
  return job;
}

TallPlan lay_out_levels(const Problem& problem, const eigh_svd::Tuning& tuning) {
  const std::int64_t n = problem.cols;
  const std::size_t element = size_of(problem.dtype);
  // Each level is at most a fifth of the one before. A full U needs one Q for all its columns.
  const std::int64_t longest =
      eigh_svd::left_cols(problem) > n
          ? problem.rows
          : std::max(10 * n, static_cast<std::int64_t>(tuning.segment_bytes / element));
  TallPlan plan;
  Arena arena;
  for (std::int64_t rows = problem.rows; rows > n; rows = plan.levels.back().segments * n) {
    Level level{static_cast<int>(rows), divide_up(rows, longest), {}};
    level.layout = lay_out_segment(problem, divide_up(rows, level.segments));
    level.reflectors = arena.take(level.layout.bytes * level.segments, packet_bytes);
    level.stack = arena.take(level.segments * n * n * element, packet_bytes);
    plan.levels.push_back(level);
  }
  plan.workspace_bytes = static_cast<std::int64_t>(round_up(arena.size(), workspace_alignment));
  return plan;
}

TallPlan plan_qr_first(const Problem& problem, bool transposed, const DeviceProperties& device,
                       const eigh_svd::Tuning& tuning) {
  const LaunchMaker maker(problem, device, tuning);
  TallPlan plan = lay_out_levels(problem, tuning);
  const auto count = static_cast<int>(plan.levels.size());
  for (int k = 0; k < count; ++k) {
    plan.before.push_back(
        maker.make(TallStage::reduce, plan.levels[k], k, 0, static_cast<int>(problem.cols)));
  }
  plan.after.push_back(maker.make(TallStage::restore, plan.levels.back(), count - 1, 0, 1));
  if (!problem.options.vectors) return plan;
  for (int k = count - 1; k >= 0; --k) {
    plan.after.push_back(maker.make(TallStage::expand, plan.levels[k], k, 0,
                                    static_cast<int>(eigh_svd::left_cols(problem))));
  }
  maker.normalize(plan, transposed, 0);
  return plan;
}

TallPlan plan_completion(const Problem& problem, bool transposed, const DeviceProperties& device,
                         const eigh_svd::Tuning& tuning) {
  const LaunchMaker maker(problem, device, tuning);
  const auto rows = static_cast<int>(problem.rows);
  const auto cols = static_cast<int>(problem.cols);
  TallPlan plan;
  plan.after.push_back(
      maker.make(TallStage::complete, {rows, 1, lay_out_segment(problem, rows)}, 0, cols, rows));
  maker.normalize(plan, transposed, cols);
  return plan;
}

}  // namespace shoal::svd
