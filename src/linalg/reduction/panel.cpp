#include "linalg/reduction/panel.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/blocked/product.hpp"
#include "linalg/reduction/tuning.hpp"

namespace shoal::reduction {
namespace {

using blocked::Schedule;

/// The most tiles along either side of a matrix: each leaves a partial sum for a completion to
/// read.
constexpr int max_tiles = 32;

static_assert(2 * max_panel <= max_pairs && 2 * max_tiles <= max_pairs);

/// A tile keeps a dot product on chip for each of its columns. A matrix that is too wide for
/// `max_tiles` such tiles cannot be square, and needs no a v.
constexpr int max_tile_strips = 2048 / Pass::strip;

int entries_in(int bytes, Dtype dtype) { return bytes / static_cast<int>(size_of(dtype)); }

/// The rows that the tiles of a submatrix cover.
int span_of(const Submatrix& submatrix) {
  const int line = entries_in(Submatrix::line_bytes, submatrix.a.dtype);
  return submatrix.a.rows - submatrix.first_row / line * line;
}

int bands_of(const Submatrix& submatrix) {
  return divide_up(span_of(submatrix), entries_in(Pass::band_bytes, submatrix.a.dtype));
}

int strips_of(const Submatrix& submatrix) {
  return divide_up(submatrix.a.cols - submatrix.first_col, Pass::strip);
}

/// The size of the pieces, if `count` is cut into no more than so many.
int piece_of(int count, int most) { return divide_up(count, std::clamp(most, 1, max_tiles)); }

Submatrix tiled(const Pass& pass, Submatrix submatrix) {
  submatrix.down = divide_up(span_of(submatrix), pass.height);
  submatrix.across = divide_up(submatrix.a.cols - submatrix.first_col, pass.width);
  return submatrix;
}

/// Sizes the tiles so that there are about `wanted`, and about as many down as across.
void size_tiles(Pass& pass, const Submatrix& submatrix, int wanted) {
  const int bands = bands_of(submatrix);
  const int strips = std::max(strips_of(submatrix), 1);
  const int down = divide_up(bands, piece_of(bands, static_cast<int>(std::sqrt(wanted))));
  const int wide = std::min(piece_of(strips, wanted / down), max_tile_strips);
  pass.width = wide * Pass::strip;
  pass.height = piece_of(bands, wanted / divide_up(strips, wide)) *
                entries_in(Pass::band_bytes, submatrix.a.dtype);
}

void launch(const Schedule& schedule, const Pass& pass) {
  std::int64_t blocks = divide_up(pass.x.rows - pass.destination.first, Destination::block_rows);
  for (const Submatrix& submatrix : pass.submatrices)
    blocks += std::int64_t{submatrix.down} * submatrix.across;
  const std::size_t sums = std::size_t{Pass::band_bytes} * Pass::strip / 2;
  schedule.launch(pass, pass.x.dtype,
                  {blocks, Pass::lanes, sums + size_of(pass.x.dtype) * pass.width});
}

int blocks_in(const PartialProduct& product, int block_rows) {
  return divide_up(product.terms.rows - product.first_row, block_rows);
}

Side opposite(Side side) { return side == Side::left ? Side::right : Side::left; }

}  // namespace

Panel::Panel(blocked::Scratch& scratch, const blocked::Tuning& tuning, Form form, const Matrices& a)
    : form_(form), width_(panel_width(tuning, std::min(a.rows, a.cols))) {
  const int pairs = form == Form::triangular ? width_ : 2 * width_;
  const int down = std::min(bands_of({a}), max_tiles);
  const int across = std::min(strips_of({a}), max_tiles);
  const auto take_half = [&](const Matrices& seen, int parts) -> Half {
    const Matrices terms = scratch.take(a.dtype, seen.rows, parts + pairs);
    return {seen, terms, terms.from(0, parts), scratch.take(a.dtype, pairs, down)};
  };
  const bool hermitian = form == Form::tridiagonal;
  halves_[0] = take_half(a, form == Form::triangular ? 0 : across + (hermitian ? down : 0));
  halves_[1] = take_half(a.adjoint(), hermitian ? 0 : down);
  x_ = scratch.take(a.dtype, a.rows);
  all_squares_ = scratch
                     .take(real_dtype(a.dtype),
                           divide_up(std::max(a.rows, a.cols), Completion::min_block_rows))
                     .transpose();
  overlaps_ = scratch.take(a.dtype, std::int64_t{down} * across).transpose();
}

Pass Panel::begin_pass(const Schedule& schedule, const Submatrix& submatrix, const Half& own,
                       int line, int head, const Matrices& tau) {
  upwards_ = !upwards_;
  Pass pass{.x = x_.row_range(0, own.a.rows),
            .squares = squares_,
            .head = head,
            .hermitian = form_ == Form::tridiagonal,
            .upwards = upwards_,
            .destination = {own.a.col_range(line, 1),
                            tau.row_range(line, 1),
                            {own.factor.col_range(pairs_, 1)},
                            head}};
  const int blocks =
      (pass.hermitian ? triangle_blocks : pass_blocks) * schedule.properties.processors;
  size_tiles(pass, submatrix, static_cast<int>(blocks / std::max<std::int64_t>(schedule.batch, 1)));
  pass.submatrices[0] = tiled(pass, submatrix);
  return pass;
}

Submatrix Panel::factor_submatrix(const Pass& pass, const Half& own) const {
  Submatrix submatrix = tiled(pass, {own.factor.col_range(0, pairs_), pass.head});
  submatrix.dots = own.dots.col_range(0, submatrix.down);
  return submatrix;
}

PartialProduct Panel::product_of(const Half& own, int parts, const Submatrix& weights,
                                 int first_row) const {
  Matrices terms = own.parts(parts);
  terms.cols += pairs_;
  return {terms, weights.dots, parts, first_row, {own.factor.col_range(pairs_, 1)}};
}

void Panel::aim(const Schedule& schedule, Completion& job, Side side, int line, int head) {
  const auto blocks = [&] { return blocks_of(job).parts * schedule.batch; };
  job.block_rows = Completion::min_block_rows;
  while (job.block_rows < Completion::lanes &&
         blocks() > std::int64_t{completion_blocks} * schedule.properties.processors) {
    job.block_rows *= 2;
  }
  job.line = half(side).a.col_range(line, 1);
  job.facing = factor(opposite(side)).row_range(line, 1);
  job.index = line;
  job.head = head;
  job.x = x_;
  job.squares = squares_ = all_squares_.col_range(0, blocks_in(job.products[0], job.block_rows));
}

Completion Panel::start(const Schedule& schedule, int column, int first_row, int head) {
  Completion job{{{.terms = factor(Side::left), .weights = {}, .first_row = first_row}}};
  aim(schedule, job, Side::left, column, head);
  return job;
}

Completion Panel::reflect(const Schedule& schedule, Side side, int line, const Matrices& tau) {
  const bool left = side == Side::left;
  const Half& own = half(side);
  const Half& other = half(opposite(side));
  const int head = left ? line : line + 1;
  Pass pass = begin_pass(schedule, {half(Side::left).a, head, line + 1}, own, line, head, tau);
  Submatrix& submatrix = pass.submatrices[0];
  const int parts = left ? submatrix.down : submatrix.across;
  (left ? submatrix.dots : submatrix.sums) = other.parts(parts);
  pass.submatrices[1] = factor_submatrix(pass, own);
  launch(schedule, pass);

  Completion job{{product_of(other, parts, pass.submatrices[1], line + 1)}, pass.destination.tau};
  aim(schedule, job, opposite(side), head, line + 1);
  ++pairs_;
  return job;
}

Completion Panel::reflect_both(const Schedule& schedule, int column, int first_row,
                               const Matrices& tau) {
  const Half& left = half(Side::left);
  const Half& right = half(Side::right);
  const int head = column + 1;
  Pass pass = begin_pass(schedule, {left.a, first_row, head}, left, column, head, tau);
  const bool hermitian = pass.hermitian;
  Submatrix& submatrix = pass.submatrices[0];
  const int parts = submatrix.across + (hermitian ? submatrix.down : 0);
  submatrix.sums = left.parts(submatrix.across);
  submatrix.dots = hermitian ? left.parts(parts) : right.parts(submatrix.down);
  pass.submatrices[1] = factor_submatrix(pass, right);
  if (!hermitian) pass.submatrices[2] = factor_submatrix(pass, left);
  pass.overlaps = overlaps_.col_range(0, submatrix.down * submatrix.across);
  pass.destination.whole[1] = right.factor.col_range(pairs_ + 1, 1);
  pass.destination.first = first_row;
  launch(schedule, pass);

  Completion job{.tau = pass.destination.tau, .overlaps = pass.overlaps, .hermitian = hermitian};
  PartialProduct& own = job.products[0];
  own = product_of(left, parts, pass.submatrices[1], first_row);
  job.products[1] = hermitian ? own : product_of(right, submatrix.down, pass.submatrices[2], head);
  ++own.terms.cols;
  own.results[0] = left.factor.col_range(pairs_ + 1, 1);
  if (hermitian) own.results[1] = right.factor.col_range(pairs_, 1);
  aim(schedule, job, Side::left, head, head + 1);
  pairs_ += 2;
  return job;
}

void Panel::update(const Schedule& schedule, int row, int col) {
  const Matrices& a = half(Side::left).a;
  if (row < a.rows && col < a.cols) {
    multiply(schedule, -1, factor(Side::left).from(row, 0),
             factor(Side::right).from(col, 0).adjoint(), 1, a.from(row, col));
  }
  pairs_ = 0;
}

int panel_width(const blocked::Tuning& tuning, std::int64_t steps) {
  return static_cast<int>(
      std::clamp<std::int64_t>(steps / min_panels, 1, std::min(tuning.panel, max_panel)));
}

std::size_t panel_scratch(const blocked::Tuning& tuning, Form form, Dtype dtype, std::int64_t rows,
                          std::int64_t cols) {
  blocked::Scratch scratch;
  const Panel panel(scratch, tuning, form, blocked::matrices_of(Output{}, dtype, rows, cols));
  return scratch.bytes();
}

blocked::Blocks blocks_of(const Completion& job) {
  const int second = job.hermitian ? 0 : blocks_in(job.products[1], job.block_rows);
  return {blocks_in(job.products[0], job.block_rows) + second, Completion::lanes,
          Completion::on_chip_entries * size_of(job.products[0].terms.dtype)};
}

}  // namespace shoal::reduction
