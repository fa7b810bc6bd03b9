#include "sparse/product.hpp"

#include <algorithm>

#include "linalg/blocks/stages.hpp"
#include "sparse/jobs.hpp"

namespace shoal::sparse {
namespace {

Across lay_across(int sides, int width, int warp_width) {
  const int lanes = lanes_for(divide_up(sides, width), warp_width);
  return {width, lanes, divide_up(sides, std::int64_t{lanes} * width)};
}

}  // namespace

Product::Product(Arena& arena, const Matrices& a, int sides, bool deterministic,
                 const Tuning& tuning)
    : narrow_(is_narrow(a.dtype)) {
  if (is_small(a, tuning)) {
    if (a.form != Form::by_rows) method_ = Method::on_chip;
    // Whole rows, as many as make a tile on average.
    span_ = std::max<std::int64_t>(tuning.span * a.rows / (a.rows + a.entries + 1), 1);
    tiles_ = (a.rows + span_ - 1) / span_;
    return;
  }
  if (a.form != Form::by_rows && deterministic) {
    method_ = Method::sort;
    sorter_.emplace(arena, a, tuning, true);
  } else if (a.form != Form::by_rows) {
    method_ = a.form == Form::coordinates ? Method::survey : Method::scatter;
    if (method_ == Method::survey) surveyor_.emplace(arena, a);
    if (narrow_) sums_ = Region(arena, sizeof(float), a.rows, sides);
  }
  if (method_ != Method::scatter) cut_into_tiles(arena, a, sides, tuning);
}

void Product::cut_into_tiles(Arena& arena, const Matrices& a, int sides, const Tuning& tuning) {
  const std::int64_t steps = a.rows + a.entries;
  const std::int64_t long_span = std::int64_t{tuning.span} * tuning.long_tiles;
  // No shorter than a row of x, so that the partial sums take no more room than the entries.
  span_ = sides == 1 && steps >= long_span * tuning.filling_tiles
              ? long_span
              : std::clamp(sides, tuning.span, 1 << 20);
  tiles_ = (steps + span_ - 1) / span_;
  first_rows_ = Region(arena, index_bytes(a), tiles_ + 1);
  partial_ = Region(arena, sum_bytes(a), 2 * tiles_, sides);
}

/// One thread adds in a fixed order, so a CPU may always scatter if it has somewhere to sum.
Product::Method Product::method_on(Platform platform) const {
  if (platform != Platform::cpu || method_ == Method::by_rows) return method_;
  return !narrow_ || sums_.bytes() > 0 ? Method::scatter : method_;
}

std::string Product::describe(Platform platform) const {
  std::string by_rows = first_rows_.bytes() > 0 ? "merge path" : "whole rows";
  switch (method_on(platform)) {
    case Method::by_rows:
      return by_rows;
    case Method::on_chip:
      return "sorted on chip";
    case Method::sort:
      return "stable sort, " + by_rows;
    case Method::scatter:
      return platform == Platform::cpu ? "scattered in order" : "atomics";
    default:
      return by_rows + " if sorted, else atomics";
  }
}

void Product::multiply(const Context& context, const Matrices& a, const Operands& dense) const {
  const Method method = method_on(context.device.platform);
  if (method == Method::on_chip) {
    const Across across = lay_across(dense.sides, 1, context.properties.warp_width);
    launch_on<SmallKernels>(context.device, SmallProduct{a, dense, across}, context.stream);
  } else if (method == Method::scatter) {
    scatter(context, a, dense);
  } else if (surveyor_) {
    const Surveyor::Findings found = surveyor_->survey(context, a);
    multiply_by_rows(context, found.by_rows, dense, found.sorted);
    scatter(context, a, dense, found.unsorted);
  } else {
    multiply_by_rows(context, sorter_ ? sorter_->sort(context, a) : a, dense);
  }
}

void Product::multiply_by_rows(const Context& context, const Matrices& a, const Operands& dense,
                               const Condition& when) const {
  const int warp_width = context.properties.warp_width;
  const int width = dense.sides > 1 ? packed_columns(a.dtype) : 1;
  const RowProduct job{.a = a,
                       .dense = dense,
                       .when = when,
                       .across = lay_across(dense.sides, width, warp_width),
                       .warp_width = warp_width,
                       .tiles = tiles_,
                       .span = span_,
                       .first_rows = first_rows_.in(context),
                       .partial = partial_.in(context)};
  launch_on<RowKernels>(context.device, job, context.stream);
}

void Product::scatter(const Context& context, const Matrices& a, const Operands& dense,
                      const Condition& when) const {
  const Output sums = narrow_ ? sums_.in(context) : dense.y;
  const ScatterProduct job{a, dense, when, context.properties.warp_width, sums};
  launch_on<ScatterKernels>(context.device, job, context.stream);
}

}  // namespace shoal::sparse
