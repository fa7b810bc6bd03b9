// The C API, which has to say all that the C++ one can, and to turn exceptions into statuses.
#include <gtest/gtest.h>

#include <array>
#include <cctype>
#include <fstream>
#include <memory>
#include <sstream>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "api/c_numbers.hpp"
#include "api/parameters.hpp"
#include "api/registry.hpp"
#include "shoal/shoal.h"

namespace shoal::test {
namespace {

using OwnedPlan = std::unique_ptr<shoal_plan, decltype(&shoal_plan_destroy)>;

constexpr shoal_device cpu{SHOAL_CPU, 0};

OwnedPlan make(const shoal_problem& problem) {
  shoal_plan* plan = nullptr;
  EXPECT_EQ(shoal_plan_create(&problem, cpu, &plan), SHOAL_OK) << shoal_last_error();
  return {plan, shoal_plan_destroy};
}

std::string output_names(const shoal_problem& problem) {
  const OwnedPlan plan = make(problem);
  shoal_summary summary{};
  EXPECT_EQ(shoal_plan_summary(plan.get(), &summary), SHOAL_OK);
  std::string names;
  for (std::size_t k = 0; k < summary.output_count; ++k) (names += summary.outputs[k].name) += " ";
  return names;
}

void expect_failure(shoal_status status, shoal_status expected, const std::string& cause) {
  EXPECT_EQ(status, expected);
  EXPECT_NE(std::string(shoal_last_error()).find(cause), std::string::npos) << shoal_last_error();
}

TEST(CApi, NumbersEachOperationAndDtypeAsItsHeaderSays) {
  std::stringstream header;
  header << std::ifstream(SHOAL_C_HEADER).rdbuf();
  const auto expect_listed = [text = header.str()](auto value, std::int32_t number) {
    std::string line = " SHOAL_";
    for (const char letter : name(value)) line += static_cast<char>(std::toupper(letter));
    EXPECT_NE(text.find(line + " = " + std::to_string(number)), std::string::npos) << line;
  };
  std::int32_t next = 0;
  for (const Operation operation : all_operations()) {
    EXPECT_EQ(spec_of(operation).c_number, next);
    expect_listed(operation, next++);
  }
  for (const auto [dtype, number] : dtypes) expect_listed(dtype, number);
  for (const auto [backend, number] : backends) expect_listed(backend, number);
  for (const auto [platform, number] : platforms) expect_listed(platform, number);
}

TEST(CApi, RunsEveryOperation) {
  for (const Operation operation : all_operations()) {
    const std::int32_t number = spec_of(operation).c_number;
    SCOPED_TRACE(name(operation));
    const std::int64_t side = spec_of(operation).domain == Domain::random ? 0 : 3;
    shoal_problem problem = shoal_problem_of(number, SHOAL_FLOAT64, 1, side, side);
    if (number == SHOAL_PIVOTS_TO_PERMUTATION) problem.dtype = SHOAL_INT32;
    if (number == SHOAL_RANDOM_BITS) problem.dtype = SHOAL_UINT32;
    problem.entries = has_info(operation) ? 0 : 2;
    problem.backend = SHOAL_NATIVE;
    const OwnedPlan plan = make(problem);
    shoal_summary summary{};
    ASSERT_EQ(shoal_plan_summary(plan.get(), &summary), SHOAL_OK);
    EXPECT_EQ(summary.route, SHOAL_NATIVE);

    alignas(16) std::array<std::array<double, 32>, 8> memory{};
    std::vector<shoal_input> inputs(summary.input_count, {memory[0].data(), 0, 0, 0});
    std::vector<shoal_output> outputs;
    outputs.reserve(summary.output_count);
    for (std::size_t k = 0; k < summary.output_count; ++k) {
      outputs.push_back({memory.at(k + 1).data(), 0, summary.outputs[k].cols, 1});
    }
    std::vector<std::byte> workspace(summary.workspace_bytes);
    std::int32_t info = 99;
    EXPECT_EQ(shoal_run(plan.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size(),
                        &info, workspace.data(), workspace.size(), nullptr),
              SHOAL_OK)
        << shoal_last_error();
    EXPECT_LE(info, 1);  // a matrix of zeros fails at its first pivot, if at all
  }
}

TEST(CApi, EachBitIsTheOptionOfItsName) {
  shoal_problem problem = shoal_problem_of(SHOAL_EIG, SHOAL_FLOAT32, 1, 2, 2);
  EXPECT_EQ(output_names(problem), "w vr ");
  problem.options = SHOAL_NO_VECTORS | SHOAL_LEFT;
  EXPECT_EQ(output_names(problem), "w vl ");

  std::stringstream header;
  header << std::ifstream(SHOAL_C_HEADER).rdbuf();
  problem.operation = SHOAL_HOUSEHOLDER_PRODUCT;
  std::size_t seen = 0;
  for (std::string line; std::getline(header, line);) {
    const std::size_t shift = line.find(" = 1 << ");
    if (shift == std::string::npos || seen++ == 0) continue;
    std::string option = line.substr(line.find('_') + 1, shift - line.find('_') - 1);
    for (char& letter : option) letter = static_cast<char>(std::tolower(letter));
    problem.options = std::uint64_t{1} << std::stoi(line.substr(line.rfind(' ')));
    shoal_plan* plan = nullptr;
    expect_failure(shoal_plan_create(&problem, cpu, &plan), SHOAL_INVALID_ARGUMENT,
                   "`" + option + "`");
  }
  EXPECT_EQ(seen, std::size(flags));
}

TEST(CApi, TakesAPowerAndAFloor) {
  const shoal_problem problem = shoal_problem_of(SHOAL_POWMH, SHOAL_FLOAT64, 1, 2, 2);
  const shoal_parameter parameters[] = {{"power", -0.5}, {"floor", 0.25}};
  shoal_plan* made = nullptr;
  ASSERT_EQ(shoal_plan_create_with(&problem, parameters, 2, cpu, &made), SHOAL_OK);
  const OwnedPlan plan(made, shoal_plan_destroy);
  const std::array a{16.0, 0.0, 0.0, -1.0};
  std::array<double, 4> x{};
  const shoal_input input{a.data(), 0, 2, 1};
  const shoal_output output{x.data(), 0, 2, 1};
  ASSERT_EQ(shoal_run(made, &input, 1, &output, 1, nullptr, nullptr, 0, nullptr), SHOAL_OK);
  EXPECT_EQ(x, (std::array{0.25, 0.0, 0.0, 2.0}));
}

TEST(CApi, TakesRealParametersByName) {
  const auto create = [](std::int32_t operation, shoal_parameter parameter, shoal_plan** plan) {
    const shoal_problem problem = shoal_problem_of(operation, SHOAL_FLOAT64, 1, 2, 2);
    return shoal_plan_create_with(&problem, &parameter, 1, cpu, plan);
  };
  // The pseudoinverse of diag(1, 0.25) drops its second entry once rtol passes that.
  for (const double rtol : {0.125, 0.5}) {
    shoal_plan* made = nullptr;
    ASSERT_EQ(create(SHOAL_PINV, {"rtol", rtol}, &made), SHOAL_OK) << shoal_last_error();
    const OwnedPlan plan(made, shoal_plan_destroy);
    const std::array a{1.0, 0.0, 0.0, 0.25};
    std::array<std::array<double, 4>, 4> results{};
    const shoal_input input{a.data(), 0, 2, 1};
    const shoal_output outputs[] = {{results[0].data(), 0, 2, 1},
                                    {results[1].data(), 0, 2, 1},
                                    {results[2].data(), 0, 1, 1},
                                    {results[3].data(), 0, 2, 1}};
    ASSERT_EQ(shoal_run(made, &input, 1, outputs, 4, nullptr, nullptr, 0, nullptr), SHOAL_OK);
    EXPECT_DOUBLE_EQ(results[0][3], rtol < 0.25 ? 4 : 0);
  }
  shoal_plan* none = nullptr;
  expect_failure(create(SHOAL_DET, {"rtol", 0.5}, &none), SHOAL_INVALID_ARGUMENT,
                 "is for lstsq, pinv");
  expect_failure(create(SHOAL_PINV, {"atol", 0.5}, &none), SHOAL_INVALID_ARGUMENT, "got 'atol'");
  expect_failure(create(SHOAL_PINV, {nullptr, 0.5}, &none), SHOAL_INVALID_ARGUMENT,
                 "name, got null");
}

TEST(CApi, ReportsMisuseAndWhatIsNotThere) {
  const shoal_problem good = shoal_problem_of(SHOAL_DET, SHOAL_FLOAT64, 1, 2, 2);
  const auto refused = [&](const auto& change, const std::string& cause) {
    shoal_problem problem = good;
    change(problem);
    shoal_plan* plan = nullptr;
    expect_failure(shoal_plan_create(&problem, cpu, &plan), SHOAL_INVALID_ARGUMENT, cause);
    EXPECT_EQ(plan, nullptr);
  };
  refused([](shoal_problem& problem) { problem.cols = 3; }, "det: expected");
  refused([](shoal_problem& problem) { problem.operation = 256; }, "an operation from 0 to");
  refused([](shoal_problem& problem) { problem.dtype = -1; }, "a dtype from 0 to");
  refused([](shoal_problem& problem) { problem.options = std::uint64_t{1} << 40; }, "options");

  shoal_plan* none = nullptr;
  expect_failure(shoal_plan_create(&good, {SHOAL_CUDA, 0}, &none), SHOAL_UNAVAILABLE, "cuda");
  expect_failure(shoal_plan_create(nullptr, cpu, &none), SHOAL_INVALID_ARGUMENT, "a problem");
  expect_failure(shoal_plan_summary(none, nullptr), SHOAL_INVALID_ARGUMENT, "a plan, got null");
  expect_failure(shoal_set_cpu_threads(0), SHOAL_INVALID_ARGUMENT, "thread");
  expect_failure(shoal_run(make(good).get(), nullptr, 1, nullptr, 1, nullptr, nullptr, 0, nullptr),
                 SHOAL_INVALID_ARGUMENT, "inputs, got null");
  std::thread([] { EXPECT_STREQ(shoal_last_error(), ""); }).join();

  std::int32_t count = 0;
  EXPECT_EQ(shoal_device_count(SHOAL_CPU, &count), SHOAL_OK);
  EXPECT_EQ(count, 1);
  EXPECT_EQ(shoal_synchronize(cpu, nullptr), SHOAL_OK);
}

}  // namespace
}  // namespace shoal::test
