// The kernels of the matrix functions' first derivatives, as operations.
#include "core/failure.hpp"
#include "core/views.hpp"
#include "linalg/functions/operations.hpp"
#include "linalg/functions/programs/plan.hpp"
#include "linalg/functions/schur/job.hpp"
#include "linalg/functions/spectral/plan.hpp"
#include "operation/tier_text.hpp"

namespace shoal::functions {
namespace {

Signature frechet_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a(), make.like_a("e")}, {make.like_a("l")}};
}

Plan plan_frechet(const Problem& problem, Device device) {
  const ProgramLaunch launch(ExponentialFrechet{}, problem, device);
  return launch.plan(problem, "Taylor polynomial",
                     [options = problem.options](const Buffers& buffers) {
                       Operands operands = operands_of(buffers);
                       if (options.transpose) operands.inputs[0] = transposed(operands.inputs[0]);
                       operands.conjugate = options.conjugate;
                       return operands;
                     });
}

Signature hermitian_operands(const Problem& problem) {
  const OperandMaker make(problem);
  const Operand last = problem.operation == Operation::funmh_frechet
                           ? make.like_a("differences")
                           : make.vector("w", make.n).of(make.real);
  return {{make.a("v"), make.like_a("e"), last}, {make.like_a("l")}};
}

Plan plan_hermitian_frechet(const Problem& problem, Device device) {
  const ProgramLaunch launch(HermitianFrechet{}, problem, device);
  return launch.plan(
      problem, "divided differences",
      [function = function_of(problem), options = problem.options](const Buffers& buffers) {
        Operands operands = operands_of(buffers);
        operands.function = function;
        operands.upper = options.upper;
        operands.adjoint = options.transpose;
        return operands;
      });
}

void check_not_wide(const Problem& problem) {
  expect_dense(problem);
  if (problem.rows < problem.cols)
    reject(problem, "no fewer rows than columns", shape_text(problem));
}

Signature polar_derivative_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("w"), make.matrix("vh", make.n, make.n), make.like_a("e"),
           make.vector("s", make.n).of(make.real)},
          {make.like_a("l")}};
}

Signature commutator_operands(const Problem& problem) {
  const OperandMaker make(problem);
  return {{make.a("t"), make.like_a("c"), make.like_a("keep")}, {make.like_a("x")}};
}

Plan plan_commutator(const Problem& problem, Device device) {
  const TeamShape shape =
      team_off_chip(device_properties(device), lanes_for(problem.rows, max_block_size),
                    problem.rows * problem.cols * size_of(problem.dtype));
  const auto enqueue = [=](const Buffers& buffers, Workspace, Stream stream) {
    const auto& in = buffers.inputs;
    const CommutatorJob job{static_cast<int>(problem.rows),
                            problem.options.transpose,
                            in[0],
                            in[1],
                            in[2],
                            buffers.outputs[0]};
    launch(ForTeams<CommutatorJob>{job, problem.batch, shape}, problem.dtype, {device, stream});
  };
  return {problem,
          device,
          Backend::native,
          describe_team(shape.lanes, device.platform) + "substitution",
          0,
          true,
          enqueue};
}

Plan plan_polar_frechet(const Problem& problem, Device device) {
  return ProgramLaunch(PolarFrechet{}, problem, device).plan(problem, "products", operands_of);
}

constexpr OperationSpec hermitian_derivative(std::string_view name, std::int32_t c_number) {
  return {
      .name = name,
      .c_number = c_number,
      .domain = Domain::dense,
      .has_info = false,
      .options = {"transpose", "upper"},
      .check = expect_square,
      .signature = hermitian_operands,
      .workspace = workspace_of<HermitianFrechet>,
      .routing = Routing::native_only,
      .native = plan_hermitian_frechet,
      .lapack = {},
      .vendor = {},
      .magma = {},
  };
}

}  // namespace

constexpr OperationSpec expm_frechet_spec{
    .name = "expm_frechet",
    .c_number = SHOAL_EXPM_FRECHET,
    .domain = Domain::dense,
    .has_info = true,
    .options = {"transpose", "conjugate"},
    .check = expect_square,
    .signature = frechet_operands,
    .workspace = workspace_of<ExponentialFrechet>,
    .routing = Routing::native_only,
    .native = plan_frechet,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec expmh_frechet_spec =
    hermitian_derivative("expmh_frechet", SHOAL_EXPMH_FRECHET);
constexpr OperationSpec logmh_frechet_spec =
    hermitian_derivative("logmh_frechet", SHOAL_LOGMH_FRECHET);

constexpr OperationSpec powmh_frechet_spec{
    .name = "powmh_frechet",
    .c_number = SHOAL_POWMH_FRECHET,
    .domain = Domain::dense,
    .has_info = false,
    .options = {"transpose", "upper", "power", "floor"},
    .check = check_power,
    .signature = hermitian_operands,
    .workspace = workspace_of<HermitianFrechet>,
    .routing = Routing::native_only,
    .native = plan_hermitian_frechet,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec funmh_frechet_spec =
    hermitian_derivative("funmh_frechet", SHOAL_FUNMH_FRECHET);

constexpr OperationSpec polar_frechet_spec{
    .name = "polar_frechet",
    .c_number = SHOAL_POLAR_FRECHET,
    .domain = Domain::dense,
    .has_info = false,
    .options = {},
    .check = check_not_wide,
    .signature = polar_derivative_operands,
    .workspace = workspace_of<PolarFrechet>,
    .routing = Routing::native_only,
    .native = plan_polar_frechet,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

constexpr OperationSpec solve_commutator_spec{
    .name = "solve_commutator",
    .c_number = SHOAL_SOLVE_COMMUTATOR,
    .domain = Domain::dense,
    .has_info = false,
    .options = {"transpose"},
    .check = expect_square,
    .signature = commutator_operands,
    .workspace = no_workspace,
    .routing = Routing::native_only,
    .native = plan_commutator,
    .lapack = {},
    .vendor = {},
    .magma = {},
};

}  // namespace shoal::functions
