// The operands of the dense operations, and the checks that make any problem valid.
#include "linalg/shapes.hpp"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <string>

#include "core/failure.hpp"
#include "random/shapes.hpp"
#include "sparse/shapes.hpp"

namespace shoal {
namespace {

using enum Operation;
using Shapes = std::vector<OperandShape>;

/// So that a kernel can count along any side in 32 bits.
constexpr std::int64_t max_long_side = 1 << 30;

bool is_one_of(const Problem& problem, std::initializer_list<Operation> operations) {
  return std::ranges::count(operations, problem.operation) > 0;
}

bool is_dense(const Problem& problem) {
  return !is_sparse(problem.operation) && !is_random(problem.operation);
}

void check_counts(const Problem& problem) {
  if (std::min({problem.batch, problem.rows, problem.cols}) < 0) {
    reject(problem, "sizes that are not negative",
           std::to_string(problem.batch) + " of " + shape_text(problem));
  }
  if (problem.right_hand_sides < 0 || problem.right_hand_sides > max_long_side) {
    reject(problem, "0 to " + std::to_string(max_long_side) + " right-hand sides",
           std::to_string(problem.right_hand_sides));
  }
  if (problem.entries < 0) {
    reject(problem, "a number of entries that is not negative", std::to_string(problem.entries));
  }
}

void check_dense(const Problem& problem) {
  const bool permutes = problem.operation == pivots_to_permutation;
  if (permutes ? problem.dtype != Dtype::int32 : problem.dtype > Dtype::complex128) {
    reject(problem, permutes ? "int32" : "a floating-point dtype of at least 32 bits",
           std::string(name(problem.dtype)));
  }
  const std::int64_t shorter = std::min(problem.rows, problem.cols);
  if (!permutes && problem.operation != tridiagonal_solve && shorter > max_short_side) {
    reject(problem, "a shorter side of at most " + std::to_string(max_short_side),
           shape_text(problem));
  }
  if (permutes && problem.cols > problem.rows) {
    reject(problem, "at most " + std::to_string(problem.rows) + " pivots",
           std::to_string(problem.cols));
  }
  const bool any_shape = is_one_of(problem, {svd, qr, householder_product, apply_q, lu_factor,
                                             lstsq, pinv, pivots_to_permutation});
  if (!any_shape && problem.rows != problem.cols) {
    reject(problem, "a square matrix", shape_text(problem));
  }
  if (problem.operation == householder_product && problem.rows < problem.cols) {
    reject(problem, "no more columns than rows", shape_text(problem));
  }
  if (problem.reflectors < 0 || problem.reflectors > shorter) {
    reject(problem, "0 to " + std::to_string(shorter) + " entries in tau",
           std::to_string(problem.reflectors));
  }
}

void check_options(const Problem& problem) {
  const auto only_for = [&](bool chosen, const std::string& option,
                            std::initializer_list<Operation> owners) {
    if (!chosen || is_one_of(problem, owners)) return;
    std::string names;
    for (const Operation owner : owners) (names += names.empty() ? "" : ", ") += name(owner);
    fail(problem, Status::invalid_argument,
         "the option `" + option + "` is for " + names + " only");
  };
  const Options& options = problem.options;
  only_for(options.left, "left", {eig});
  only_for(options.packed, "packed", {hessenberg, qr});
  only_for(options.upper, "upper",
           {eigh, cholesky, cho_solve, solve_triangular, generalized_eigh, tridiagonal});
  only_for(options.partial, "partial", {cholesky});
  only_for(options.full, "full", {svd, qr});
  only_for(options.pivoting, "pivoting", {qr});
  only_for(options.pinned, "pinned", {qr});
  only_for(options.right, "right", {apply_q, solve_triangular});
  only_for(options.transpose, "transpose",
           {apply_q, lu_solve, solve_triangular, csr_matmul, coo_matmul});
  only_for(options.conjugate, "conjugate", {apply_q, lu_solve, solve_triangular});
  only_for(options.unit_diagonal, "unit_diagonal", {solve_triangular});
  only_for(options.factors, "factors", {solve, inv, det, slogdet});
  only_for(options.permutation, "permutation", {lu_factor});
  only_for(options.from_one, "from_one", {lu_factor, lu_solve, solve, inv, det, slogdet});
  only_for(problem.right_hand_sides != 0, "right_hand_sides",
           {apply_q, cho_solve, lu_solve, solve_triangular, solve, lstsq, tridiagonal_solve,
            csr_matmul, coo_matmul});
  only_for(problem.reflectors != 0, "reflectors", {householder_product, apply_q});
  only_for(problem.rtol.has_value(), "rtol", {lstsq, pinv});
  only_for(options.perturb_singular, "perturb_singular", {tridiagonal_solve});
  only_for(options.deterministic, "deterministic", {csr_matmul, coo_matmul});
  const auto streams = {random_split, random_bits, random_uniform, random_normal};
  only_for(options.legacy, "legacy", streams);
  only_for(options.shifted, "shifted", streams);
  only_for(problem.offset != 0, "offset", streams);
  only_for(problem.minval != 0, "minval", {random_uniform});
  only_for(problem.maxval != 1, "maxval", {random_uniform});
  if (options.pinned && !options.pivoting) reject(problem, "pivoting with pinned columns", "none");
  if (problem.rtol && (*problem.rtol < 0 || std::isnan(*problem.rtol))) {
    reject(problem, "an rtol that is not negative", std::to_string(*problem.rtol));
  }
}

/// Leaves room for 64-bit byte offsets into any operand or workspace.
void check_extent(const Problem& problem, const OperandShape& shape) {
  const auto at_least_one = [](std::int64_t size) {
    return std::max(static_cast<double>(size), 1.0);
  };
  const auto sides = [&] { return std::to_string(shape.rows) + "x" + std::to_string(shape.cols); };
  if (at_least_one(problem.batch) * at_least_one(shape.rows) * at_least_one(shape.cols) > 0x1p54) {
    reject(problem, "at most 2^54 entries", std::to_string(problem.batch) + " of " + sides());
  }
  if (is_dense(problem) && !shape.empty() && std::max(shape.rows, shape.cols) > max_long_side) {
    reject(problem, "a longer side of at most " + std::to_string(max_long_side), sides());
  }
}

/// An operand, and whether the options ask for it.
struct Listed {
  OperandShape shape;
  bool wanted = true;

