#include "support/checks.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/failure.hpp"
#include "support/gauge.hpp"

namespace shoal::test {
namespace {

void expect_schur_form(const Matrix& t, Dtype dtype) {
  expect_zero_below(t, is_complex(dtype) ? 0 : 1);
  for (int k = 0; k + 1 < t.rows; ++k) {
    if (t(k + 1, k) == 0.0) continue;
    EXPECT_EQ(t(k, k), t(k + 1, k + 1));
    EXPECT_NE(std::signbit(t(k, k + 1).real()), std::signbit(t(k + 1, k).real()));
    EXPECT_TRUE(k + 2 == t.rows || t(k + 2, k + 1) == 0.0);
  }
}

void expect_normalized(const Matrix& v, Dtype dtype, double unit) {
  for (int j = 0; j < v.cols; ++j) {
    double square = 0;
    for (int i = 0; i < v.rows; ++i) square += std::norm(v(i, j));
    EXPECT_NEAR(square, 1, accuracy_bound * unit);
  }
  expect_phases(v, dtype);
}

void expect_conjugates_adjacent(const Matrix& w) {
  for (int j = 0; j < w.rows; ++j) {
    if (w(j, 0).imag() == 0) continue;
    ASSERT_TRUE(w(j, 0).imag() > 0 && j + 1 < w.rows);
    EXPECT_EQ(w(j + 1, 0), std::conj(w(j, 0)));
    ++j;
  }
}

void expect_eig(const Problem& problem, const Gauge& gauge, const std::vector<Matrix>& outputs) {
  if (!is_complex(problem.dtype)) expect_conjugates_adjacent(outputs[0]);
  gauge.expect_trace(diagonal(outputs[0]));
  const Matrix w = gauge.to_scale(diagonal(outputs[0]));
  if (problem.options.left) {
    const Matrix& v = outputs[1];
    gauge.expect_small(adjoint(gauge.a()) * v - v * adjoint(w), "left vectors");
    expect_normalized(v, problem.dtype, gauge.unit());
  }
  if (problem.options.vectors) {
    const Matrix& v = outputs.back();
    gauge.expect_small(gauge.a() * v - v * w, "right vectors");
    expect_normalized(v, problem.dtype, gauge.unit());
  }
}

void expect_packed_hessenberg(const Gauge& gauge, const Matrix& packed, const Matrix& tau) {
  const int n = packed.rows;
  Matrix h = packed;
  Matrix q = identity(n);
  for (int k = 0; k + 1 < n; ++k) {
    Matrix v(n, 1);
    v(k + 1, 0) = 1;
    for (int i = k + 2; i < n; ++i) std::swap(v(i, 0), h(i, k));
    q = q - q * v * Matrix{{tau(k, 0)}} * adjoint(v);
  }
  gauge.expect_similar(h, q);
}

double real_part(Number x) { return x.real(); }

void expect_eigh(const Problem& problem, const Gauge& gauge, const std::vector<Matrix>& outputs) {
  const Matrix& w = outputs[0];
  EXPECT_TRUE(std::ranges::is_sorted(w.entries, {}, real_part)) << "w is not ascending";
  gauge.expect_trace(diagonal(w));
  if (!problem.options.vectors) return;
  gauge.expect_similar(diagonal(w), outputs[1]);
  expect_normalized(outputs[1], problem.dtype, gauge.unit());
}

void expect_svd(const Problem& problem, const Gauge& gauge, const std::vector<Matrix>& outputs) {
  const Matrix& s = outputs[problem.options.vectors ? 1 : 0];
  EXPECT_TRUE(std::ranges::is_sorted(s.entries, std::greater{}, real_part))
      << "s is not descending";
  EXPECT_TRUE(std::ranges::none_of(s.entries, [](Number x) { return std::signbit(x.real()); }))
      << "s has a minus sign";
  const Matrix values = gauge.to_scale(s);
  gauge.expect_small(Matrix{{frobenius_norm(values) - frobenius_norm(gauge.a())}}, "norm of s");
  if (!problem.options.vectors) return;

  const Matrix& u = outputs[0];
  const Matrix& vh = outputs[2];
  Matrix middle(u.cols, vh.rows);
  for (int k = 0; k < s.rows; ++k) middle(k, k) = values(k, 0);
  gauge.expect_small(gauge.a() - u * (middle * vh), "A - U S Vh");
  gauge.expect_orthonormal(u, "U");
  gauge.expect_orthonormal(adjoint(vh), "V");
  expect_normalized(adjoint(vh), problem.dtype, gauge.unit());
}

}  // namespace

std::string describe(const Problem& problem) {
  const Options& options = problem.options;
  std::string text = std::string(name(problem.operation)) + " of " + std::to_string(problem.batch) +
                     " " + std::string(name(problem.dtype)) + " " + shape_text(problem);
  const auto mention = [&](bool chosen, const std::string& what) {
    if (chosen) text += ", " + what;
  };
  mention(problem.right_hand_sides > 0, std::to_string(problem.right_hand_sides) + " sides");
  mention(problem.reflectors > 0, std::to_string(problem.reflectors) + " reflectors");
  mention(!options.vectors, "no vectors");
  mention(options.packed, "packed");
  mention(options.upper, "upper");
  mention(options.full, "full");
  mention(options.pivoting, "pivoting");
  mention(options.pinned, "pinned");
  mention(options.right, "right");
  mention(options.transpose, "transpose");
  mention(options.conjugate, "conjugate");
  mention(options.unit_diagonal, "unit_diagonal");
  mention(options.factors, "factors");
  mention(options.permutation, "permutation");
  mention(options.from_one, "from_one");
  return text;
}

std::string describe(const Placement& placement) {
  const auto text = [](Order order) -> std::string {
    constexpr const char* names[] = {"rows", "columns", "backwards"};
    return names[static_cast<int>(order)];
  };
  return text(placement.input) + ", " + text(placement.later_inputs.value_or(placement.input)) +
         " to " + text(placement.output) + ", padding " + std::to_string(placement.padding) +
         ", broadcast " + std::to_string(placement.broadcast) +
         (placement.barely_aligned ? ", barely aligned" : "") +
         (placement.in_place ? ", in place" : "");
}

void expect_phases(const Matrix& v, Dtype dtype) {
  const double tie = 1 - (is_single_precision(dtype) ? 0x1p-12 : 0x1p-26);
  const double rounding = 8 * epsilon(dtype);
  for (int j = 0; j < v.cols; ++j) {
    double largest = 0;
    for (int i = 0; i < v.rows; ++i) largest = std::max(largest, std::abs(v(i, j)));
    bool found = false;
    for (int i = 0; i < v.rows; ++i) {
      found |= v(i, j).imag() == 0 && v(i, j).real() >= (tie - rounding) * largest;
      if (std::abs(v(i, j)) > (tie + rounding) * largest) break;
    }
    EXPECT_TRUE(found) << "column " << j;
  }
}

void expect_solution(const Problem& problem, const Matrix& a, const Result& result) {
  ASSERT_EQ(result.info, info_ok);
  const Gauge gauge(a, problem.dtype);
  const Matrix& first = result.outputs[0];
  if (problem.operation == Operation::eig) {
    expect_eig(problem, gauge, result.outputs);
  } else if (problem.operation == Operation::eigh) {
    expect_eigh(problem, gauge, result.outputs);
  } else if (problem.operation == Operation::svd) {
    expect_svd(problem, gauge, result.outputs);
  } else if (problem.options.packed) {
    expect_packed_hessenberg(gauge, first, result.outputs[1]);
  } else {
    if (problem.operation == Operation::schur) expect_schur_form(first, problem.dtype);
    expect_zero_below(first, 1);
    gauge.expect_trace(first);
    if (problem.options.vectors) gauge.expect_similar(first, result.outputs[1]);
  }
}

void expect_failure(const Problem& problem, const Result& result, std::int32_t info) {
  EXPECT_EQ(result.info, info);
  const auto shapes = output_shapes(problem);
  for (std::size_t k = 0; k < shapes.size(); ++k) {
    const auto is_nan = [&](Number x) {
      return std::isnan(x.real()) && (std::isnan(x.imag()) || !is_complex(shapes[k].dtype));
    };
    EXPECT_TRUE(std::ranges::all_of(result.outputs[k].entries, is_nan))
        << shapes[k].name << " is not all NaN";
  }
}

void expect_same_values(const Matrix& a, Dtype dtype, const Matrix& first, const Matrix& second) {
  const Gauge gauge(a, dtype);
  gauge.expect_small(diagonal(gauge.to_scale(first) - gauge.to_scale(second)),
                     "the two calls' values");
}

double spectrum_distance(const Matrix& w, const Matrix& expected) {
  std::vector<Number> unmatched = expected.entries;
  double farthest = 0;
  for (const Number value : w.entries) {
    const auto nearest =
        std::ranges::min_element(unmatched, {}, [&](Number x) { return std::abs(x - value); });
    const double distance = std::abs(*nearest - value);
    if (std::isnan(distance)) return std::numeric_limits<double>::infinity();
    farthest = std::max(farthest, distance);
    unmatched.erase(nearest);
  }
  return farthest;
}

}  // namespace shoal::test
