// Errors that name their operation.
#pragma once

#include <string>

#include "shoal/error.hpp"
#include "shoal/problem.hpp"

namespace shoal {

[[noreturn]] inline void fail(const Problem& problem, Status status, const std::string& message) {
  throw Error(status, std::string(name(problem.operation)) + ": " + message);
}

[[noreturn]] inline void reject(const Problem& problem, const std::string& expected,
                                const std::string& got) {
  fail(problem, Status::invalid_argument, "expected " + expected + ", got " + got);
}

inline std::string shape_text(const Problem& problem) {
  return std::to_string(problem.rows) + "x" + std::to_string(problem.cols);
}

}  // namespace shoal