  [[nodiscard]] Listed when(bool condition) const { return {shape, condition}; }
  [[nodiscard]] Listed of(Dtype dtype) const {
    return {{shape.name, dtype, shape.rank, shape.rows, shape.cols}, wanted};
  }
};

Signature takes(std::initializer_list<Listed> inputs, std::initializer_list<Listed> outputs) {
  const auto wanted = [](std::initializer_list<Listed> operands) {
    Shapes shapes;
    shapes.reserve(operands.size());
    for (const Listed& operand : operands) {
      if (operand.wanted) shapes.push_back(operand.shape);
    }
    return shapes;
  };
  return {wanted(inputs), wanted(outputs)};
}

Signature dense_signature(const Problem& problem) {
  check_dense(problem);
  const Options& options = problem.options;
  const std::int64_t m = problem.rows;
  const std::int64_t n = problem.cols;
  const std::int64_t k = std::min(m, n);
  const std::int64_t sides = problem.right_hand_sides;
  const Dtype real = real_dtype(problem.dtype);
  const Dtype complex = complex_dtype(problem.dtype);
  const bool vectors = options.vectors;
  const bool full = options.full && vectors;

  const auto matrix = [&](std::string_view name, std::int64_t rows, std::int64_t cols) {
    return Listed{{name, problem.dtype, 2, rows, cols}};
  };
  const auto vector = [&](std::string_view name, std::int64_t length) {
    return Listed{{name, problem.dtype, 1, length, 1}};
  };
  const auto scalar = [&](std::string_view name) { return Listed{{name, problem.dtype, 0, 1, 1}}; };
  const auto indices = [&](std::string_view name, std::int64_t length) {
    return vector(name, length).of(Dtype::int32);
  };
  const auto like_a = [&](std::string_view name) { return matrix(name, m, n); };
  const auto like_b = [&](std::string_view name) {
    return options.right ? matrix(name, sides, m) : matrix(name, m, sides);
  };
  const std::int64_t below = std::max<std::int64_t>(n - 1, 0);
  const Listed a = like_a("a");
  const Listed lu = like_a("lu").when(options.factors);
  const Listed pivots = indices("pivots", k).when(options.factors);
  const Listed u = matrix("u", m, full ? m : k).when(vectors || problem.operation != svd);
  const Listed s = vector("s", k).of(real);
  const Listed vh = matrix("vh", full ? n : k, n).when(u.wanted);

  switch (problem.operation) {
    case eig:
      return takes({a}, {vector("w", n).of(complex), like_a("vl").of(complex).when(options.left),
                         like_a("vr").of(complex).when(vectors)});
    case schur:
      return takes({a}, {like_a("t"), like_a("z").when(vectors)});
    case hessenberg:
      if (options.packed) return takes({a}, {like_a("packed"), vector("tau", below)});
      return takes({a}, {like_a("h"), like_a("q").when(vectors)});
    case eigh:
      return takes({a}, {vector("w", n).of(real), like_a("v").when(vectors)});
    case svd:
      return takes({a}, {u, s, vh});
    case qr: {
      const Listed pinned = indices("pinned", n).when(options.pinned);
      const Listed p = indices("p", n).when(options.pivoting);
      if (options.packed) return takes({a, pinned}, {like_a("packed"), vector("tau", k), p});
      const std::int64_t inner = full ? m : k;
      return takes({a, pinned}, {matrix("q", m, inner).when(vectors), matrix("r", inner, n), p});
    }
    case householder_product:
      return takes({like_a("packed"), vector("tau", problem.reflectors)}, {like_a("q")});
    case apply_q:
      return takes({like_a("packed"), vector("tau", problem.reflectors), like_b("c")},
                   {like_b("product")});
    case cholesky:
      return takes({a}, {like_a("factor")});
    case cho_solve:
      return takes({like_a("factor"), like_b("b")}, {like_b("x")});
    case lu_factor:
      return takes({a}, {lu.when(true), pivots.when(true),
                         indices("permutation", m).when(options.permutation)});
    case lu_solve:
      return takes({lu.when(true), pivots.when(true), like_b("b")}, {like_b("x")});
    case solve_triangular:
    case solve:
      return takes({a, like_b("b")}, {like_b("x"), lu, pivots});
    case inv:
      return takes({a}, {like_a("x"), lu, pivots});
    case det:
      return takes({a}, {scalar("det"), lu, pivots});
    case slogdet:
      return takes({a}, {scalar("sign"), scalar("logabsdet").of(real), lu, pivots});
    case lstsq:
      return takes({a, like_b("b")},
                   {matrix("x", n, sides), scalar("rank").of(Dtype::int32), u, s, vh});
    case pinv:
      return takes({a}, {matrix("x", n, m), u, s, vh});
    case generalized_eigh:
      return takes({a, like_a("b")}, {vector("w", n).of(real), like_a("v").when(vectors),
                                      like_a("l"), like_a("reduced")});
    case tridiagonal:
      return takes({a}, {like_a("packed"), vector("d", n).of(real), vector("e", below).of(real),
                         vector("tau", below)});
    case cholesky_update:
      return takes({like_a("r"), vector("w", n)}, {like_a("factor")});
    case eigh_cotangent:
      return takes({like_a("v"), vector("w", n), vector("gw", n), like_a("gv"), like_a("mixing")},
                   {like_a("inner")});
    case tridiagonal_solve:
      return takes({vector("dl", n), vector("d", n), vector("du", n), like_b("b")}, {like_b("x")});
    default:
      return takes({indices("pivots", n)}, {indices("permutation", m)});
  }
}

Signature signature_of(const Problem& problem) {
  if (is_dense(problem)) return dense_signature(problem);
  return is_sparse(problem.operation) ? sparse::signature(problem) : random::signature(problem);
}

}  // namespace

Signature checked_signature(const Problem& problem) {
  name(problem.operation);  // throws if there is no such operation
  check_counts(problem);
  check_options(problem);
  Signature signature = signature_of(problem);
  for (const OperandShape& shape : signature.inputs) check_extent(problem, shape);
  for (const OperandShape& shape : signature.outputs) check_extent(problem, shape);
  return signature;
}

void expect_dtype(const Problem& problem, std::string_view what, Dtype dtype,
                  std::initializer_list<Dtype> allowed) {
  if (std::ranges::count(allowed, dtype) > 0) return;
  std::string names;
  for (const Dtype each : allowed) (names += names.empty() ? " of " : " or ") += name(each);
  reject(problem, std::string(what) + names, std::string(name(dtype)));
}

Shapes input_shapes(const Problem& problem) { return checked_signature(problem).inputs; }
Shapes output_shapes(const Problem& problem) { return checked_signature(problem).outputs; }

}  // namespace shoal
