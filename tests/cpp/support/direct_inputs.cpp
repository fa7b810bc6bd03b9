// The options of Cholesky, LU, QR and their solves, and the families that are hard for them.
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <random>

#include "support/direct.hpp"
#include "support/inputs.hpp"

namespace shoal::test {
namespace {

using enum Operation;
using Table = std::function<Number(int, int)>;

/// Makes an operation's inputs from a matrix of its kind.
class Families {
 public:
  Families(const Problem& problem, unsigned seed)
      : problem_(problem),
        rows_(static_cast<int>(problem.rows)),
        cols_(static_cast<int>(problem.cols)),
        range_(exponent_range(problem.dtype)),
        seed_(seed),
        g_(random_matrix(rows_, cols_, problem.dtype, seed)),
        typical_(typical()) {
    add("random", typical_);
  }

  void add_hard() {
    if (takes_reflectors(problem_.operation)) {
      add_reflectors();
      return;
    }
    add("identity", [](int i, int j) { return i == j; });
    add_scales();
    if (is(cholesky)) {
      add_hermitian();
    } else if (takes_factor()) {
      add_factors();
    } else {
      add_general();
    }
  }

  [[nodiscard]] const std::vector<Case>& list() const { return list_; }

 private:
  [[nodiscard]] bool is(Operation operation) const { return problem_.operation == operation; }
  [[nodiscard]] bool takes_factor() const {
    return is(cho_solve) || is(lu_solve) || is(solve_triangular);
  }

  /// Random, but positive definite for cholesky. A random triangle would be nearly singular.
  [[nodiscard]] Matrix typical() const {
    if (!is(cholesky) && !takes_factor() && !takes_reflectors(problem_.operation)) return g_;
    const Matrix a = tabulate(rows_, cols_, [&](int i, int j) -> Number {
      if (i != j) return g_(i, j) / (2 * std::sqrt(rows_));
      const double size = 1 + std::abs(g_(i, i));
      return is(cho_solve) ? size : g_(i, i) * (size / std::abs(g_(i, i)));
    });
    return is(cholesky) ? hermitian(triangle(a, false) * adjoint(triangle(a, false))) : a;
  }

  [[nodiscard]] bool is_read(int i, int j) const {
    if (takes_reflectors(problem_.operation)) return i > j && j < problem_.reflectors;
    if (!is(cholesky) && !is(cho_solve) && !is(solve_triangular)) return true;
    return i == j ? !problem_.options.unit_diagonal : (i < j) == problem_.options.upper;
  }

  /// Whether an entry is the same whatever the scale of the matrix that was factored.
  [[nodiscard]] bool keeps_size(int i, int j) const {
    return takes_reflectors(problem_.operation) || problem_.options.unit_diagonal ||
           (is(lu_solve) && i > j);
  }

  /// Such that each reflector is unitary. Where the vector is trivial, so is the reflector.
  [[nodiscard]] Matrix tau_for(const Matrix& a) const {
    return tabulate(static_cast<int>(problem_.reflectors), 1, [&](int j, int) -> Number {
      if (a(j, j) == 0.0) return 0;
      double square = 1;
      for (int i = j + 1; i < rows_; ++i) square += std::norm(a(i, j));
      return (1.0 + std::polar(1.0, std::atan(g_(j, j).imag()))) / square;
    });
  }

  /// The input of int32 or of reflectors' factors that follows `a`.
  [[nodiscard]] Matrix second_input(const Matrix& a) const {
    if (takes_reflectors(problem_.operation)) return rounded(tau_for(a), problem_.dtype);
    std::mt19937 generator(seed_ + list_.size());
    return tabulate(cols_, 1, [&](int k, int) {
      const auto draw = static_cast<int>(generator() % 9973);
      if (is(lu_solve)) return k + draw % (rows_ - k);
      return draw % 4 == 0 ? draw % 3 * 2 - 1 : 0;  // any flag but zero pins a column
    });
  }

  /// The right-hand sides are random, times 2^exponent.
  void add(const std::string& name, const Matrix& unrounded, int exponent = 0) {
    const Matrix a = rounded(unrounded, problem_.dtype);
    std::vector inputs{tabulate(rows_, cols_, [&](int i, int j) {
      if (is(cholesky) && i == j) return Number{a(i, i).real(), unread.imag()};
      return is_read(i, j) ? a(i, j) : unread;
    })};
    if (takes_reflectors(problem_.operation) || is(lu_solve) || problem_.options.pinned) {
      inputs.push_back(second_input(a));
    }
    if (takes_right_hand_sides(problem_.operation)) {
      const Matrix b = random_matrix(rows_, static_cast<int>(problem_.right_hand_sides),
                                     problem_.dtype, seed_ + 7919 + list_.size());
      inputs.push_back(
          rounded(scaled(problem_.options.right ? transposed(b) : b, exponent), problem_.dtype));
    }
    list_.push_back({name, inputs});
  }

