// The families that are hard for eigh and svd.
#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "support/inputs.hpp"

namespace shoal::test {
namespace {

using Sequence = std::function<Number(int)>;
using Table = std::function<Number(int, int)>;

class Families {
 public:
  Families(Operation operation, int rows, int cols, Dtype dtype)
      : hermitian_(operation == Operation::eigh),
        rows_(rows),
        cols_(cols),
        k_(std::min(rows, cols)),
        dtype_(dtype),
        range_(exponent_range(dtype)),
        g_(random_matrix(rows, cols, dtype, 1000 * rows + cols)) {
    add_dense();
    add_graded();
    add_spectra();
    add_banded();
  }

  [[nodiscard]] const std::vector<NamedMatrix>& list() const { return list_; }

 private:
  void add(const char* name, const Matrix& a) {
    list_.push_back({name, rounded(hermitian_ ? hermitian(a) : a, dtype_)});
  }

  void add(const char* name, const Table& entry) { add(name, tabulate(rows_, cols_, entry)); }

  /// With the given eigenvalues, or their sizes as singular values.
  void add_spectrum(const char* name, const Sequence& value) {
    Matrix a = tabulate(rows_, cols_, [&](int i, int j) { return i == j ? value(i) : 0; });
    for (const unsigned seed : {1, 2}) {
      const Matrix right = random_matrix(cols_, 1, dtype_, hermitian_ ? seed : seed + 2);
      a = adjoint(reflected(adjoint(reflected(a, random_matrix(rows_, 1, dtype_, seed))), right));
    }
    add(name, a);
  }

  /// Tridiagonal or bidiagonal, so that the reduction hands it on as it is.
  void add_band(const char* name, const Sequence& on, const Sequence& off) {
    const int side = hermitian_ || rows_ < cols_ ? 1 : -1;
    add(name, [&](int i, int j) -> Number {
      if (i == j) return on(i);
      return i - j == side ? off(std::min(i, j)) : 0;
    });
  }

  void add_dense() {
    add("random", g_);
    add("zero", Matrix(rows_, cols_));
    add("ones", [](int, int) { return 1; });
    add("huge", scaled(g_, range_ - 2 - std::ilogb(std::max(rows_, cols_) + 2)));
    add("tiny", scaled(g_, 2 - range_));
    add("subnormal", scaled(g_, -10 - range_));
    add("squares overflow", scaled(g_, range_ / 2 + 1));
    add("squares underflow", scaled(g_, -range_ / 2 - 3));
    add("sparse", [&](int i, int j) { return g_(i, j).real() > 0.9 ? g_(i, j) : 0; });
    add("zero lines", [&](int i, int j) { return i % 3 == 0 || j % 4 == 2 ? 0 : g_(i, j); });
    add("equal lines", [&](int i, int j) { return g_(i / 2, j / 2); });
    add("exchange", [&](int i, int j) { return i + j == k_ - 1; });
    add("arrow", [&](int i, int j) { return i == 0 || j == 0 ? g_(i, j) : Number(i == j); });
    add("Hilbert", [](int i, int j) { return 1.0 / (i + j + 1); });
  }

  void add_graded() {
    const auto add_scaled = [&](const char* name, const std::function<double(double)>& octaves) {
      add(name, [&](int i, int j) {
        return g_(i, j) * std::exp2(octaves(1.0 * i / rows_) + octaves(1.0 * j / cols_));
      });
    };
    const double steep = range_ / 3.0;
    add_scaled("graded down", [&](double x) { return -steep * x; });
    add_scaled("graded up", [&](double x) { return steep * x; });
    add_scaled("graded from the middle", [&](double x) { return -steep * std::abs(2 * x - 1); });
    add_scaled("graded to the middle", [&](double x) { return steep * std::abs(2 * x - 1); });
    add_scaled("graded over the whole range", [&](double x) { return range_ * (0.45 - x); });
    const auto spread = [](int i) { return std::pow(10.0, -(5 * i % 7)); };
    add("graded rank one", [&](int i, int j) {
      const Number right = hermitian_ ? std::conj(g_(j, 0)) : g_(0, j);
      return g_(i, 0) * spread(i) * right * spread(j);
    });
  }

  void add_spectra() {
    const double eps = epsilon(dtype_);
    add_spectrum("one value", [](int) { return 1; });
    add_spectrum("repeated", [](int i) { return i % 3 - 1; });
    add_spectrum("clustered", [&](int i) { return 1 + 4 * eps * i; });
    add_spectrum("loose clusters", [&](int i) { return 1 + i % 2 + std::sqrt(eps) * i; });
    add_spectrum("half the rank", [&](int i) { return i % 2 == 0 ? 1 + i : 0; });
    add_spectrum("one large value", [&](int i) { return i == 0 ? 1 : eps * i; });
    add_spectrum("geometric", [&](int i) { return std::pow(eps, 1.0 * i / k_); });
  }

  void add_banded() {
    const double eps = epsilon(dtype_);
    const Sequence zero = [](int) { return 0; };
    const Sequence one = [](int) { return 1; };
    const Sequence on = [&](int i) { return g_(i, i); };
    const Sequence off = [&](int i) { return g_(i, k_ - 1 - i); };
    const auto fading = [&](int i) { return std::exp2(-0.8 * range_ * i / k_); };
    add_band("identity", one, zero);
    add_band("diagonal", on, zero);
    add_band(
        "seven on the diagonal", [&](int i) { return i % 2 == 1 && i < 14 ? on(i) : 0; }, zero);
    add_band("random band", on, off);
    add_band("constant band", one, one);
    add_band("zero diagonal", zero, off);
    add_band("zeros on the diagonal", [&](int i) { return i % 3 == 1 ? 0 : on(i); }, off);
    add_band("zeros at the ends", [&](int i) { return i == 0 || i == k_ - 1 ? 0 : on(i); }, off);
    add_band("zeros off the diagonal", on, [&](int i) { return i % 3 == 1 ? 0 : off(i); });
    add_band("tiny diagonal", [&](int i) { return on(i) * std::exp2(-0.6 * range_); }, off);
    add_band("barely coupled", one, [&](int i) { return off(i) * (8 * eps); });
    add_band("band graded down", fading, fading);
    const Sequence rising = [&](int i) { return fading(k_ - 1 - i); };
    add_band("band graded up", rising, rising);
    add_band("Wilkinson", [&](int i) { return std::abs(i - (k_ - 1) / 2.0); }, one);
    add_band(
        "glued Wilkinson", [](int i) { return std::abs(i % 5 - 2); },
        [&](int i) { return i % 5 == 4 ? std::sqrt(eps) : 1; });
  }

  bool hermitian_;
  int rows_;
  int cols_;
  int k_;
  Dtype dtype_;
  int range_;
  Matrix g_;
  std::vector<NamedMatrix> list_;
};

}  // namespace

std::vector<NamedMatrix> hard_spectral_matrices(Operation operation, int rows, int cols,
                                                Dtype dtype) {
  return Families(operation, rows, cols, dtype).list();
}

}  // namespace shoal::test
