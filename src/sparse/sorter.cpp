#include "sparse/sorter.hpp"

#include "platform/launch.hpp"
#include "platform/memory.hpp"
#include "sparse/jobs.hpp"

namespace shoal::sparse {
namespace {

/// Returns the flags.
Input run_order_check(const Context& context, const Matrices& a, const Region& flags,
                      const Output& keys, const Output& starts) {
  const Output unsorted = flags.in(context);
  clear(context.device, unsorted.data, flags.bytes() * context.batch, context.stream);
  launch(CheckOrder{a, unsorted, keys, starts}, {context.device, context.stream});
  return as_input(unsorted);
}

}  // namespace

OrderChecker::OrderChecker(Arena& arena, const Matrices& a)
    : flags_(arena, sizeof(int), 1), starts_(arena, index_bytes(a), a.rows + 1) {}

OrderChecker::Findings OrderChecker::check_order(const Context& context, const Matrices& a) const {
  const Input flags = run_order_check(context, a, flags_, {}, starts_.in(context));
  Matrices by_rows = a;
  by_rows.form = Form::by_rows;
  by_rows.row = as_input(starts_.in(context));
  return {by_rows, {flags, false}, {flags, true}};
}

Sorter::Sorter(Arena& arena, const Matrices& a, const Tuning& tuning, bool keeps)
    : tuning_(tuning), flags_(arena, sizeof(int), 1) {
  for (std::int64_t length = 1; length < a.entries; ++passes_) {
    length *= passes_ == 0 ? tuning.first_fan : tuning.fan;
  }
  for (const int side : {0, 1}) {
    keys_[side] = Region(arena, index_bytes(a), a.entries);
    places_[side] = Region(arena, index_bytes(a), a.entries);
  }
  if (!keeps) return;
  data_ = Region(arena, size_of(a.dtype), a.entries);
  starts_ = Region(arena, index_bytes(a), a.rows + 1);
}

void Sorter::sort_into(const Context& context, const Matrices& a, const Arrays& sorted) const {
  const auto launch_step = [&](const auto& job) { launch(job, {context.device, context.stream}); };
  if (context.on_cpu()) {
    launch_step(CountingSort{a, sorted});
    return;
  }
  const auto after = [&](int passes) {
    return Sorting{keys_[passes % 2].in(context), places_[passes % 2].in(context)};
  };
  const Condition unsorted{run_order_check(context, a, flags_, after(0).keys, {}), true};
  std::int64_t length = 1;
  for (int pass = 0; pass < passes_; ++pass) {
    const int fan = pass == 0 ? tuning_.first_fan : tuning_.fan;
    launch_step(MergePass{a, unsorted, length, fan, after(pass), after(pass + 1)});
    length *= fan;
  }
  launch_step(Gather{a, unsorted, after(0).keys, after(passes_), sorted});
}

Matrices Sorter::sort(const Context& context, const Matrices& a) const {
  // The columns go where the last pass has read its places.
  const Arrays sorted{data_.in(context), starts_.in(context), places_[1 - passes_ % 2].in(context)};
  sort_into(context, a, sorted);
  Matrices by_rows = a;
  by_rows.form = Form::by_rows;
  by_rows.data = as_input(sorted.data);
  by_rows.row = as_input(sorted.row);
  by_rows.col = as_input(sorted.col);
  return by_rows;
}

}  // namespace shoal::sparse