  void add(const std::string& name, const Table& entry) {
    add(name, tabulate(rows_, cols_, entry));
  }

  /// The matrix that is factored, or whose factors are given, is 2^exponent times a typical one.
  void add_scaled(const std::string& name, int exponent) {
    const Matrix a = scaled(typical_, is(cho_solve) ? exponent / 2 : exponent);
    const auto entry = [&](int i, int j) { return keeps_size(i, j) ? typical_(i, j) : a(i, j); };
    add(name, tabulate(rows_, cols_, entry), exponent);
  }

  void add_scales() {
    const bool single = is_single_precision(problem_.dtype);
    add_scaled("near 1e30 or 1e301", single ? 100 : 1000);
    add_scaled("near 1e-27 or 1e-271", single ? -90 : -900);
    if (is(inv)) return;  // its result would not be representable
    add_scaled("tiny", 2 - range_);
    add_scaled("subnormal", -8 - range_);
    if (takes_right_hand_sides(problem_.operation)) {
      add("large right-hand sides", typical_, range_ - 24);
      add("small right-hand sides", typical_, 24 - range_);
    } else {
      add_scaled("huge", range_ - 3 - std::ilogb(std::max(rows_, cols_) + 2));
    }
  }

  /// From 1 down to 2^-(range / 3), out of order.
  [[nodiscard]] double grade(int k) const { return std::exp2(-range_ * (k * 5 % 13) / 39); }

  void add_general() {
    const int middle = std::min(rows_, cols_) / 2;
    add("zero", Matrix(rows_, cols_));
    add("ones", [](int, int) { return 1; });
    add("zero columns", [&](int i, int j) { return j == middle || j % 7 == 6 ? 0 : g_(i, j); });
    add("zero row", [&](int i, int j) { return i == middle ? 0 : g_(i, j); });
    add("zero diagonal", [&](int i, int j) { return i == j ? 0 : g_(i, j); });
    add("cyclic", [&](int i, int j) { return i == (j + 1) % rows_; });
    add("graded columns", [&](int i, int j) { return g_(i, j) * grade(j); });
    add("graded rows", [&](int i, int j) { return g_(i, j) * grade(i); });
    add("long columns, then short ones",
        [&](int i, int j) { return g_(i, j) * std::exp2(range_ * 2 / 5 * (j < middle ? 1 : -1)); });
    if (!is(qr) && !is(lu_factor)) return;
    // Rounding decides whether these are singular.
    add("equal columns", [&](int i, int j) { return g_(i, j / 2); });
    add("rank two",
        [&](int i, int j) { return g_(i, 0) * g_(0, j) + g_(i, middle) * g_(middle, j); });
    add("nearly parallel columns",
        [&](int i, int j) { return g_(i, 0) + g_(i, j) * std::exp2(-(j * 7 % 29)); });
    add("two entries a row",
        [&](int i, int j) { return j == i * i % cols_ || j == i / 2 ? g_(i, j) : 0; });
    add("Hilbert", [](int i, int j) { return 1.0 / (i + j + 1); });
    add("Kahan", [](int i, int j) { return std::pow(0.8, i) * (i < j ? -0.6 : int{i == j}); });
  }

  void add_hermitian() {
    const auto add_changed = [&](const std::string& name, int row, int col, double value) {
      Matrix a = typical_;
      a(row, col) = a(col, row) = value;
      add(name, a);
    };
    const int last = rows_ - 1;
    add("graded", [&](int i, int j) { return typical_(i, j) * grade(i) * grade(j); });
    add("ill conditioned", [](int i, int j) { return std::min(i, j) + 1; });
    add("zero", Matrix(rows_, cols_));
    add("semidefinite", [](int, int) { return 1; });
    add("all NaN", [](int, int) { return unread; });
    add_changed("negative in the middle", last / 2, last / 2, -1);
    add_changed("negative at the end", last, last, -1);
    add_changed("infinite on the diagonal", last * 2 / 3, last * 2 / 3, INFINITY);
    add_changed("infinite in the corner", last, 0, INFINITY);
    add_changed("NaN inside", last * 3 / 4, last / 3, NAN);
  }

