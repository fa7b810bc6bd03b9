// Every native plan keeps to the limits of GPUs that are smaller than those it was tuned on.
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "api/parameters.hpp"
#include "api/registry.hpp"
#include "platform/emulated/rehearsal.hpp"
#include "platform/gpu.hpp"
#include "platform/team_shape.hpp"
#include "shoal/error.hpp"
#include "support/cards.hpp"

namespace shoal::test {
namespace {

/// Every order up to 16, then steps of about an eighth. Above 512 a plan has many launches.
std::vector<std::int64_t> sides() {
  std::vector<std::int64_t> all;
  for (std::int64_t n = 1; n < 4096; n += n < 512 ? std::max<std::int64_t>(n / 8, 1) : n)
    all.push_back(n);
  return all;
}

std::vector<Dtype> dtypes_of(Operation operation) {
  std::vector<Dtype> taken;
  for (int number = 0; number <= static_cast<int>(Dtype::float8_e5m2); ++number) {
    const auto dtype = static_cast<Dtype>(number);
    try {
      checked_signature({.operation = operation, .dtype = dtype});
      taken.push_back(dtype);
    } catch (const Error&) {
      continue;
    }
  }
  return taken;
}

/// With a shorter side of `n`, and the rest at random. Nothing if the operation refuses that.
std::optional<Problem> draw(Operation operation, Dtype dtype, std::int64_t n,
                            std::mt19937& random) {
  const auto one_of = [&](std::initializer_list<std::int64_t> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const OperationSpec& spec = spec_of(operation);
  Problem problem{operation, dtype, one_of({1, 1, 3, 40, 500, 20000}), n, n, {}, Backend::native};
  const std::int64_t longer = one_of({n, n, n + 1, 3 * n, 5000 + n});
  (random() % 3 == 0 ? problem.cols : problem.rows) = longer;
  for (const Flag& flag : flags) {
    if (spec.takes(flag.name) && random() % 3 == 0)
      problem.options.*flag.member = !(Options{}.*flag.member);
  }
  if (spec.takes("right_hand_sides")) problem.right_hand_sides = one_of({1, 3, 40, n, 700});
  if (spec.takes("reflectors")) problem.reflectors = n;
  if (spec.domain != Domain::dense) problem.entries = one_of({n, 30 * n, n * n});
  if (spec.domain == Domain::random) problem.rows = problem.cols = 0;
  try {
    checked_signature(problem);
  } catch (const Error&) {
    return std::nullopt;
  }
  return problem;
}

std::string describe(const Problem& problem) {
  std::ostringstream text;
  text << name(problem.operation) << ", " << name(problem.dtype) << ", " << problem.batch << " of "
       << problem.rows << "x" << problem.cols << ", " << problem.right_hand_sides
       << " right-hand sides, " << problem.entries << " entries";
  for (const Flag& flag : flags) {
    if (problem.options.*flag.member) text << ", " << flag.name;
  }
  return text.str();
}

/// The operands are addresses far apart, with no memory behind them.
void plan_and_run(const Problem& problem) {
  std::uintptr_t address = 0;
  const auto next = [&] { return std::bit_cast<void*>(address += std::uintptr_t{1} << 48); };
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  const Signature signature = checked_signature(problem);
  inputs.reserve(signature.inputs.size());
  outputs.reserve(signature.outputs.size());
  for (const Operand& each : signature.inputs)
    inputs.push_back(Input::row_major(next(), each.rows, each.cols));
  for (const Operand& each : signature.outputs)
    outputs.push_back(Output::row_major(next(), each.rows, each.cols));
  const Plan made = plan(problem, {Platform::cuda, 0});
  run(made, {inputs, outputs, static_cast<std::int32_t*>(next())}, {next(), made.workspace_bytes});
}

class Card : public testing::Test {
 protected:
  void TearDown() override {
    gpu::rehearsal = nullptr;
    gpu::posing_as = nullptr;
  }

  void expect_every_plan_to_fit(const DeviceProperties& device) {
    rehearse_on(device);
    std::mt19937 random(device.processors);
    for (const Operation operation : all_operations()) {
      launches_ = 0;
      for (const Dtype dtype : dtypes_of(operation)) {
        for (const std::int64_t n : sides()) {
          std::optional<Problem> problem;
          for (int tries = 0; tries < 200 && !problem; ++tries)
            problem = draw(operation, dtype, n, random);
          if (!problem) FAIL() << name(operation) << " refuses every problem of order " << n;
          ASSERT_NO_THROW(plan_and_run(*problem)) << describe(*problem);
        }
      }
      EXPECT_GT(launches_, 0) << name(operation);
    }
    EXPECT_GT(launches_together_, 0);
    EXPECT_GT(most_shared_bytes_, device.on_chip_bytes * 9 / 10);
  }

  std::int64_t launches_of(const DeviceProperties& device, const Problem& problem) {
    rehearse_on(device);
    launches_ = 0;
    plan_and_run(problem);
    return launches_;
  }

 private:
  void rehearse_on(const DeviceProperties& device) {
    device_ = device;
    gpu::posing_as = &device_;
    gpu::rehearsal = &rehearsal_;
  }

  void check(const Grid& grid, bool together) {
    const DeviceProperties& device = device_;
    // Each card takes 1024 threads, but HIP's kernels are compiled for fewer. A multiprocessor is
    // sure to have the registers and the shared memory for one block only.
    if (grid.blocks < 1 || grid.threads < 1 || grid.threads > max_block_size ||
        grid.shared_bytes > device.on_chip_bytes || (together && grid.blocks > device.processors)) {
      throw Error(Status::device_failure, std::to_string(grid.blocks) + " blocks of " +
                                              std::to_string(grid.threads) + " threads and " +
                                              std::to_string(grid.shared_bytes) + " bytes");
    }
    ++launches_;
    launches_together_ += static_cast<int>(together);
    most_shared_bytes_ = std::max(most_shared_bytes_, grid.shared_bytes);
  }

  DeviceProperties device_;
  gpu::Rehearsal rehearsal_{[this](const Grid& grid, bool together) { check(grid, together); }};
  std::int64_t launches_ = 0;
  std::int64_t launches_together_ = 0;
  std::size_t most_shared_bytes_ = 0;
};

TEST_F(Card, T4) { expect_every_plan_to_fit(t4()); }

TEST_F(Card, L4) { expect_every_plan_to_fit(l4()); }

TEST_F(Card, A100) { expect_every_plan_to_fit(a100()); }

TEST_F(Card, MI300) { expect_every_plan_to_fit(mi300()); }

// With more, the host cannot keep up.
TEST_F(Card, AnH200FactorsOrdersUpTo1024In200Launches) {
  using enum Operation;
  const std::pair<Operation, Options> all[] = {
      {cholesky, {}},   {lu_factor, {}}, {qr, {}}, {qr, {.pivoting = true}}, {eigh, {}}, {svd, {}},
      {hessenberg, {}}, {schur, {}},     {eig, {}}};
  for (const auto& [operation, options] : all) {
    for (const Dtype dtype : dtypes_of(operation)) {
      for (const std::int64_t n : {130, 257, 400, 513, 600, 700, 800, 900, 1000, 1024}) {
        for (const std::int64_t batch : {1, 2, 4, 8, 16, 40, 128, 1000}) {
          const Problem problem{operation, dtype, batch, n, n, options, Backend::native};
          EXPECT_LE(launches_of(h200(), problem), 200) << describe(problem);
        }
      }
    }
  }
}

}  // namespace
}  // namespace shoal::test
