#include "support/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace shoal::test {
namespace {

/// R a R for a reflector R, which hides the structure of a.
Matrix disguised(const Matrix& a, const Matrix& random) {
  return adjoint(reflected(adjoint(reflected(a, random)), random));
}

}  // namespace

Matrix random_matrix(int rows, int cols, Dtype dtype, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal;
  return rounded(
      tabulate(rows, cols, [&](int, int) { return Number{normal(generator), normal(generator)}; }),
      dtype);
}

Matrix reflected(const Matrix& a, const Matrix& random) {
  const Matrix v = tabulate(a.rows, 1, random);
  return a - v * (Matrix{{2 / std::pow(frobenius_norm(v), 2)}} * adjoint(v) * a);
}

Matrix hermitian(const Matrix& a) {
  return tabulate(a.rows, a.cols, [&](int i, int j) -> Number {
    if (i == j) return a(i, i).real();
    return i > j ? a(i, j) : std::conj(a(j, i));
  });
}

std::vector<NamedMatrix> hard_matrices(int n, Dtype dtype) {
  const Matrix g = random_matrix(n, dtype, n);
  const int range = exponent_range(dtype);
  const Number zero;
  std::vector<int> shuffled(n);
  std::iota(shuffled.begin(), shuffled.end(), 0);
  std::ranges::shuffle(shuffled, std::mt19937(n));
  const auto ramp = [&](int exponent, int i) { return std::ldexp(1.0, exponent * i / n); };

  std::vector<NamedMatrix> result;
  const auto add = [&](const char* name, const Matrix& a) {
    result.push_back({name, rounded(a, dtype)});
  };
  const auto add_table = [&](const char* name, const auto& entry) {
    add(name, tabulate(n, n, entry));
  };

  add("random", g);
  add("zero", Matrix(n, n));
  add("huge", scaled(g, range - 2 - std::ilogb(n + 2)));
  add("tiny", scaled(g, -range + 2));
  add_table("ones", [](int, int) { return 1; });
  add_table("cyclic", [&](int i, int j) { return i == (j + 1) % n; });
  add_table("nilpotent", [](int i, int j) { return i == j + 1; });
  const Matrix jordan = tabulate(n, n, [](int i, int j) { return j == i || j == i + 1; });
  add("jordan", jordan);
  add("disguised jordan", disguised(jordan, g));
  add("repeated", disguised(tabulate(n, n, [](int i, int j) { return i == j ? i % 2 : 0; }), g));
  add_table("repeated pairs", [](int i, int j) { return j == (i ^ 1) ? i - j : int{j == i + 2}; });
  add_table("coupled swaps",
            [&](int i, int j) { return j == (i ^ 1) ? 1 : 1e-3 * int{i == (j + 1) % n}; });
  add_table("skew", [&](int i, int j) { return g(i, j) - std::conj(g(j, i)); });
  add_table("companion", [&](int i, int j) { return i == 0 ? g(0, j) : Number(i == j + 1); });
  add_table("graded down", [&](int i, int j) { return g(i, j) * ramp(-range / 3, i + j); });
  add_table("graded up", [&](int i, int j) { return g(i, j) * ramp(range / 3, i + j); });
  add_table("unbalanced",
            [&](int i, int j) { return g(i, j) * ramp(range / 2, shuffled[i] - shuffled[j]); });
  add_table("reducible", [&](int i, int j) {
    const int p = shuffled[i];
    const int q = shuffled[j];
    return p <= q || (q >= n / 4 && p < n - n / 4) ? g(p, q) : zero;
  });
  add_table("sparse", [&](int i, int j) { return g(i, j).real() > 0.9 ? g(j, i) : zero; });
  return result;
}

}  // namespace shoal::test
