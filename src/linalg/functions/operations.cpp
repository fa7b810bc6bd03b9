#include "linalg/functions/operations.hpp"

#include <cmath>
#include <string>

#include "core/failure.hpp"
#include "linalg/eig/tuning.hpp"
#include "linalg/functions/exponential/lapack_route.hpp"
#include "linalg/functions/exponential/tuning.hpp"
#include "linalg/functions/programs/plan.hpp"
#include "linalg/functions/schur/plan.hpp"
#include "linalg/functions/spectral/plan.hpp"
#include "operation/if_available.hpp"
#include "operation/stages.hpp"

namespace shoal::functions {
namespace {

bool is_hermitian(const Problem& problem) {
  return problem.options.hermitian || problem.operation == Operation::powmh;
}

void check_function(const Problem& problem) {
  expect_square(problem);
  if (!is_hermitian(problem) && (problem.options.upper || problem.options.factors))
    reject(problem, "`upper` and `factors` only with `hermitian`", "one without it");
}

void check_polar(const Problem& problem) {
  expect_dense(problem);
  if (problem.options.proper && (is_complex(problem.dtype) || problem.rows != problem.cols)) {
    reject(problem, "a real square matrix with `proper`",
           std::string(name(problem.dtype)) + " of " + shape_text(problem));
  }
}

void check_sylvester(const Problem& problem) {
  expect_square(problem);
  Problem second = problem;
  second.rows = second.cols = problem.right_hand_sides;
  expect_square(second);
}

Signature function_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const bool factors = make.options.factors;
  return {{make.a()},
          {make.like_a("x"), make.vector("w", make.n).of(make.real).when(factors),
           make.like_a("v").when(factors)}};
}

Signature from_eigh_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("v"), make.vector("d", make.n)}, {make.like_a("x")}};
}

Signature polar_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const bool factors = make.options.factors;
  const std::int64_t order = make.options.left ? make.m : make.n;
  return {{make.a()},
          {make.like_a("u"), make.matrix("p", order, order),
           make.matrix("w", make.m, make.k).when(factors),
           make.vector("s", make.k).of(make.real).when(factors),
           make.matrix("vh", make.k, make.n).when(factors)}};
}

Signature sylvester_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.matrix("b", make.sides, make.sides).as(Role::second_matrix),
           make.like_b("q")},
          {make.like_b("x")}};
}

Signature lyapunov_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.like_a("q")}, {make.like_a("x")}};
}

Signature sorted_schur_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a()}, {make.like_a("t"), make.like_a("z"), make.scalar("count").of(Dtype::int32)}};
}

Plan plan_exponential(const Problem& problem, Device device) {
  const bool blas_serves =
      device.platform == Platform::cpu && problem.batch > 0 && problem.rows > 0;
  if (problem.backend == Backend::vendor && device.platform != Platform::cpu) {
    fail(problem, Status::unavailable,
         "only a Hermitian matrix has a vendor's route; use backend auto or native");
  }
  if (blas_serves && problem.backend == Backend::vendor) return plan_exponential_by_blas(problem);
  if (blas_serves && problem.backend == Backend::automatic && blas_is_faster(problem)) {
    if (auto found = if_available([&] { return plan_exponential_by_blas(problem); })) return *found;
  }
  return ProgramLaunch(Exponential{}, problem, device)
      .plan(problem, "Taylor polynomial", operands_of);
}

Plan plan_function(const Problem& problem, Device device) {
  if (is_hermitian(problem)) return plan_hermitian(problem, device);
  if (problem.operation == Operation::expm) return plan_exponential(problem, device);
  return plan_from_schur(problem, device);
}

std::size_t function_workspace(const Problem& problem) {
  if (is_hermitian(problem)) return hermitian_workspace(problem);
  if (problem.operation != Operation::expm) return schur_workspace(problem);
  return program_workspace(Exponential::needs, problem);
}

// Whether the factorization that the operation starts with is faster in a library.

bool lapack_is_faster(const Problem& problem) {
  if (is_hermitian(problem) || problem.operation == Operation::polar)
    return eigh_svd::lapack_is_faster(problem);
  if (problem.operation == Operation::expm) return blas_is_faster(problem);
  Problem schur = stage_of(problem, Operation::schur);
  schur.rows = schur.cols = std::max(problem.rows, problem.right_hand_sides);
  return eig::lapack_is_faster(schur);
}

