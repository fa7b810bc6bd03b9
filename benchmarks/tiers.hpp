// What the programs that time tiers share: their arguments, inputs and clock.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <exception>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "shoal/shoal.hpp"

namespace shoal::bench {

inline std::vector<std::string> split(const std::string& list, char separator = ',') {
  std::vector<std::string> items;
  std::istringstream stream(list);
  for (std::string item; std::getline(stream, item, separator);) items.push_back(item);
  return items;
}

/// Standard normal entries. A matrix for Cholesky gets a diagonal that makes it definite, one
/// for expm has eigenvalues up to about 2, and pivots are zeros.
template <class R>
DeviceBuffer make_input(Device device, const Problem& problem, const OperandShape& shape) {
  static std::vector<R> values;
  static std::mt19937 generator;  // NOLINT(bugprone-random-generator-seed): repeatable on purpose
  const std::size_t entries = problem.batch * shape.rows * shape.cols;
  DeviceBuffer buffer(device, entries * size_of(shape.dtype));
  if (shape.dtype == Dtype::int32) {
    buffer.upload(std::vector<std::int32_t>(entries).data());
    return buffer;
  }
  const std::size_t parts = size_of(shape.dtype) / sizeof(R);
  std::normal_distribution<R> normal;
  while (values.size() < entries * parts) values.push_back(normal(generator));
  const auto reflect_diagonal = [&](R shift) {
    if (problem.operation != Operation::cholesky) return;
    for (std::int64_t row = 0; row < problem.batch * shape.rows; ++row) {
      R& entry = values[(row * shape.cols + row % shape.rows) * parts];
      entry = shift - entry;
    }
  };
  const auto shift = static_cast<R>(4 * (shape.rows + 2));
  reflect_diagonal(shift);
  std::vector<R> given(values.begin(),
                       values.begin() + static_cast<std::ptrdiff_t>(entries * parts));
  if (problem.operation == Operation::expm || problem.operation == Operation::expm_frechet) {
    for (R& value : given) value *= 2 / std::sqrt(static_cast<R>(shape.rows * parts));
  }
  buffer.upload(given.data());
  reflect_diagonal(shift);
  return buffer;
}

class Timer {
 public:
  /// With several `copies` of the operands, used in turn, a short run does not find them in cache.
  Timer(const Problem& problem, Device device, int copies = 1) : copies_(copies) {
    for (Operands& copy : copies_) {
      for (const OperandShape& shape : input_shapes(problem)) {
        memory_.push_back((is_single_precision(problem.dtype)
                               ? make_input<float>
                               : make_input<double>)(device, problem, shape));
        copy.inputs.push_back(Input::row_major(memory_.back().data(), shape.rows, shape.cols));
      }
      for (const OperandShape& shape : output_shapes(problem)) {
        memory_.emplace_back(device,
                             problem.batch * shape.rows * shape.cols * size_of(shape.dtype));
        copy.outputs.push_back(Output::row_major(memory_.back().data(), shape.rows, shape.cols));
      }
    }
  }

  /// The shorter of two means over the copies.
  [[nodiscard]] double milliseconds(const Plan& plan) const {
    const DeviceBuffer workspace(plan.device, plan.workspace_bytes);
    double times[2];
    for (double& time : times) {
      const auto start = std::chrono::steady_clock::now();
      for (const Operands& copy : copies_) {
        run(plan, {copy.inputs, copy.outputs}, {workspace.data(), workspace.size()});
      }
      synchronize(plan.device);
      time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                 .count();
    }
    return std::ranges::min(times) / static_cast<double>(copies_.size());
  }

 private:
  struct Operands {
    std::vector<Input> inputs;
    std::vector<Output> outputs;
  };

  std::vector<DeviceBuffer> memory_;
  std::vector<Operands> copies_;
};

/// N or ROWSxCOLS, for a batch of 2^23 entries (at most 262,144 matrices); or BATCHxROWSxCOLS.
inline Problem problem_of_shape(const std::string& shape) {
  const std::vector<std::string> sizes = split(shape, 'x');
  Problem problem;
  problem.cols = std::stoi(sizes.back());
  problem.rows = sizes.size() > 1 ? std::stoi(sizes[sizes.size() - 2]) : problem.cols;
  problem.batch = sizes.size() > 2 ? std::stoi(sizes[0])
                                   : std::clamp<std::int64_t>(
                                         (1 << 23) / (problem.rows * problem.cols), 1, 1 << 18);
  return problem;
}

/// One of the library's, or qrp for pivoted QR. After a colon come its right-hand sides.
inline void set_operation(const std::string& text, Problem& problem) {
  const std::vector<std::string> words = split(text, ':');
  problem.options.pivoting = words[0] == "qrp";
  const std::string wanted = problem.options.pivoting ? "qr" : words[0];
  // `name` throws after the last.
  while (name(problem.operation) != wanted) {
    problem.operation = static_cast<Operation>(static_cast<int>(problem.operation) + 1);
  }
  if (words.size() > 1) problem.right_hand_sides = std::stoi(words[1]);
  if (wanted == "householder_product" || wanted == "apply_q") {
    problem.reflectors = std::min(problem.rows, problem.cols);
  }
}

/// The whole program: for each case that its arguments name, prints a line that
/// `time_tiers(operation, problem, device, tiers)` completes. `tiers` is empty if none are named.
template <class TimeTiers>
int time_cases(int argc, char** argv, const TimeTiers& time_tiers) {
  if (argc < 4) {
    std::fprintf(stderr, "usage: %s OPERATIONS DTYPES SHAPES [TIERS]\n", argv[0]);
    return 2;
  }
  try {
    const Device device{gpu_platform().value_or(Platform::cuda), 0};
    for (const std::string& operation : split(argv[1])) {
      for (const Dtype dtype :
           {Dtype::float32, Dtype::float64, Dtype::complex64, Dtype::complex128}) {
        if (std::ranges::count(split(argv[2]), name(dtype)) == 0) continue;
        for (const std::string& shape : split(argv[3])) {
          Problem problem = problem_of_shape(shape);
          problem.dtype = dtype;
          std::printf("%s %s %ldx%ldx%ld", operation.c_str(), std::string(name(dtype)).c_str(),
                      problem.batch, problem.rows, problem.cols);
          time_tiers(operation, problem, device, split(argc > 4 ? argv[4] : ""));
          std::printf("\n");
          std::fflush(stdout);
        }
      }
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  return 0;
}

}  // namespace shoal::bench
