#include "linalg/svd/blocked.hpp"

#include <algorithm>
#include <utility>

#include "linalg/blocked/finish.hpp"
#include "linalg/blocked/moves.hpp"
#include "linalg/blocked/screening.hpp"
#include "linalg/eigh_svd/levels.hpp"
#include "linalg/qr/blocked.hpp"
#include "linalg/reduction/reduction.hpp"

namespace shoal::svd {
namespace {

using blocked::Matrices;
using blocked::Schedule;
using blocked::Scratch;
using eigh_svd::BlockedTuning;

/// The shape that is factored: a wide matrix is transposed.
struct Shape {
  Dtype dtype;
  std::int64_t rows;
  std::int64_t cols;
  bool qr_first;

  Shape(const Problem& problem, const BlockedTuning& tuning)
      : dtype(problem.dtype),
        rows(std::max(problem.rows, problem.cols)),
        cols(std::min(problem.rows, problem.cols)),
        qr_first(tuning.qr_first && rows > cols) {}
};

struct Work {
  blocked::Record record;
  householder::Reflectors qr;  ///< the scaled input, then its QR factors if `qr_first`
  Matrices reduced;            ///< what is bidiagonalized: that matrix, or its R
  Matrices diagonal;
  Matrices coupling;
  Matrices tau_left;
  Matrices tau_right;

  Work(Scratch& scratch, const Shape& shape)
      : record(scratch, shape.dtype),
        qr{scratch.take(shape.dtype, shape.rows, shape.cols),
           scratch.take(shape.dtype, shape.qr_first ? shape.cols : 0)},
        reduced(shape.qr_first ? scratch.take(shape.dtype, shape.cols, shape.cols) : qr.packed),
        diagonal(scratch.take(real_dtype(shape.dtype), shape.cols)),
        coupling(scratch.take(real_dtype(shape.dtype), shape.cols - 1)),
        tau_left(scratch.take(shape.dtype, shape.cols)),
        tau_right(scratch.take(shape.dtype, shape.cols - 1)) {}
};

/// Back-transforms the bidiagonal matrix's singular vectors to U and the conjugate of V.
void transform_back(const Schedule& schedule, const Work& work, const eigh_svd::BandProblem& bands,
                    const Scratch& scratch) {
  const householder::Reflectors right = reduction::right_reflectors(work.reduced, work.tau_right);
  householder::apply(schedule, {right.packed.conjugate(), right.tau.conjugate()}, false,
                     bands.right.from(1, 0), scratch);
  const int rows = work.reduced.rows;
  householder::apply(schedule, {work.reduced, work.tau_left}, false,
                     bands.left.block(0, 0, rows, std::min(rows, bands.left.cols)), scratch);
  householder::apply(schedule, work.qr, false, bands.left, scratch);
}

void enqueue(const Problem& problem, const BlockedTuning& tuning, const Schedule& schedule,
             const Buffers& buffers, Scratch scratch) {
  const Shape shape(problem, tuning);
  const Work work(scratch, shape);
  const bool wide = problem.rows < problem.cols;
  const auto output = [&, shapes = output_shapes(problem)](std::size_t k) {
    return blocked::matrices_of(buffers.outputs[k], shapes[k].dtype, shapes[k].rows,
                                shapes[k].cols);
  };
  const bool vectors = problem.options.vectors;
  eigh_svd::BandProblem bands{work.diagonal, work.coupling, output(vectors ? 1 : 0)};
  if (vectors) {
    bands.left = output(0);
    bands.right = output(2).transpose();
    if (wide) std::swap(bands.left, bands.right);
  }

  const Matrices a =
      blocked::matrices_of(buffers.inputs[0], shape.dtype, problem.rows, problem.cols);
  screen(schedule, wide ? a.transpose() : a, blocked::Read::all, work.qr.packed, work.record);
  if (shape.qr_first) {
    qr::factor_blocked(schedule, work.qr, scratch);
    copy(schedule, work.qr.packed.row_range(0, work.reduced.rows), work.reduced,
         blocked::Keep::upper);
  }
  reduction::bidiagonalize(schedule, work.reduced, work.diagonal, work.coupling, work.tau_left,
                           work.tau_right, scratch);
  divide_by_levels<eigh_svd::Form::bidiagonal>(schedule, tuning, bands, work.record, scratch);
  finish_values(schedule, work.record, {bands.values, bands.values}, buffers.info);
  if (!vectors) return;
  transform_back(schedule, work, bands, scratch);
  const Matrices v = output(2).adjoint();
  finish_vectors(schedule, work.record, {v, v}, scratch, {output(0), output(0)});
}

}  // namespace

std::size_t blocked_workspace(const Problem& problem, const BlockedTuning& tuning) {
  const Shape shape(problem, tuning);
  const auto [dtype, rows, cols, qr_first] = shape;
  const bool vectors = problem.options.vectors;
  const std::int64_t left_cols = problem.options.full ? rows : cols;
  Scratch scratch;
  const Work work(scratch, shape);
  return scratch.bytes() +
         std::max(
             {qr_first ? qr::factor_scratch(tuning.blocks, dtype, rows, cols) : 0,
              reduction::bidiagonalize_scratch(tuning.blocks, dtype, work.reduced.rows, cols),
              eigh_svd::levels_scratch(dtype, cols, vectors ? 2 : 0),
              vectors ? householder::reflectors_scratch(tuning.blocks, dtype, cols, rows, left_cols)
                      : 0,
              vectors ? blocked::finish_scratch(dtype, left_cols) : 0});
}

Plan plan_blocked(const Problem& problem, Device device, const BlockedTuning& tuning) {
  const bool qr_first = Shape(problem, tuning).qr_first;
  return plan_of(problem, device, tuning.blocks,
                 qr_first ? "divide and conquer after QR" : "divide and conquer",
                 blocked_workspace(problem, tuning), std::bind_front(enqueue, problem, tuning));
}

}  // namespace shoal::svd
