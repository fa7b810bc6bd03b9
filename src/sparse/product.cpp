#include "sparse/product.hpp"

#include <algorithm>

#include "core/failure.hpp"
#include "platform/launch.hpp"
#include "sparse/cpu/products.hpp"
#include "sparse/jobs.hpp"

namespace shoal::sparse {
namespace {

Across lay_across(int sides, int width, int most_lanes) {
  const int lanes = lanes_for(divide_up(sides, width), most_lanes);
  return {lanes, divide_up(sides, std::int64_t{lanes} * width)};
}

/// The steps of the merge path in a tile. A larger batch never has more tiles in a matrix.
int span_of(const Matrices& a, std::int64_t batch, int sides, bool cut, const Tuning& tuning) {
  const std::int64_t filling = batch * (a.rows + a.entries) / tuning.filling_tiles;
  // The rows that the resident warps work on must find their x in cache, so wide ones are few.
  const int lanes = divide_up(std::max(sides, 1), packed_columns(a.dtype));
  const int longest = std::max(tuning.long_tiles / lanes, 1);
  std::int64_t span = tuning.span * std::clamp<std::int64_t>(filling / tuning.span, 1, longest);
  if (cut) {
    // At least a row of x, so that the partial sums take no more room than the entries.
    span = std::clamp<std::int64_t>(sides, span, 1 << 20);
  } else if (filling < (sides == 1 ? tuning.span / 8 : tuning.span)) {
    span = std::max<std::int64_t>(filling, tuning.span / 4);  // the GPU has warps to spare
  }
  return static_cast<int>(span);
}

std::int64_t tiles_of(const Matrices& a, int span) {
  return (a.rows + a.entries + span - 1) / span;
}

bool has_short_rows(const Matrices& a, const Tuning& tuning) {
  return a.entries <= tuning.uncut_entries && a.cols <= tuning.uncut_columns &&
         a.entries <= a.rows * tuning.span;
}

}  // namespace

Product::Product(Arena& arena, const Matrices& a, int sides, bool deterministic,
                 const Tuning& tuning)
    : tuning_(tuning),
      narrow_(is_narrow(a.dtype)),
      is_double_(size_of(a.dtype) == long_sum_bytes(a)) {
  if (is_small(a, tuning)) {
    if (a.form != Form::by_rows) method_ = Method::on_chip;
    return;
  }
  if (a.form != Form::by_rows && deterministic) {
    method_ = Method::sort;
    sorter_.emplace(arena, a, tuning, true);
    // A CPU needs no sort if its sums fit in the sort's place.
    Arena same;
    const Region sums(same, long_sum_bytes(a), a.rows, sides);
    if (!is_double_ && same.size() <= arena.size()) sums_ = sums;
  } else if (a.form != Form::by_rows) {
    method_ = a.form == Form::coordinates ? Method::check_order : Method::scatter;
    if (method_ == Method::check_order) order_checker_.emplace(arena, a);
    if (!is_double_) sums_ = Region(arena, long_sum_bytes(a), a.rows, sides);
  }
  if (method_ == Method::scatter || has_short_rows(a, tuning)) return;
  const std::int64_t tiles = tiles_of(a, span_of(a, 1, sides, true, tuning));
  first_rows_ = Region(arena, index_bytes(a), tiles + 1);
  partial_ = Region(arena, sum_bytes(a), 2 * tiles, sides);
}

/// One thread adds in a fixed order, so a CPU may always scatter if it has somewhere to sum.
Product::Method Product::method_on(Platform platform) const {
  if (platform != Platform::cpu || method_ == Method::by_rows) return method_;
  const bool has_sums = sums_.bytes() > 0 || is_double_ || (method_ == Method::on_chip && !narrow_);
  return has_sums ? Method::scatter : method_;
}

std::string Product::describe(Platform platform) const {
  const bool cuts_rows = platform != Platform::cpu && first_rows_.bytes() > 0;
  std::string by_rows = cuts_rows ? "merge path" : "whole rows";
  switch (method_on(platform)) {
    case Method::by_rows:
      return by_rows;
    case Method::on_chip:
      return "sorted on chip";
    case Method::sort:
      return "stable sort, " + by_rows;
    case Method::scatter:
      return platform == Platform::cpu ? "scattered in order" : "atomics";
    case Method::check_order:
      return by_rows + " if sorted, else atomics";
  }
  no_such_value("method");
}

void Product::multiply(const Context& context, const Matrices& a, const Operands& dense) const {
  const Method method = method_on(context.device.platform);
  if (method == Method::on_chip) {
    const Across across = lay_across(dense.sides, 1, context.properties.warp_width);
    launch(SmallProduct{a, dense, across}, {context.device, context.stream});
  } else if (method == Method::scatter) {
    scatter(context, a, dense);
  } else if (order_checker_) {
    const OrderChecker::Findings found = order_checker_->check_order(context, a);
    multiply_by_rows(context, found.by_rows, dense, found.sorted);
    scatter(context, a, dense, found.unsorted);
  } else {
    multiply_by_rows(context, sorter_ ? sorter_->sort(context, a) : a, dense);
  }
}

void Product::multiply_by_rows(const Context& context, const Matrices& a, const Operands& dense,
                               const Condition& when) const {
  if (context.on_cpu()) {
    sum_rows(a, dense);
    return;
  }
  const int warp_width = context.properties.warp_width;
  const int width = dense.sides > 1 ? packed_columns(a.dtype) : 1;
  const int span = span_of(a, a.batch, dense.sides, first_rows_.bytes() > 0, tuning_);
  const std::int64_t tiles = tiles_of(a, span);
  Across across = lay_across(dense.sides, width, warp_width);
  // If the GPU is not full, more warps split the columns, down to 32 bytes of a row of x for each.
  while (across.lanes > 2 && a.batch * tiles * across.chunks * 4 <= tuning_.filling_tiles) {
    across = lay_across(dense.sides, width, across.lanes / 2);
  }
  const RowProduct job{.a = a,
                       .dense = dense,
                       .when = when,
                       .across = across,
                       .warp_width = warp_width,
                       .tiles = tiles,
                       .span = span,
                       .first_rows = first_rows_.in(context),
                       .partial = partial_.in(context)};
  launch(job, {context.device, context.stream});
}

void Product::scatter(const Context& context, const Matrices& a, const Operands& dense,
                      const Condition& when) const {
  const Output sums = sums_.bytes() > 0 ? sums_.in(context) : dense.y;
  if (context.on_cpu()) {
    scatter_in_order(a, dense, sums);
    return;
  }
  const ScatterProduct job{a, dense, when, context.properties.warp_width, sums};
  launch(job, {context.device, context.stream});
}

}  // namespace shoal::sparse
