// Conversions between COO and CSR. Each sort is stable, so all give the same order.
#include "platform/kernel.hpp"
#include "sparse/jobs.hpp"
#include "sparse/pattern.hpp"
#include "sparse/values.hpp"

namespace shoal::sparse {
namespace {

SHOAL_DEVICE void take(const CheckOrder& job, std::int64_t item, std::int64_t p) {
  const Matrices& a = job.a;
  const Pattern pattern(a, item);
  if (p < a.entries) {
    const std::int64_t key = pattern.key(p);
    int& unsorted = matrix_of<int>(job.unsorted, item)(0, 0);
    // Reading first spares the cache a queue of writes to one word.
    if (p > 0 && pattern.key(p - 1) > key && unsorted == 0) unsorted = 1;
    if (job.keys.data != nullptr) Indices<void>(job.keys, item, a.wide).set(p, key);
  }
  if (p <= a.rows && job.starts.data != nullptr) {
    const auto is_earlier = [&](std::int64_t k) { return pattern.key(k) < p; };
    Indices<void>(job.starts, item, a.wide)
        .set(p, first_not<std::int64_t>(0, a.entries, is_earlier));
  }
}

/// A key goes after those of its own run that it follows, the smaller ones of the later runs, and
/// those of the earlier runs that are no larger.
SHOAL_DEVICE void take(const MergePass& job, std::int64_t item, std::int64_t p) {
  if (!job.when.holds(item)) return;
  const Matrices& a = job.a;
  const Indices<void> keys(job.from.keys, item, a.wide);
  const std::int64_t key = keys[p];
  const std::int64_t first = p & ~(job.length * job.fan - 1);
  const std::int64_t end = smaller(first + job.length * job.fan, a.entries);
  const std::int64_t own = p & ~(job.length - 1);
  std::int64_t target = first + (p - own);
  SHOAL_UNROLL(1)
  for (std::int64_t run = first; run < end; run += job.length) {
    if (run == own) continue;
    const auto goes_first = [&](std::int64_t k) { return keys[k] < key + (run < own ? 1 : 0); };
    target += first_not(run, smaller(run + job.length, end), goes_first) - run;
  }
  Indices<void>(job.to.keys, item, a.wide).set(target, key);
  Indices<void>(job.to.places, item, a.wide)
      .set(target, job.length == 1 ? p : Indices<void>(job.from.places, item, a.wide)[p]);
}

SHOAL_DEVICE void take(const Gather& job, std::int64_t item, std::int64_t p) {
  const Matrices& a = job.a;
  const bool merged = job.unsorted.holds(item);
  if (p < a.entries) {
    const std::int64_t place = merged ? Indices<void>(job.merged.places, item, a.wide)[p] : p;
    Indices<void>(job.sorted.col, item, a.wide).set(p, Pattern(a, item).column(place));
    copy_value(a.dtype, item, a.data, place, job.sorted.data, p);
  }
  if (p <= a.rows) {
    const Indices<void> keys(merged ? job.merged.keys : job.given_keys, item, a.wide);
    const auto is_earlier = [&](std::int64_t k) { return keys[k] < p; };
    Indices<void>(job.sorted.row, item, a.wide)
        .set(p, first_not<std::int64_t>(0, a.entries, is_earlier));
  }
}

/// Each row's start is first its count, then its end, and moves down as the row is filled.
SHOAL_DEVICE void take(const CountingSort& job, std::int64_t item, std::int64_t /*place*/) {
  const Matrices& a = job.a;
  const Pattern pattern(a, item);
  const Indices<void> starts(job.sorted.row, item, a.wide);
  const Indices<void> columns(job.sorted.col, item, a.wide);
  for (std::int64_t i = 0; i <= a.rows; ++i) starts.set(i, 0);
  for (std::int64_t p = 0; p < a.entries; ++p) {
    const std::int64_t row = pattern.key(p);
    starts.set(row, starts[row] + 1);
  }
  for (std::int64_t i = 1; i <= a.rows; ++i) starts.set(i, starts[i] + starts[i - 1]);
  for (std::int64_t p = a.entries - 1; p >= 0; --p) {
    const std::int64_t row = pattern.key(p);
    const std::int64_t target = starts[row] - 1;
    starts.set(row, target);
    columns.set(target, pattern.column(p));
    copy_value(a.dtype, item, a.data, p, job.sorted.data, target);
  }
}

SHOAL_DEVICE void take(const Expansion& job, std::int64_t item, std::int64_t p) {
  const Lines rows{{job.a.row, item, job.a.wide}, job.a.rows};
  Indices<void>(job.row, item, job.a.wide).set(p, rows.holding(p));
}

template <class Job>
struct Steps {
  static constexpr int max_registers = 48;

  Job job;

  SHOAL_DEVICE void operator()(std::int64_t item, std::int64_t place) const {
    take(job, item, place);
  }
};

template <class Job>
void launch_steps(const Job& job, std::int64_t places, Queue queue) {
  const std::size_t bytes = places == 1 ? job.a.entries : 1;
  for_each_place(Steps<Job>{job}, job.a.batch, places, bytes, queue);
}

}  // namespace

template <Target Where>
void start(const CheckOrder& job, Queue queue) {
  const std::int64_t starts = job.starts.data != nullptr ? job.a.rows + 1 : 0;
  launch_steps(job, larger(job.a.entries, starts), queue);
}

template <Target Where>
void start(const MergePass& job, Queue queue) {
  launch_steps(job, job.a.entries, queue);
}

template <Target Where>
void start(const Gather& job, Queue queue) {
  launch_steps(job, larger(job.a.entries, job.a.rows + 1), queue);
}

template <Target Where>
void start(const CountingSort& job, Queue queue) {
  launch_steps(job, 1, queue);
}

template <Target Where>
void start(const Expansion& job, Queue queue) {
  launch_steps(job, job.a.entries, queue);
}

}  // namespace shoal::sparse

SHOAL_LAUNCH(sparse::CheckOrder);
SHOAL_LAUNCH(sparse::MergePass);
SHOAL_LAUNCH(sparse::Gather);
SHOAL_LAUNCH(sparse::CountingSort);
SHOAL_LAUNCH(sparse::Expansion);
