#include <algorithm>
#include <array>
#include <cstdio>
#include <exception>
#include <memory>
#include <new>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/c_numbers.hpp"
#include "api/parameters.hpp"
#include "api/registry.hpp"
#include "shoal/shoal.h"
#include "shoal/shoal.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): C's name for it
struct shoal_plan {
  shoal::Plan plan;
  std::vector<shoal_shape> inputs;
  std::vector<shoal_shape> outputs;
};

namespace shoal::c_api {
namespace {

constexpr double default_rtol = -1;

// Of a fixed size, so that to report a failure cannot fail.
thread_local std::array<char, 1024> last_error{};

shoal_status fail(shoal_status status, const char* cause) {
  std::snprintf(last_error.data(), last_error.size(), "%s", cause);
  return status;
}

template <class Body>
shoal_status guarded(const Body& body) noexcept {
  try {
    body();
    return SHOAL_OK;
  } catch (const Error& error) {
    return fail(static_cast<shoal_status>(error.status()), error.what());
  } catch (const std::bad_alloc&) {
    return fail(SHOAL_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& error) {
    return fail(SHOAL_INTERNAL_ERROR, error.what());
  } catch (...) {
    return fail(SHOAL_INTERNAL_ERROR, "an exception of an unknown type");
  }
}

template <class T>
T& given(T* pointer, const char* what) {
  if (pointer == nullptr) {
    throw Error(Status::invalid_argument, "expected " + std::string(what) + ", got null");
  }
  return *pointer;
}

[[noreturn]] void refuse_number(const char* what, std::size_t count, std::int32_t number) {
  throw Error(Status::invalid_argument, "expected " + std::string(what) + " from 0 to " +
                                            std::to_string(count - 1) + ", got " +
                                            std::to_string(number));
}

template <class Enum, std::size_t Count>
Enum meaning(const Numbered<Enum> (&table)[Count], std::int32_t number, const char* what) {
  const auto* const found = std::ranges::find(table, number, &Numbered<Enum>::c_number);
  if (found == std::end(table)) refuse_number(what, Count, number);
  return found->value;
}

template <class Enum, std::size_t Count>
std::int32_t number_of(const Numbered<Enum> (&table)[Count], Enum value) {
  return std::ranges::find(table, value, &Numbered<Enum>::value)->c_number;
}

Operation operation_of(std::int32_t number) {
  for (const Operation operation : all_operations()) {
    if (spec_of(operation).c_number == number) return operation;
  }
  refuse_number("an operation", all_operations().size(), number);
}

Device device_of(shoal_device device) {
  return {meaning(platforms, device.platform, "a platform"), device.ordinal};
}

Problem problem_of(const shoal_problem& c) {
  Problem problem{.operation = operation_of(c.operation),
                  .dtype = meaning(dtypes, c.dtype, "a dtype"),
                  .batch = c.batch,
                  .rows = c.rows,
                  .cols = c.cols,
                  .backend = meaning(backends, c.backend, "a backend"),
                  .right_hand_sides = c.right_hand_sides,
                  .reflectors = c.reflectors,
                  .entries = c.entries,
                  .index_dtype = meaning(dtypes, c.index_dtype, "an index_dtype"),
                  .offset = c.offset,
                  .minval = c.minval,
                  .maxval = c.maxval};
  if (c.rtol != default_rtol) problem.rtol = c.rtol;
  std::uint64_t unknown = c.options;
  for (const Flag& flag : flags) {
    if ((c.options & flag.c_bit) != 0) problem.options.*flag.member = !(Options{}.*flag.member);
    unknown &= ~flag.c_bit;
  }
  if (unknown != 0) {
    throw Error(Status::invalid_argument,
                "expected options that shoal has, got " + std::to_string(c.options));
  }
  return problem;
}

void set_parameter(Problem& problem, const shoal_parameter& parameter) {
  const std::string_view wanted = &given(parameter.name, "a parameter's name");
  std::string known;
  for (const RealParameter& real : real_parameters) {
    if (real.name == wanted) {
      real.set(problem, parameter.value);
      return;
    }
    (known += known.empty() ? "" : ", ") += real.name;
  }
  throw Error(Status::invalid_argument,
              "expected a parameter among " + known + ", got '" + std::string(wanted) + "'");
}

std::vector<shoal_shape> shapes_of(const std::vector<OperandShape>& shapes) {
  std::vector<shoal_shape> found;
  found.reserve(shapes.size());
  for (const OperandShape& shape : shapes) {
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): each name is a literal
    found.push_back({shape.name.data(), number_of(dtypes, shape.dtype), shape.rank, shape.rows,
                     shape.cols, size_of(shape.dtype)});
  }
  return found;
}

template <class Located, class Given>
std::vector<Located> operands_of(const Given* first, std::size_t count, std::size_t expected,
                                 const char* what) {
  if (count != expected) {
    throw Error(Status::invalid_argument, "expected " + std::to_string(expected) + " " + what +
                                              ", got " + std::to_string(count));
  }
  std::vector<Located> operands;
  operands.reserve(count);
  for (const Given& each : std::span(&given(first, what), count)) {
    operands.push_back({each.data, each.batch_stride, each.row_stride, each.col_stride});
  }
  return operands;
}

}  // namespace
}  // namespace shoal::c_api

