// The upper Cholesky factor of R^H R + w w^H: plane rotations take the row w^H into the rows of R,
// one entry at a time.
#include "core/dispatch.hpp"
#include "linalg/blocks/spread.hpp"
#include "linalg/blocks/staging.hpp"
#include "linalg/cholesky_update/job.hpp"
#include "platform/roots.hpp"

namespace shoal::cholesky_update {
namespace {

/// Takes (x, y) to (conj(c) x + conj(s) y, c y - s x), and the pair that it was made from to
/// (length, 0).
template <class T>
struct Rotation {
  T c;
  T s;
  Real<T> length;
};

/// For entries of any size, not both zero.
template <class T>
SHOAL_DEVICE Rotation<T> rotation_of(T x, T y) {
  using R = Real<T>;
  const int exponent = exponent_of(larger(abs_max(x), abs_max(y)));
  x = x * power_of_two<R>(-exponent);
  y = y * power_of_two<R>(-exponent);
  const R length = sqrt_of_normal(abs_squared(x) + abs_squared(y));
  const R over_length = reciprocal_of_normal(length);
  return {x * over_length, y * over_length, length * power_of_two<R>(exponent)};
}

template <class T>
struct Update {
  static constexpr int max_registers = 96;

  Job job;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte*) const {
    const int n = job.n;
    const InputView<T> r(job.r, item);
    const InputView<T> w(job.w, item);
    const StridedView<T> factor = matrix_of<T>(job.factor, item);
    // What is left of w^H waits in the last row, which the last step is the first to need.
    const auto rest = [&](int j) -> T& { return factor(n - 1, j); };
    for_lanes(team, 0, n, [&](int j) { rest(j) = conj(w(j, 0)); });
    team.sync();

    for_steps(team, 0, n, [&](int k) {
      if (k + team.rank() < n) {
        const T lead = rest(k);
        const bool kept = lead == T{0};
        const Rotation<T> turn = rotation_of(r(k, k), kept ? T{1} : lead);
        for_lanes(team, k, n, [&](int j) {
          T entry = r(k, j);
          if (!kept && j == k) entry = T{turn.length};
          if (!kept && j > k) {
            const T under = rest(j);
            rest(j) = turn.c * under - turn.s * entry;
            entry = conj(turn.c) * entry + conj(turn.s) * under;
          }
          factor(k, j) = entry;
        });
      }
      team.sync();
    });

    for_each_entry<1>(
        team, n, n, factor.by_rows(), [](int, int) { return T{0}; },
        [&](int i, int j, T zero) {
          if (i > j) factor(i, j) = zero;
        });
    if (team.rank() == 0 && job.info != nullptr) job.info[item] = info_ok;
  }
};

}  // namespace

template <Target Where>
void Kernels<Where>::launch(const Job& job, Queue queue) {
  with_scalar(job.dtype, [&]<class T>() {
    if (job.shape.kind == TeamKind::block) {
      for_each_block(Update<T>{job}, job.batch, job.shape, queue);
    } else {
      for_each_group(Update<T>{job}, job.batch, job.shape, queue);
    }
  });
}

template struct Kernels<this_target>;

}  // namespace shoal::cholesky_update
