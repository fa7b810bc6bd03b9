// The Schur forms that a problem starts from, for the plans of every route.
#pragma once

#include <algorithm>

#include "linalg/functions/schur/job.hpp"
#include "operation/stages.hpp"

namespace shoal::functions {

inline SchurJob job_for(const Problem& problem) {
  SchurJob job;
  job.operation = problem.operation;
  job.options = problem.options;
  job.rows = static_cast<int>(problem.rows);
  job.cols = static_cast<int>(job.sides() == 2 ? problem.right_hand_sides : problem.rows);
  job.batch = problem.batch;
  return job;
}

inline int largest_order(const SchurJob& job) { return std::max(job.rows, job.cols); }

inline Problem schur_of(const Problem& problem, int order) {
  Problem stage = stage_of(problem, Operation::schur);
  stage.rows = stage.cols = order;
  return stage;
}

}  // namespace shoal::functions