  void add_factors() {
    add("ones", [](int, int) { return 1; });
    add("graded diagonal", [&](int i, int j) {
      return typical_(i, j) * (keeps_size(i, j) ? 1 : grade(std::min(i, j)));
    });
    add("zeros on the diagonal",
        [&](int i, int j) { return i == j && i >= rows_ / 2 && i % 3 != 0 ? 0 : typical_(i, j); });
    add("zero", Matrix(rows_, cols_));
    if (!is(lu_solve)) return;
    add("pivots out of order and out of range", typical_);
    const int odd_pivots[] = {rows_, 0, -1, rows_ / 2, INT32_MAX, INT32_MIN};
    list_.back().inputs[1] = tabulate(rows_, 1, [&](int k, int) { return odd_pivots[k % 6]; });
  }

  void add_reflectors() {
    add("no reflections", Matrix(rows_, cols_));
    add("some reflections", [&](int i, int j) { return j % 3 == 1 ? 0 : typical_(i, j); });
    add("changes of sign", [&](int i, int j) { return i == j; });
    add("long vectors", g_);
    if (is(apply_q)) add_scales();
  }

  Problem problem_;
  int rows_;
  int cols_;
  int range_;
  unsigned seed_;
  Matrix g_;
  Matrix typical_;
  std::vector<Case> list_;
};

std::vector<bool Options::*> switches(Operation operation) {
  switch (operation) {
    case qr:
    case householder_product:
      return {};
    case apply_q:
      return {&Options::right, &Options::transpose, &Options::conjugate};
    case cholesky:
    case cho_solve:
      return {&Options::upper};
    case lu_factor:
      return {&Options::permutation};
    case lu_solve:
      return {&Options::transpose, &Options::conjugate};
    case solve_triangular:
      return {&Options::upper, &Options::right, &Options::transpose, &Options::conjugate,
              &Options::unit_diagonal};
    default:
      return {&Options::factors};
  }
}

}  // namespace

bool takes_right_hand_sides(Operation operation) {
  return operation == apply_q || operation == cho_solve || operation == lu_solve ||
         operation == solve_triangular || operation == solve;
}

bool takes_reflectors(Operation operation) {
  return operation == householder_product || operation == apply_q;
}

bool takes_any_shape(Operation operation) {
  return operation == qr || operation == lu_factor || takes_reflectors(operation);
}

std::vector<Options> every_option(Operation operation) {
  std::vector<Options> all(1);
  if (operation == qr) {
    all = {{}, {.full = true}, {.vectors = false}, {.packed = true}};
    for (std::size_t k = 0; k < 8; ++k) {
      all.push_back(all[k % 4]);
      all.back().pivoting = true;
      all.back().pinned = k >= 4;
    }
  }
  for (const auto option : switches(operation)) {
    for (Options options : std::vector(all)) {
      options.*option = true;
      all.push_back(options);
    }
  }
  return all;
}

Problem direct_problem(Operation operation, Dtype dtype, std::int64_t rows, std::int64_t cols,
                       const Options& options, std::int64_t sides) {
  if (operation == householder_product && rows < cols) std::swap(rows, cols);
  if (!takes_any_shape(operation)) rows = cols = std::min(rows, cols);
  Problem problem{operation, dtype, 1, rows, cols, options};
  if (takes_right_hand_sides(operation)) problem.right_hand_sides = sides;
  if (takes_reflectors(operation)) problem.reflectors = std::min(rows, cols);
  return problem;
}

Case random_case(const Problem& problem, unsigned seed) {
  return Families(problem, seed).list()[0];
}

std::vector<Case> hard_cases(const Problem& problem) {
  Families families(problem, static_cast<unsigned>(1000 * problem.rows + problem.cols));
  families.add_hard();
  return families.list();
}

std::vector<int> indices(const Matrix& column) {
  std::vector<int> values;
  values.reserve(column.rows);
  for (const Number x : column.entries) values.push_back(static_cast<int>(x.real()));
  return values;
}

std::vector<int> after_swaps(const std::vector<int>& swaps, int size) {
  std::vector<int> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (std::size_t k = 0; k < swaps.size(); ++k) {
    if (swaps[k] >= 0 && swaps[k] < size) std::swap(order[k], order[swaps[k]]);
  }
  return order;
}

bool is_permutation(const std::vector<int>& order) {
  return std::ranges::is_permutation(order, after_swaps({}, static_cast<int>(order.size())));
}

}  // namespace shoal::test
