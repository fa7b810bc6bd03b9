#include "linalg/eigh_svd/levels.hpp"

#include <algorithm>
#include <utility>

#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/product.hpp"
#include "linalg/blocked/screening.hpp"
#include "linalg/eigh_svd/levels_job.hpp"
#include "linalg/eigh_svd/update.hpp"
#include "team/tile_shape.hpp"

namespace shoal::eigh_svd {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;

std::size_t merge_bytes(Dtype real, std::int64_t n) {
  return n * (is_single_precision(real) ? MergeArrays<float>::bytes_per_index
                                        : MergeArrays<double>::bytes_per_index);
}

struct Work {
  Matrices arrays;
  Matrices order;
  // Of these, only a level's blocks on the diagonal are in use.
  Matrices vectors[2];  ///< right, left
  Matrices spare;
  Matrices merges;

  Work(Scratch& scratch, Dtype real, std::int64_t n, int sides)
      : arrays(scratch.take(Dtype::int32, divide_up(static_cast<std::int64_t>(merge_bytes(real, n)),
                                                    sizeof(std::int32_t)))),
        order(scratch.take(Dtype::int32, n)) {
    if (sides == 0) return;
    for (int side = 0; side < sides; ++side) vectors[side] = scratch.take(real, n, n);
    spare = scratch.take(real, n, n);
    merges = scratch.take(real, n, n).transpose();
  }
};

template <Form Kind>
class Tree {
 public:
  Tree(const Schedule& schedule, const BlockedTuning& tuning, const BandProblem& problem,
       std::int32_t* failed, Scratch scratch)
      : schedule_(schedule),
        tuning_(tuning),
        problem_(problem),
        real_(problem.values.dtype),
        sides_(problem.right.empty() ? 0 : 1 + null_columns(Kind)),
        work_(scratch, real_, problem.values.rows, sides_),
        level_{work_.arrays, problem.values.rows, 0, tuning.step_limit, failed} {}

  void solve() {
    while (level_.widest() > tuning_.leaf) ++level_.depth;
    solve_leaves();
    while (level_.depth > 0) {
      --level_.depth;
      merge();
    }
    sum_over_poles(Sum::order);
    for (int side = 0; side < sides_; ++side) {
      const Matrices& to = side == 0 ? problem_.right : problem_.left;
      schedule_.launch(SortVectors{work_.vectors[side], work_.order, to}, to.dtype, squares_of(to));
    }
  }

 private:
  void solve_leaves() const {
    const int widest = level_.widest();
    const std::size_t column = sides_ > 0 ? odd_multiple(widest * size_of(real_), packet_bytes) : 0;
    SolveLeaves<Kind> job{
        level_,           problem_.diagonal, problem_.coupling,
        work_.vectors[0], work_.vectors[1],  static_cast<int>(column / size_of(real_))};
    Arena arena;
    arena.take(column * widest, packet_bytes);
    job.arrays = static_cast<int>(arena.take(merge_bytes(real_, widest), packet_bytes));
    if (schedule_.properties.warp_width == 1) {
      job.strip = static_cast<int>(arena.take(
          std::size_t{packet_bytes} * widest * strip_packets(size_of(real_)), packet_bytes));
    }
    schedule_.launch(job, real_,
                     {std::int64_t{level_.nodes()} * std::max(sides_, 1),
                      std::max(tuning_.leaf_lanes, widest), arena.size()});
  }

  void merge() {
    sum_over_poles(Sum::place);
    const std::size_t bytes = level_.widest() * Deflate<Kind>::bytes_per_pole(size_of(real_));
    const bool staged = bytes <= std::min(tuning_.on_chip_limit, schedule_.on_chip_bytes());
    schedule_.launch(
        Deflate<Kind>{level_, staged}, real_,
        {level_.nodes(), std::min(level_.widest() / 2, +max_block_size), staged ? bytes : 0});
    sum_over_poles(Sum::root);
    if (level_.depth == 0 && sides_ == 0) return;
    sum_over_poles(Sum::weight);
    for (int side = 0; side < std::max(sides_, 1); ++side) {
      sum_over_poles(side == 0 ? Sum::right_vector : Sum::left_vector);
      if (side < sides_) update_vectors(side);
    }
  }

