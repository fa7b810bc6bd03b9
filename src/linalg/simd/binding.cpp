#include "linalg/simd/binding.hpp"

#include <algorithm>

#include "core/dispatch.hpp"
#include "core/views.hpp"
#include "linalg/cholesky/task.hpp"
#include "linalg/eigh_svd/scalar_function.hpp"
#include "linalg/least_squares/plan.hpp"
#include "linalg/qr/task.hpp"

namespace shoal::simd {
namespace {

using Part = direct::Part;

/// An EighJob's `weigh`, one lane at a time.
template <class T>
void weigh(const void* function, int n, int lanes, const void* values, void* weights) {
  using R = Real<T>;
  constexpr std::ptrdiff_t parts = is_complex_v<T> ? 2 : 1;
  for (int lane = 0; lane < lanes; ++lane) {
    const auto value = [&](std::ptrdiff_t k) {
      return static_cast<const R*>(values)[k * lanes + lane];
    };
    const eigh_svd::ScalarFunction<T> f(*static_cast<const eigh_svd::SpectralFunction*>(function),
                                        n, value(0), value(n - 1));
    for (int k = 0; k < n; ++k) {
      const T weight = f(value(k));
      R* const at = static_cast<R*>(weights) + k * parts * lanes + lane;
      at[0] = real(weight);
      if (is_complex_v<T>) at[lanes] = imag(weight);
    }
  }
}

/// An SvdJob's `weigh`. As in the scalar kernels, the cutoff is in double precision.
template <class R>
void invert(double rtol, int n, int lanes, const void* values, void* weights) {
  const auto* const given = static_cast<const R*>(values);
  for (int first = 0; first < n * lanes; first += lanes) {
    for (int lane = 0; lane < lanes; ++lane) {
      const R value = given[first + lane];
      static_cast<R*>(weights)[first + lane] = value > rtol * given[lane] ? 1 / value : 0;
    }
  }
}

}  // namespace

CholeskyJob bind_cholesky(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const auto task = cholesky::Task::bind(problem, buffers);
  CholeskyJob job;
  const int n = job.n = static_cast<int>(problem.rows);
  job.partial = task.partial;
  job.a = staging.take(problem.dtype, n, n);
  staging.load(task.a, job.a, problem.dtype, n, n, Part::to_diagonal);
  staging.store(job.a, task.factor, problem.dtype, n, n);
  return job;
}

LuJob bind_lu(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  LuJob job;
  const lu::Task& task = job.task = lu::Task::bind(problem, buffers);
  const int rows = job.rows = static_cast<int>(problem.rows);
  const int cols = job.cols = static_cast<int>(problem.cols);
  const int sides = job.sides = static_cast<int>(lu::Task::needs(problem).sides);
  const int steps = std::min(rows, cols);
  job.a = staging.take(dtype, rows, cols);
  // NOLINTBEGIN(readability-suspicious-call-argument): x is transposed
  job.x = staging.take(dtype, sides, rows);
  if (task.factors || task.swaps != lu::Swaps::none) job.pivots = staging.take(Dtype::int32, steps);
  if (task.permutation.data != nullptr) job.permutation = staging.take(Dtype::int32, rows);
  if (task.det.data != nullptr) job.det = staging.take(dtype, 1);
  if (task.log_abs.data != nullptr) job.log_abs = staging.take(real_dtype(dtype), 1);

  staging.load(task.a, job.a, dtype, rows, cols, task.part);
  staging.load(task.b, job.x, dtype, sides, rows);
  staging.load(task.given_pivots, job.pivots, Dtype::int32, steps);
  staging.store(job.x, task.x, dtype, sides, rows);
  // NOLINTEND(readability-suspicious-call-argument)
  staging.store(job.a, task.lu, dtype, rows, cols);
  staging.store(job.pivots, task.pivots, Dtype::int32, steps);
  staging.store(job.permutation, task.permutation, Dtype::int32, rows);
  staging.store(job.det, task.det, dtype, 1);
  staging.store(job.log_abs, task.log_abs, real_dtype(dtype), 1);
  return job;
}

TridiagonalJob bind_tridiagonal(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  TridiagonalJob job;
  const int n = job.n = static_cast<int>(problem.rows);
  const int sides = job.sides = static_cast<int>(problem.right_hand_sides);
  int input = 0;
  for (Place* diagonal : {&job.lower, &job.middle, &job.upper}) {
    *diagonal = staging.take(dtype, n);
    staging.load(buffers.inputs[input++], *diagonal, dtype, n);
  }
  job.x = staging.take(dtype, n, sides);
  staging.load(buffers.inputs[input], job.x, dtype, n, sides);
  staging.store(job.x, buffers.outputs[0], dtype, n, sides);
  return job;
}

LdlFactorJob bind_ldl_factor(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  LdlFactorJob job;
  const int n = job.n = static_cast<int>(problem.rows);
  job.hermitian = is_complex(dtype) && problem.options.hermitian;
  job.a = staging.take(dtype, n, n);
  job.pivots = staging.take(Dtype::int32, n);
  job.multipliers = staging.take(dtype, n, 2);
  staging.load(buffers.inputs[0], job.a, dtype, n, n, Part::to_diagonal);
  staging.store(job.a, buffers.outputs[0], dtype, n, n, Part::to_diagonal);
  staging.store(job.pivots, buffers.outputs[1], Dtype::int32, n);
  return job;
}

LdlSolveJob bind_ldl_solve(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  LdlSolveJob job;
  const int n = job.n = static_cast<int>(problem.rows);
  const int sides = job.sides = static_cast<int>(problem.right_hand_sides);
  job.hermitian = is_complex(dtype) && problem.options.hermitian;
  job.a = staging.take(dtype, n, n);
  job.x = staging.take(dtype, sides, n);
  job.pivots = staging.take(Dtype::int32, n);
  job.coupling = staging.take(dtype, n);
  staging.load(buffers.inputs[0], job.a, dtype, n, n, Part::to_diagonal);
  staging.load(buffers.inputs[1], job.pivots, Dtype::int32, n);
  staging.load(transposed(buffers.inputs[2]), job.x, dtype, sides, n);
  staging.store(job.x, transposed(buffers.outputs[0]), dtype, sides, n);
  return job;
}

QrJob bind_apply_q(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  const qr::Task task = qr::Task::bind(problem, buffers);
  QrJob job;
  const int n = job.rows = static_cast<int>(problem.rows);
  const int count = job.reflectors = task.reflectors;
  const int sides = job.sides = static_cast<int>(problem.right_hand_sides);
  job.conjugates = task.conjugates;
  job.adjoint = task.adjoint;
  job.a = staging.take(dtype, n, count);
  job.tau = staging.take(dtype, count);
  job.c = staging.take(dtype, sides, n);
  staging.load(buffers.inputs[0], job.a, dtype, n, count);
  staging.load(task.given_tau, job.tau, dtype, count);
  staging.load(task.c, job.c, dtype, sides, n);
  staging.store(job.c, task.product, dtype, sides, n);
  return job;
}

QrJob bind_qr(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  const Options& options = problem.options;
  QrJob job;
  const int rows = job.rows = static_cast<int>(problem.rows);
  const int cols = job.cols = static_cast<int>(problem.cols);
  job.factors = problem.operation == Operation::qr;
  job.reflectors = job.factors ? std::min(rows, cols) : static_cast<int>(problem.reflectors);
  const bool has_q = !job.factors || (options.vectors && !options.packed);
  job.q_cols = has_q && options.full ? rows : std::min(rows, cols);
  job.a = staging.take(dtype, rows, cols);
  job.tau = staging.take(dtype, job.reflectors);
  if (has_q) job.q = staging.take(dtype, rows, job.q_cols);

  staging.load(buffers.inputs[0], job.a, dtype, rows, cols);
  if (!job.factors) staging.load(buffers.inputs[1], job.tau, dtype, job.reflectors);
  if (has_q) staging.store(job.q, buffers.outputs[0], dtype, rows, job.q_cols);
  if (options.packed) {
    staging.store(job.a, buffers.outputs[0], dtype, rows, cols);
    staging.store(job.tau, buffers.outputs[1], dtype, job.reflectors);
  } else if (job.factors) {
    staging.store(job.a, buffers.outputs.back(), dtype, job.q_cols, cols, Part::from_diagonal);
  }
  return job;
}

EighJob bind_eigh(const Problem& problem, const Buffers& buffers, Staging& staging,
                  const eigh_svd::SpectralFunction& function) {
  const Dtype dtype = problem.dtype;
  const bool is_function = problem.operation != Operation::eigh;
  EighJob job;
  const int n = job.n = static_cast<int>(problem.rows);
  job.conjugates = problem.options.upper;
  job.decomposes = problem.operation != Operation::from_eigh;
  job.a = staging.take(dtype, n, n);
  job.values = staging.take(real_dtype(dtype), n);
  job.coupling = staging.take(real_dtype(dtype), n);
  job.weights = job.tau = staging.take(dtype, n);
  if (is_function || problem.options.vectors) job.vectors = staging.take(dtype, n, n);
  if (is_function) job.result = staging.take(dtype, n, n);
  job.function = &function;
  job.weigh = with_scalar(dtype, []<class T>() { return &weigh<T>; });

  const Input a = buffers.inputs[0];
  if (job.decomposes) {
    staging.load(job.conjugates ? transposed(a) : a, job.a, dtype, n, n, Part::to_diagonal);
  } else {
    staging.load(a, job.vectors, dtype, n, n);
    staging.load(buffers.inputs[1], job.weights, dtype, n);
  }
  const auto factors = buffers.outputs.subspan(is_function ? 1 : 0);
  if (is_function) staging.store(job.result, buffers.outputs[0], dtype, n, n);
  if (!factors.empty()) staging.store(job.values, factors[0], real_dtype(dtype), n);
  if (factors.size() > 1) staging.store(job.vectors, factors[1], dtype, n, n);
  return job;
}

SvdJob bind_svd(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  const bool is_polar = problem.operation == Operation::polar;
  const bool inverts = problem.operation == Operation::pinv;
  SvdJob job;
  job.transposed = problem.rows < problem.cols;
  const auto as_seen = [&](const auto& operand) {
    return job.transposed ? transposed(operand) : operand;
  };
  const int rows = job.rows = static_cast<int>(std::max(problem.rows, problem.cols));
  const int n = job.cols = static_cast<int>(std::min(problem.rows, problem.cols));
  job.left_cols = problem.options.full ? rows : n;
  job.a = staging.take(dtype, rows, n);
  job.values = staging.take(real_dtype(dtype), n);
  job.coupling = staging.take(real_dtype(dtype), n);
  job.tau = staging.take(dtype, n, 2);
  if (is_polar || inverts || problem.options.vectors) {
    job.left = staging.take(dtype, rows, job.left_cols);
    job.right = staging.take(dtype, n, n);
  }

  staging.load(as_seen(buffers.inputs[0]), job.a, dtype, rows, n);
  if (is_polar) {
    job.proper = problem.options.proper;
    job.hermitian_on_left = problem.options.left != job.transposed;
    const int order = job.hermitian_on_left ? rows : n;
    job.unitary = staging.take(dtype, rows, n);
    job.hermitian = staging.take(dtype, order, order);
    staging.store(job.unitary, as_seen(buffers.outputs[0]), dtype, rows, n);
    staging.store(job.hermitian, as_seen(buffers.outputs[1]), dtype, order, order);
  }
  if (inverts) {
    job.weigh = is_single_precision(dtype) ? invert<float> : invert<double>;
    job.rtol = least_squares::rtol_of(problem);
    job.inverse = staging.take(dtype, rows, n);
    staging.store(job.inverse, as_seen(transposed(buffers.outputs[0])), dtype, rows, n);
  }
  const auto factors = buffers.outputs.subspan(is_polar ? 2 : static_cast<int>(inverts));
  if (factors.empty()) return job;
  staging.store(job.values, factors[factors.size() / 2], real_dtype(dtype), n);
  if (factors.size() == 1) return job;
  const Output u = factors[0];
  const Output vh = transposed(factors[2]);
  staging.store(job.left, job.transposed ? vh : u, dtype, rows, job.left_cols);
  staging.store(job.right, job.transposed ? u : vh, dtype, n, n);
  return job;
}

EigJob bind_eig(const Problem& problem, const Buffers& buffers, Staging& staging) {
  const Dtype dtype = problem.dtype;
  const Dtype complex = complex_dtype(dtype);
  EigJob job;
  const int n = job.n = static_cast<int>(problem.rows);
  job.h = staging.take(dtype, n + 1, n + 1);
  job.tau = staging.take(dtype, n);
  job.scales = staging.take(real_dtype(dtype), n);
  job.values = staging.take(complex, n);
  staging.load(buffers.inputs[0], job.h, dtype, n, n);
  staging.store(job.values, buffers.outputs[0], complex, n);
  if (!problem.options.vectors) return job;
  job.z = staging.take(dtype, n, n + 1);
  job.triangle = is_complex(dtype) ? job.h : staging.take(complex, n, n);
  job.vectors = is_complex(dtype) ? job.z : staging.take(complex, n, n);
  job.row = staging.take(complex, n);
  staging.store(job.vectors, buffers.outputs[1], complex, n, n);
  return job;
}

ExpmJob bind_expm(const Problem& problem, const Buffers& buffers, Staging& staging) {
  ExpmJob job;
  const int n = job.n = static_cast<int>(problem.rows);
  for (Place& place : job.matrices) place = staging.take(problem.dtype, n, n);
  job.ones = staging.take(real_dtype(problem.dtype), n);
  job.terms = staging.take(real_dtype(problem.dtype), n);
  staging.load(buffers.inputs[0], job.matrices[0], problem.dtype, n, n);
  staging.store(job.matrices[0], buffers.outputs[0], problem.dtype, n, n);
  return job;
}

}  // namespace shoal::simd
