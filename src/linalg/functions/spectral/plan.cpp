#include "linalg/functions/spectral/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "linalg/blocked/product.hpp"
#include "linalg/eigh/plan.hpp"
#include "linalg/functions/programs/plan.hpp"
#include "linalg/functions/spectral/lapack_route.hpp"
#include "linalg/lapack/choice.hpp"
#include "linalg/svd/plan.hpp"
#include "operation/if_available.hpp"
#include "operation/stages.hpp"

namespace shoal::functions {
namespace {

using eigh_svd::SpectralFunction;

// Where polar's iteration beats the SVD, on an H200.
constexpr std::int64_t min_iteration_order = 129;
constexpr std::int64_t max_iteration_aspect = 4;

Problem eigh_of(const Problem& problem) {
  return stage_of(problem, Operation::eigh, {.upper = problem.options.upper});
}

/// The outputs of a factorization: the caller's last ones under `factors`, or else taken from the
/// scratch. With no `buffers` this only counts bytes.
std::vector<Output> factors_of(const Problem& problem, const Problem& stage,
                               blocked::Scratch& scratch, const Buffers* buffers) {
  const std::vector<OperandShape> shapes = output_shapes(stage);
  std::vector<Output> factors;
  for (const OperandShape& shape : shapes) {
    if (!problem.options.factors) {
      factors.push_back(scratch.take(shape.dtype, shape.rows, shape.cols).at);
    } else if (buffers != nullptr) {
      factors.push_back(buffers->outputs.last(shapes.size())[factors.size()]);
    }
  }
  return factors;
}

std::size_t factor_bytes(const Problem& problem, const Problem& stage) {
  blocked::Scratch counter;
  factors_of(problem, stage, counter, nullptr);
  return counter.bytes();
}

/// Under the native route a workspace does not depend on the tier.
Plan finished(Plan whole, const Problem& problem, std::size_t native_bytes) {
  whole.problem = problem;
  if (whole.route == Backend::native)
    whole.workspace_bytes = std::max(whole.workspace_bytes, native_bytes * problem.batch);
  return whole;
}

/// A factorization, and then a program with the operands `bind(buffers, factors)`.
template <class Bind>
Plan in_two_stages(const Problem& problem, const Plan& first, const ProgramLaunch& last,
                   const Bind& bind) {
  Plan whole = composed(problem, first.device, {first});
  whole.kernel += "; " + last.describe("products");
  whole.workspace_bytes = factor_bytes(problem, first.problem) * problem.batch +
                          std::max(first.workspace_bytes, last.workspace_bytes());
  whole.enqueue = [=](const Buffers& buffers, Workspace workspace, Stream stream) {
    blocked::Scratch scratch(workspace, problem.batch);
    const std::vector<Output> factors = factors_of(problem, first.problem, scratch, &buffers);
    first.enqueue({buffers.inputs, factors, buffers.info}, scratch.rest(), stream);
    Operands operands = bind(buffers, factors);
    operands.info = buffers.info;
    operands.follows_a_stage = true;
    operands.function = function_of(problem);
    last.enqueue(operands, scratch.rest(), stream);
  };
  return whole;
}

/// A factorization's plan that also writes the `results`, which are the caller's first outputs.
Plan in_one_launch(const Problem& problem, Plan whole, int results, bool works_in_factors) {
  const Problem stage = whole.problem;
  const bool has_factors = problem.options.factors || works_in_factors;
  if (has_factors) whole.workspace_bytes += factor_bytes(problem, stage) * problem.batch;
  whole.enqueue = [=, enqueue = whole.enqueue, count = output_shapes(stage).size()](
                      const Buffers& buffers, Workspace workspace, Stream stream) {
    blocked::Scratch scratch(workspace, problem.batch);
    std::vector<Output> outputs =
        has_factors ? factors_of(problem, stage, scratch, &buffers) : std::vector<Output>(count);
    outputs.insert(outputs.end(), buffers.outputs.begin(), buffers.outputs.begin() + results);
    enqueue({buffers.inputs, outputs, buffers.info}, scratch.rest(), stream);
  };
  return whole;
}

/// Nothing unless the factorization is LAPACK's, and BLAS can make the products.
std::optional<Plan> by_lapack(const Plan& factorization, const Problem& problem) {
  if (!lapack::is_by_lapack(factorization)) return std::nullopt;
  return if_available([&] { return plan_spectral_by_lapack(factorization, problem); });
}

/// Whether the iteration can serve, as the transpose's right decomposition if need be.
bool may_iterate(const Problem& problem) {
  const auto [shorter, longer] = std::minmax(problem.rows, problem.cols);
  const bool has_short_p = (problem.options.left ? problem.rows : problem.cols) == shorter;
  return has_short_p && !problem.options.proper && !problem.options.factors &&
         shorter >= min_iteration_order && longer <= max_iteration_aspect * shorter;
}

/// It loses to an SVD on chip, once the batch gives each multiprocessor a matrix.
bool iteration_is_faster(const Problem& problem, Device device) {
  if (!may_iterate(problem) || problem.backend == Backend::vendor) return false;
  const DeviceProperties properties = device_properties(device);
  return properties.fp64_tensor_cores &&
         (2 * problem.batch <= properties.processors ||
          eigh_svd::blocked_is_faster(stage_of(problem, Operation::svd), device));
}

Problem not_wide(Problem problem) {
  if (problem.rows < problem.cols) std::swap(problem.rows, problem.cols);
  return problem;
}

Plan plan_iteration(const Problem& problem, Device device, const std::optional<Tuning>& tuning) {
  const ProgramLaunch launch(PolarIteration{}, not_wide(problem), device, tuning);
  return launch.plan(problem, "quintic iteration",
                     [left = problem.options.left](const Buffers& buffers) {
                       Operands operands = operands_of(buffers);
                       if (left) {
                         operands.inputs[0] = transposed(operands.inputs[0]);
                         for (Output& output : operands.outputs) output = transposed(output);
                       }
                       return operands;
                     });
}

/// The Hermitian factor of a matrix with no entries is zero.
Plan plan_empty_polar(const Problem& problem, Device device) {
  const std::int64_t order = problem.options.left ? problem.rows : problem.cols;
  return blocked::plan_of(
      problem, device, {}, "zeros", 0,
      [=](const blocked::Schedule& schedule, const Buffers& buffers, const blocked::Scratch&) {
        const auto p = blocked::matrices_of(buffers.outputs[1], problem.dtype, order, order);
        multiply(schedule, 1, p.col_range(0, 0), p.row_range(0, 0), 0, p);
      });
}

}  // namespace

SpectralFunction function_of(const Problem& problem) {
  using enum Operation;
  const auto is = [&](Operation value, Operation derivative) {
    return problem.operation == value || problem.operation == derivative;
  };
  SpectralFunction function;
  function.left = problem.options.left;
  function.proper = problem.options.proper;
  if (is(expm, expmh_frechet)) function.kind = SpectralFunction::Kind::exp;
  if (is(logm, logmh_frechet)) function.kind = SpectralFunction::Kind::log;
  if (is(polar, polar_frechet)) function.kind = SpectralFunction::Kind::polar;
  if (!is(powmh, powmh_frechet) && problem.operation != sqrtm) return function;

  function.kind = SpectralFunction::Kind::power;
  function.power = problem.operation == sqrtm ? 0.5 : problem.power;
  function.floor = problem.floor.value_or(function.floor);
  const double half_turns = std::remainder(function.power, 2);
  function.is_whole_power = half_turns == std::round(half_turns);
  function.turn_re = std::abs(half_turns) == 0.5 ? 0 : std::cos(std::numbers::pi * half_turns);
  function.turn_im = function.is_whole_power ? 0 : std::sin(std::numbers::pi * half_turns);
  return function;
}

std::size_t hermitian_workspace(const Problem& problem) {
  const Problem stage = eigh_of(problem);
  const std::size_t bytes = native_workspace_per_matrix(stage);
  if (!eigh_svd::may_be_blocked(stage)) return bytes;
  return factor_bytes(problem, stage) +
         std::max(bytes, program_workspace(Recomposition::needs, problem));
}

Plan plan_hermitian(const Problem& problem, Device device, const SpectralTuning& tuning) {
  const Problem stage = eigh_of(problem);
  Plan whole = plan(stage, device);
  if (problem.rows == 0) return finished(whole, problem, 0);
  if (auto found = by_lapack(whole, problem)) return *found;
  if (whole.route == Backend::native && !eigh_svd::blocked_is_faster(stage, device) &&
      !tuning.last_stage) {
    const auto tier = tuning.factorization.value_or(eigh_svd::tuning_for(stage, device.platform));
    whole = in_one_launch(problem, eigh::plan_native(stage, device, tier, function_of(problem)), 1,
                          false);
  } else {
    whole = in_two_stages(problem, whole,
                          ProgramLaunch(Recomposition{}, problem, device, tuning.last_stage),
                          [](const Buffers& buffers, const std::vector<Output>& factors) {
                            Operands operands;
                            operands.inputs[0] = as_input(factors[1]);
                            operands.inputs[1] = as_input(factors[0]);
                            operands.outputs[0] = buffers.outputs[0];
                            return operands;
                          });
  }
  return finished(whole, problem, hermitian_workspace(problem));
}

std::size_t polar_workspace(const Problem& problem) {
  const Problem stage = stage_of(problem, Operation::svd);
  if (eigh_svd::always_shares_a_warp(stage) || problem.rows == 0 || problem.cols == 0) return 0;
  const std::size_t by_svd =
      factor_bytes(problem, stage) +
      std::max(native_workspace_per_matrix(stage), workspace_of<PolarFromSvd>(problem));
  return std::max(by_svd,
                  may_iterate(problem) ? workspace_of<PolarIteration>(not_wide(problem)) : 0);
}

Plan plan_polar(const Problem& problem, Device device, const SpectralTuning& tuning) {
  const Problem stage = stage_of(problem, Operation::svd);
  if (tuning.iteration || iteration_is_faster(problem, device)) {
    return finished(plan_iteration(problem, device, tuning.iteration), problem,
                    polar_workspace(problem));
  }
  Plan whole = plan(stage, device);
  if (problem.rows == 0 || problem.cols == 0) return plan_empty_polar(problem, device);
  if (auto found = by_lapack(whole, problem)) return *found;
  const auto tier = tuning.factorization.value_or(eigh_svd::tuning_for(stage, device.platform));
  std::optional<Method> method;
  if (whole.route == Backend::native && !eigh_svd::blocked_is_faster(stage, device) &&
      !tuning.last_stage)
    method = svd::single_launch(stage, device, tier);
  if (method) {
    whole = in_one_launch(problem, svd::plan_native(stage, device, tier, function_of(problem)), 2,
                          !shares_a_warp(*method));
  } else {
    whole = in_two_stages(
        problem, whole, ProgramLaunch(PolarFromSvd{}, problem, device, tuning.last_stage),
        [](const Buffers& buffers, const std::vector<Output>& factors) {
          Operands operands;
          operands.inputs[0] = buffers.inputs[0];
          std::ranges::copy(std::array{factors[0], factors[1], transposed(factors[2]),
                                       buffers.outputs[0], buffers.outputs[1]},
                            operands.outputs);
          return operands;
        });
  }
  return finished(whole, problem, polar_workspace(problem));
}

}  // namespace shoal::functions