  void sum_over_poles(Sum sum) const {
    constexpr int indices = SumOverPoles<Kind>::indices;
    schedule_.launch(SumOverPoles<Kind>{level_, sum, problem_.values, work_.order}, real_,
                     {divide_up(level_.n, indices), indices * schedule_.properties.warp_width});
  }

  void update_vectors(int side) {
    using Job = FormMerges<Kind>;
    const std::int64_t across = divide_up(level_.n, Job::cols);
    const bool by_columns = level_.widest() <= tuning_.narrow_node ||
                            schedule_.batch * level_.n >= tuning_.many_columns;
    if (!by_columns) {
      schedule_.launch(Job{level_, work_.merges, side == 1, Job::few_rows, false}, real_,
                       {across * divide_up(level_.widest(), Job::few_rows), Job::cols});
    }
    schedule_.launch(Job{level_, work_.merges, side == 1, by_columns ? level_.widest() : 0, true},
                     real_, {across, Job::cols});
    if (has_small_products()) {
      multiply_together(side);
    } else {
      multiply_by_nodes(side);
    }
    std::swap(work_.vectors[side], work_.spare);
  }

  /// Whether a launch for each product would cost more than BLAS saves.
  [[nodiscard]] bool has_small_products() const {
    const double width = level_.widest();
    return static_cast<double>(schedule_.batch) * width * width * width / 4 <=
               tuning_.small_product ||
           width <= tuning_.narrow_node * (level_.nodes() < 4 ? 1 : 2);
  }

  void multiply_together(int side) const {
    const TileShape tile{MultiplyMerges::lanes, size_of(real_)};
    const int down = divide_up(divide_up(level_.widest(), 2), TileShape::rows);
    const int across = divide_up(level_.widest(), tile.cols());
    schedule_.launch(MultiplyMerges{work_.vectors[side], work_.merges, work_.spare, level_.leaves(),
                                    level_.depth, down, across},
                     real_,
                     {std::int64_t{2} * level_.nodes() * down * across, MultiplyMerges::lanes,
                      tile.on_chip_bytes()});
  }

  void multiply_by_nodes(int side) const {
    for (int node = 0; node < level_.nodes(); ++node) {
      const Span span = nth_span(node, level_.leaves(), level_.depth);
      const int end = std::min(span.end, level_.n);
      for (const auto& [first, last] : {std::pair{span.begin, span.middle}, {span.middle, end}}) {
        const int rows = last - first;
        multiply(schedule_, 1, work_.vectors[side].block(first, first, rows, rows),
                 work_.merges.block(first, span.begin, rows, end - span.begin), 0,
                 work_.spare.block(first, span.begin, rows, end - span.begin));
      }
    }
  }

  const Schedule& schedule_;
  const BlockedTuning& tuning_;
  const BandProblem& problem_;
  Dtype real_;
  int sides_;
  Work work_;
  Level<Kind> level_;
};

}  // namespace

std::size_t levels_scratch(Dtype dtype, std::int64_t n, int sides) {
  Scratch scratch;
  const Work work(scratch, real_dtype(dtype), n, sides);
  return scratch.bytes();
}

template <Form Kind>
void divide_by_levels(const Schedule& schedule, const BlockedTuning& tuning,
                      const BandProblem& problem, const blocked::Record& record, Scratch scratch) {
  Tree<Kind>(schedule, tuning, problem, record.failed, scratch).solve();
}

template void divide_by_levels<Form::tridiagonal>(const Schedule&, const BlockedTuning&,
                                                  const BandProblem&, const blocked::Record&,
                                                  Scratch);
template void divide_by_levels<Form::bidiagonal>(const Schedule&, const BlockedTuning&,
                                                 const BandProblem&, const blocked::Record&,
                                                 Scratch);

}  // namespace shoal::eigh_svd