bool vendor_is_faster(const Problem& problem) {
  if (problem.operation == Operation::polar)
    return eigh_svd::vendor_svd_is_faster(stage_of(problem, Operation::svd));
  return is_hermitian(problem) &&
         eigh_svd::vendor_eigh_is_faster(stage_of(problem, Operation::eigh));
}

Plan plan_from_eigh(const Problem& problem, Device device) {
  return ProgramLaunch(Recomposition{}, problem, device).plan(problem, "product", operands_of);
}

constexpr OperationSpec principal_function(std::string_view name, std::int32_t c_number) {
  return {
      .name = name,
      .c_number = c_number,
      .domain = Domain::dense,
      .has_info = true,
      .options = {"hermitian", "upper", "factors"},
      .check = check_function,
      .signature = function_operands,
      .workspace = function_workspace,
      .routing = Routing::by_stages,
      .native = plan_function,
      .lapack = {.is_faster = lapack_is_faster},
      .vendor = {.is_faster = vendor_is_faster},
      .magma = {},
  };
}

constexpr OperationSpec lyapunov_equation(std::string_view name, std::int32_t c_number) {
  return {
      .name = name,
      .c_number = c_number,
      .domain = Domain::dense,
      .has_info = true,
      .options = {},
      .check = expect_square,
      .signature = lyapunov_operands,
      .workspace = function_workspace,
      .routing = Routing::by_stages,
      .native = plan_function,
      .lapack = {.is_faster = lapack_is_faster},
      .vendor = {},
      .magma = {},
  };
}

}  // namespace

void check_power(const Problem& problem) {
  expect_square(problem);
  if (!std::isfinite(problem.power))
    reject(problem, "a finite power", std::to_string(problem.power));
  if (problem.floor && !std::isfinite(*problem.floor))
    reject(problem, "a finite floor", std::to_string(*problem.floor));
}

constexpr OperationSpec expm_spec = principal_function("expm", SHOAL_EXPM);
constexpr OperationSpec sqrtm_spec = principal_function("sqrtm", SHOAL_SQRTM);
constexpr OperationSpec logm_spec = principal_function("logm", SHOAL_LOGM);

constexpr OperationSpec powmh_spec{
    .name = "powmh",
    .c_number = SHOAL_POWMH,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"upper", "factors", "power", "floor"},
    .check = check_power,
    .signature = function_operands,
    .workspace = function_workspace,
    .routing = Routing::by_stages,
    .native = plan_function,
    .lapack = {.is_faster = lapack_is_faster},
    .vendor = {.is_faster = vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec from_eigh_spec{
    .name = "from_eigh",
    .c_number = SHOAL_FROM_EIGH,
    .domain = Domain::dense,
    .has_info = true,
    .options = {},
    .check = expect_square,
    .signature = from_eigh_operands,
    .workspace = workspace_of<Recomposition>,
    .routing = Routing::native_only,
    .native = plan_from_eigh,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec polar_spec{
    .name = "polar",
    .c_number = SHOAL_POLAR,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"left", "proper", "factors"},
    .check = check_polar,
    .signature = polar_operands,
    .workspace = polar_workspace,
    .routing = Routing::by_stages,
    .native = [](const Problem& problem, Device device) { return plan_polar(problem, device); },
    .lapack = {.is_faster = lapack_is_faster},
    .vendor = {.is_faster = vendor_is_faster},
    .magma = {},
};

constexpr OperationSpec solve_sylvester_spec{
    .name = "solve_sylvester",
    .c_number = SHOAL_SOLVE_SYLVESTER,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"right_hand_sides"},
    .check = check_sylvester,
    .signature = sylvester_operands,
    .workspace = function_workspace,
    .routing = Routing::by_stages,
    .native = plan_function,
    .lapack = {.is_faster = lapack_is_faster},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec solve_continuous_lyapunov_spec =
    lyapunov_equation("solve_continuous_lyapunov", SHOAL_SOLVE_CONTINUOUS_LYAPUNOV);
constexpr OperationSpec solve_discrete_lyapunov_spec =
    lyapunov_equation("solve_discrete_lyapunov", SHOAL_SOLVE_DISCRETE_LYAPUNOV);

constexpr OperationSpec sorted_schur_spec{
    .name = "sorted_schur",
    .c_number = SHOAL_SORTED_SCHUR,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"unit_circle", "outside"},
    .check = expect_square,
    .signature = sorted_schur_operands,
    .workspace = function_workspace,
    .routing = Routing::by_stages,
    .native = plan_function,
    .lapack = {.is_faster = lapack_is_faster},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::functions
