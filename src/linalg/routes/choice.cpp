#include "linalg/routes/choice.hpp"

#include <algorithm>
#include <cmath>

namespace shoal::routes {
namespace {

/// Up to this order one launch takes the whole batch, and no library is worth opening.
constexpr std::int64_t max_small_order = 128;
/// From this ratio of its sides, a matrix's time goes by its length.
constexpr std::int64_t thin_ratio = 16;
/// From this number, right-hand sides are updated by matrix products.
constexpr std::int64_t many_sides = 32;

class Chooser {
 public:
  Chooser(const Problem& problem, std::span<const Crossovers> table)
      : problem_(&problem), table_(table) {}

  /// For a matrix that is about square. One that is not counts as the square of as much work.
  [[nodiscard]] bool wins(Work work) const {
    const auto [shorter, longer] = std::minmax(problem_->rows, problem_->cols);
    const double stretch = std::cbrt(static_cast<double>(longer) / static_cast<double>(shorter));
    return shorter > max_small_order &&
           wins_at(work, std::llround(static_cast<double>(shorter) * stretch));
  }

  /// For a factorization that walks down a panel of this length.
  [[nodiscard]] bool wins(Work work, Work thin, std::int64_t length) const {
    const std::int64_t shorter = std::min(problem_->rows, problem_->cols);
    if (length < thin_ratio * shorter) return wins(work);
    return length > max_small_order && wins_at(thin, length);
  }

 private:
  [[nodiscard]] bool wins_at(Work work, std::int64_t size) const {
    bool vendor = false;
    for (const Crossovers& row : table_) {
      if (row.work != work || row.dtype != problem_->dtype || row.batch > problem_->batch) continue;
      const auto passed = [&](int crossover) { return crossover != 0 && crossover <= size; };
      vendor = std::ranges::count_if(row.sizes, passed) % 2 == 1;
    }
    return vendor;
  }

  const Problem* problem_;
  std::span<const Crossovers> table_;
};

}  // namespace

bool vendor_is_faster(const Problem& problem, std::span<const Crossovers> table) {
  if (problem.rows == 0 || problem.cols == 0) return false;
  const Chooser vendor(problem, table);
  switch (problem.operation) {
    using enum Operation;
    case eig:
      return !problem.options.left && vendor.wins(Work::eig);
    case eigh:
      return vendor.wins(Work::eigh);
    case svd:
    case lstsq:
    case pinv:
      return vendor.wins(Work::svd, Work::thin_svd, std::max(problem.rows, problem.cols));
    case qr:
    case householder_product:
    case apply_q:
      return !problem.options.pivoting && vendor.wins(Work::qr, Work::thin_qr, problem.rows);
    case lu_factor:
    case solve:
    case inv:
    case det:
    case slogdet:
      return vendor.wins(Work::lu, Work::thin_lu, problem.rows);
    case cholesky:
      return vendor.wins(Work::cholesky);
    case cho_solve:
    case lu_solve:
    case solve_triangular:
      return vendor.wins(problem.right_hand_sides < many_sides ? Work::few_sides
                                                               : Work::many_sides);
    case generalized_eigh:
      return vendor.wins(Work::cholesky) || vendor.wins(Work::many_sides) ||
             vendor.wins(Work::eigh);
    default:
      return false;
  }
}

}  // namespace shoal::routes
