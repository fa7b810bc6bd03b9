#include "support/inputs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace shoal::test {
namespace {

template <class Entry>
Matrix tabulate(int n, const Entry& entry) {
  Matrix result(n, n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j < n; ++j) result(i, j) = entry(i, j);
  }
  return result;
}

/// R a R for a reflector R, which hides the structure of a.
Matrix disguised(const Matrix& a, const Matrix& random) {
  double square = 0;
  for (int i = 0; i < a.rows; ++i) square += std::norm(random(i, 0));
  const Matrix reflector = tabulate(a.rows, [&](int i, int j) {
    return Number(i == j) - 2 / square * random(i, 0) * std::conj(random(j, 0));
  });
  return reflector * a * reflector;
}

}  // namespace

Matrix random_matrix(int n, Dtype dtype, unsigned seed) {
  std::mt19937 generator(seed);
  std::normal_distribution<double> normal;
  return rounded(
      tabulate(n, [&](int, int) { return Number{normal(generator), normal(generator)}; }), dtype);
}

std::vector<NamedMatrix> hard_matrices(int n, Dtype dtype) {
  const Matrix g = random_matrix(n, dtype, n);
  const bool single = is_single_precision(dtype);
  const int range = single ? 126 : 1022;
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
    add(name, tabulate(n, entry));
  };

  add("random", g);
  add("zero", Matrix(n, n));
  add("huge", scaled(g, range - 2 - std::ilogb(n + 2)));
  add("tiny", scaled(g, -range + 2));
  add_table("ones", [](int, int) { return 1; });
  add_table("cyclic", [&](int i, int j) { return i == (j + 1) % n; });
  add_table("nilpotent", [](int i, int j) { return i == j + 1; });
  const Matrix jordan = tabulate(n, [](int i, int j) { return j == i || j == i + 1; });
  add("jordan", jordan);
  add("disguised jordan", disguised(jordan, g));
  add("repeated", disguised(tabulate(n, [](int i, int j) { return i == j ? i % 2 : 0; }), g));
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