using namespace shoal::c_api;
using shoal::backends;
using shoal::platforms;

const char* shoal_last_error() { return last_error.data(); }

shoal_problem shoal_problem_of(int32_t operation, int32_t dtype, int64_t batch, int64_t rows,
                               int64_t cols) {
  shoal_problem problem{};
  problem.operation = operation;
  problem.dtype = dtype;
  problem.batch = batch;
  problem.rows = rows;
  problem.cols = cols;
  problem.index_dtype = SHOAL_INT32;
  problem.rtol = default_rtol;
  problem.maxval = 1;
  return problem;
}

shoal_status shoal_plan_create(const shoal_problem* problem, shoal_device device,
                               shoal_plan** plan) {
  return shoal_plan_create_with(problem, nullptr, 0, device, plan);
}

shoal_status shoal_plan_create_with(const shoal_problem* problem, const shoal_parameter* parameters,
                                    size_t parameter_count, shoal_device device,
                                    shoal_plan** plan) {
  return guarded([&] {
    given(plan, "a place for the plan") = nullptr;
    shoal::Problem read = problem_of(given(problem, "a problem"));
    if (parameter_count > 0) given(parameters, "parameters");
    for (const shoal_parameter& each : std::span(parameters, parameter_count))
      set_parameter(read, each);
    *plan = std::make_unique<shoal_plan>(shoal_plan{shoal::plan(read, device_of(device)),
                                                    shapes_of(input_shapes(read)),
                                                    shapes_of(output_shapes(read))})
                .release();
  });
}

shoal_status shoal_plan_summary(const shoal_plan* plan, shoal_summary* summary) {
  return guarded([&] {
    const auto& [chosen, inputs, outputs] = given(plan, "a plan");
    given(summary, "a place for the summary") = {.route = number_of(backends, chosen.route),
                                                 .capturable = chosen.capturable ? 1 : 0,
                                                 .kernel = chosen.kernel.c_str(),
                                                 .workspace_bytes = chosen.workspace_bytes,
                                                 .input_count = inputs.size(),
                                                 .output_count = outputs.size(),
                                                 .inputs = inputs.data(),
                                                 .outputs = outputs.data()};
  });
}

void shoal_plan_destroy(shoal_plan* plan) { delete plan; }

shoal_status shoal_run(const shoal_plan* plan, const shoal_input* inputs, size_t input_count,
                       const shoal_output* outputs, size_t output_count, int32_t* info,
                       void* workspace, size_t workspace_bytes, void* stream) {
  return guarded([&] {
    const shoal_plan& own = given(plan, "a plan");
    const auto read = operands_of<shoal::Input>(inputs, input_count, own.inputs.size(), "inputs");
    const auto written =
        operands_of<shoal::Output>(outputs, output_count, own.outputs.size(), "outputs");
    run(own.plan, {read, written, info}, {workspace, workspace_bytes}, stream);
  });
}

shoal_status shoal_device_count(int32_t platform, int32_t* count) {
  return guarded([&] {
    given(count, "a place for the count") = 0;
    *count = device_count(meaning(platforms, platform, "a platform"));
  });
}

shoal_status shoal_synchronize(shoal_device device, void* stream) {
  return guarded([&] { synchronize(device_of(device), stream); });
}

shoal_status shoal_set_cpu_threads(int32_t count) {
  return guarded([&] { shoal::set_cpu_threads(count); });
}
