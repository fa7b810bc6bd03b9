// What every LAPACK route shares: threads over the batch, scratch for each, and what becomes of
// a matrix that LAPACK cannot solve.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/arena.hpp"
#include "core/dispatch.hpp"
#include "core/scalar.hpp"
#include "core/views.hpp"
#include "external/lapack.hpp"
#include "linalg/lapack/matrix.hpp"
#include "shoal/plan.hpp"
#include "shoal/problem.hpp"

namespace shoal::lapack {

/// Hands out one thread's arrays, on cache lines of their own. With no memory, it only counts.
class Scratch {
 public:
  static constexpr std::size_t line = 64;

  Scratch() = default;
  explicit Scratch(std::byte* memory) : memory_(memory) {}

  template <class U>
  U* take(std::int64_t count) {
    const std::int64_t offset = arena_.take(static_cast<std::size_t>(count) * sizeof(U), line);
    return memory_ == nullptr ? nullptr : reinterpret_cast<U*>(memory_ + offset);
  }

  /// Column-major, with no padding.
  template <class T>
  Matrix<T> take_matrix(Int rows, Int cols = 1) {
    return columns(take<T>(std::int64_t{rows} * cols), rows, cols);
  }

  /// The stride of columns that fill whole cache lines, and spread over the cache's sets.
  template <class T>
  static Int padded(Int rows) {
    return static_cast<Int>(odd_multiple(rows, line / sizeof(T)));
  }

  [[nodiscard]] std::size_t size() const { return round_up(arena_.size(), line); }

 private:
  std::byte* memory_ = nullptr;
  Arena arena_;
};

/// The size that a workspace query answered. Single precision may have rounded it down.
template <class T>
Int queried_size(T answer) {
  return static_cast<Int>(std::ceil(real(answer) * (1 + Limits<Real<T>>::epsilon)));
}

/// The workspace to offer ormqr, given the `best` that it asked for. With the least, it takes one
/// reflector at a time, and builds no blocks that so few columns would not repay.
constexpr Int work_to_apply_q(Int sides, Int best) { return sides < 48 ? sides : best; }

/// Throws Error (unavailable) unless LAPACK's integers can index an array of so many entries.
void require_indexable(const Problem& problem, double entries);

/// Throws Error (unavailable): the library lacks a routine, named here without its type's letter.
[[noreturn]] void fail_without(const Problem& problem, const std::string& routine);

/// The info of a matrix that LAPACK cannot be trusted with, or has failed on. The native route
/// takes it.
inline constexpr std::int32_t info_declined = INT32_MIN;

/// Returns a matrix's info. With `info_declined` or `info_not_finite`, it need write no output.
using SolveOne = std::function<std::int32_t(const Buffers&, std::int64_t index, Scratch)>;

/// What solves one matrix in host memory.
struct Solver {
  std::string routine;  ///< with its type's letter
  std::size_t scratch_bytes;
  SolveOne solve;

  /// Its scratch, as a stage of another solver.
  Scratch lay_out(Scratch& whole) const {
    return Scratch(whole.take<std::byte>(static_cast<std::int64_t>(scratch_bytes)));
  }
};

/// Opens a library that has LAPACK's signatures, or throws Error (unavailable).
using Tables = const external::LapackTables& (*)();

const external::LapackTables& system_tables();

/// The routine's name with the dtype's prefix: s, d, c or z.
std::string typed_name(const Problem& problem, const std::string& routine);

/// A `Typed<T>` is made from the routines and the problem, names its `routine`, can `lay_out` its
/// arrays in a Scratch, and can `solve` one matrix in them.
template <template <class> class Typed>
Solver solver_of(const Problem& problem, Tables tables) {
  return with_scalar(problem.dtype, [&]<class T>() -> Solver {
    const Typed<T> solver(std::get<external::LapackRoutines<T>>(tables()), problem);
    Scratch counted;
    solver.lay_out(counted);
    return {typed_name(problem, solver.routine()), counted.size(),
            [solver](const Buffers& buffers, std::int64_t index, Scratch scratch) {
              return solver.solve(buffers, index, solver.lay_out(scratch));
            }};
  });
}

/// The plan that runs `solver` on each matrix, on the CPU's threads. A matrix that is not finite
/// gets NaN outputs, or 0 for integers, and one that the solver declines goes to the native route.
Plan plan_batch(const Problem& problem, const Solver& solver);

/// `plan_batch` for a `Typed<T>`, as `solver_of` describes it, on the system's LAPACK.
template <template <class> class Typed>
Plan plan_with(const Problem& problem) {
  return plan_batch(problem, solver_of<Typed>(problem, system_tables));
}

}  // namespace shoal::lapack
