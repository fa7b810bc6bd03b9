// Errors that name their operation.
#pragma once

#include <string>

#include "shoal/error.hpp"
#include "shoal/problem.hpp"

namespace shoal {

[[noreturn]] inline void fail(const Problem& problem, Status status, const std::string& message) {
  throw Error(status, std::string(name(problem.operation)) + ": " + message);
}

/// Throws Error (invalid_argument): "operation: expected ..., got ...".
[[noreturn]] inline void reject(const Problem& problem, const std::string& expected,
                                const std::string& got) {
  fail(problem, Status::invalid_argument, "expected " + expected + ", got " + got);
}

/// For the end of a switch that names every value of an enum.
[[noreturn]] inline void no_such_value(const std::string& what) {
  throw Error(Status::invalid_argument, "there is no such " + what);
}

/// For a family's dispatch, which is handed an operation that it does not list.
[[noreturn]] inline void fail_unlisted(const Problem& problem) {
  fail(problem, Status::unavailable, "its planner does not list this operation");
}

inline std::string shape_text(const Problem& problem) {
  return std::to_string(problem.rows) + "x" + std::to_string(problem.cols);
}

}  // namespace shoal
