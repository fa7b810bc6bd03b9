// One matrix from its Schur forms to the outputs. A Storage has
//
//   find(team, side, exponent)   makes that side's T and Z, sets their exponent, and gives the info
//   form(side, exponent)         their SchurForm
//   solution(), spare()          two views: see SchurArrays
#pragma once

#include "linalg/eig/eigenvectors.hpp"
#include "linalg/functions/schur/equations.hpp"
#include "linalg/functions/schur/job.hpp"
#include "linalg/functions/schur/logarithm.hpp"
#include "linalg/functions/schur/reorder.hpp"

namespace shoal::functions {

/// `Shape` is the LaneTile of its products.
template <class T, class Shape, concepts::Team Team, class Storage>
class SchurPipeline {
 public:
  SHOAL_DEVICE SchurPipeline(OneTeam<Team> workers, const SchurJob& job, std::int64_t item,
                             const Storage& storage)
      : workers_(workers), job_(job), item_(item), storage_(storage) {}

  /// Writes the outputs and the info.
  SHOAL_DEVICE void run() {
    const std::int32_t info = job_.rows == 0 ? info_ok : solve();
    for_steps(team(), 0, info == info_ok ? 0 : 1 + static_cast<int>(is(Operation::sorted_schur)),
              [&](int k) { fill(workers_, job_.rows, job_.cols, output(k), not_a_number<T>()); });
    if (team().rank() != 0) return;
    if (is(Operation::sorted_schur))
      matrix_of<std::int32_t>(job_.outputs[2], item_)(0, 0) = info == info_ok ? count_ : 0;
    if (job_.info != nullptr) job_.info[item_] = info;
  }

 private:
  using R = Real<T>;
  using Form = decltype(std::declval<Storage>().form(0, 0));

  [[nodiscard]] SHOAL_DEVICE const Team& team() const { return workers_.team; }
  [[nodiscard]] SHOAL_DEVICE bool is(Operation operation) const {
    return job_.operation == operation;
  }
  [[nodiscard]] SHOAL_DEVICE StridedView<T> output(int k) const {
    return matrix_of<T>(job_.outputs[k], item_);
  }

  SHOAL_DEVICE std::int32_t solve() {
    // Of each form, only what is not in memory lives through the other's iteration.
    struct Found {
      int exponent;
      int blocks;
      R peak;
    } first{}, last{};
    std::int32_t info = info_ok;
    for_steps(team(), 0, job_.sides(), [&](int side) {
      if (info != info_ok) return;
      int exponent = 0;
      info = storage_.find(team(), side, exponent);
      if (info != info_ok) return;
      Form form = storage_.form(side, exponent);
      survey(team(), form);
      // An earlier launch leaves T at the scale of A.
      set_exponent(team(), form, exponent + excess_exponent(form.peak, summable_exponent<R>));
      last = {form.exponent, form.blocks, form.peak};
      if (side == 0) first = last;
    });
    if (info != info_ok) return info;
    const auto surveyed = [&](int side, const Found& found) {
      Form form = storage_.form(side, found.exponent);
      form.blocks = found.blocks;
      form.peak = found.peak;
      return form;
    };
    Form a = surveyed(0, first);
    Form b = surveyed(job_.sides() - 1, last);

    if (is(Operation::sqrtm) || is(Operation::logm) || is(Operation::sorted_schur)) {
      info = of_one_form(a);
    } else {
      info = solve_equation(a, b);
    }
    if (info != info_ok || is(Operation::sorted_schur)) return info;

    const auto half = storage_.spare();
    multiply<T, Shape>(workers_, {a.n, b.n, a.n}, a.z, storage_.solution(), into(half));
    const unsigned peak = multiply<T, Shape>(workers_, {a.n, b.n, b.n}, half, adjoint_of(b.z),
                                             [&, out = output(0)](int i, int j, T entry) {
                                               entry = times_power_of_two(entry, exponent_);
                                               out(i, j) = entry;
                                               return leading_bits(entry);
                                             });
    return are_finite_bits<R>(peak) ? info_ok : info_outside_domain;
  }

  /// Leaves a function's value in the Schur basis in `solution`, or writes the sorted form.
  SHOAL_DEVICE std::int32_t of_one_form(Form& a) {
    const bool sorts = is(Operation::sorted_schur);
    const bool singular = !sorts && is_singular_at_cut(team(), a);
    if (singular && is(Operation::logm)) return info_outside_domain;
    if (sorts || singular) {
      // The root is the primary one only if the zero eigenvalues are next to each other.
      count_ = reorder(team(), a, storage_.spare(),
                       [&](Span at) { return sorts ? is_chosen(a, at) : !is_rounded_zero(a, at); });
      if (count_ < 0) return info_no_convergence;
      if (sorts) return store_form(a);
      if (!clear_null_space(team(), a, count_)) return info_outside_domain;
      survey(team(), a);
    }
    if (!settle_branch_cut(team(), a)) return info_outside_domain;

    const auto y = storage_.solution();
    if (is(Operation::logm)) {
      take_logarithm(team(), a, y, storage_.spare());
      return info_ok;
    }
    set_exponent(team(), a, a.exponent & ~1);
    exponent_ = a.exponent / 2;
    take_root(team(), a);
    update(
        workers_, a.n, a.n, false, [&](int i, int j) { return i <= j + 1 ? a.t(i, j) : T{0}; },
        into(y));
    return info_ok;
  }

  [[nodiscard]] SHOAL_DEVICE bool is_chosen(const Form& a, Span at) const {
    const Complex<R> value = a.eigenvalue(at);
    const bool inside = job_.options.unit_circle
                            ? times_power_of_two(modulus(value), a.exponent) <= 1
                            : value.re < 0;
    return inside != job_.options.outside;
  }

  SHOAL_DEVICE std::int32_t store_form(const Form& a) {
    eig::fix_schur_phases(team(), a.t, a.z, a.n, storage_.spare().data);
    const auto t = output(0);
    const unsigned peak = update<1>(
        workers_, a.n, a.n, t.by_rows(),
        [&](int i, int j) { return i <= j + 1 ? times_power_of_two(a.t(i, j), a.exponent) : T{0}; },
        [&](int i, int j, T entry) {
          t(i, j) = entry;
          return leading_bits(entry);
        });
    if (!are_finite_bits<R>(peak)) return info_outside_domain;
    store_entries(team(), output(1), a.n, a.n, a.z);
    return info_ok;
  }

  /// Leaves the solution in the Schur bases in `solution`. For Lyapunov's, `b` is a copy of `a`.
  SHOAL_DEVICE std::int32_t solve_equation(Form& a, Form& b) {
    Equation equation = Equation::sylvester;
    if (is(Operation::solve_continuous_lyapunov)) equation = Equation::continuous;
    if (is(Operation::solve_discrete_lyapunov)) equation = Equation::discrete;
    const auto y = storage_.solution();
    const auto half = storage_.spare();
    const unsigned peak =
        load_with_peak(workers_, a.n, b.n, InputView<T>(job_.inputs[job_.sides()], item_), into(y));
    if (!are_finite_bits<R>(peak)) return info_not_finite;

    // Both forms and the right side are brought near 1, if they are far from it.
    const auto excess = [](int size) {
      return std::abs(size) > Limits<R>::max_exponent / 8 ? size : 0;
    };
    const int size = larger(a.exponent + exponent_of(a.peak), b.exponent + exponent_of(b.peak));
    // The discrete equation has no free scale, so it is scaled only until its products are finite.
    const bool is_discrete = equation == Equation::discrete;
    const int common =
        is_discrete ? larger(size - (Limits<R>::max_exponent / 2 - 8), 0) : excess(size);
    set_exponent(team(), a, common);
    if (equation == Equation::sylvester) {
      set_exponent(team(), b, common);
    } else {
      b = a;
    }
    if (is_singular(team(), equation, a, b)) return info_outside_domain;
    const int side_exponent = excess(exponent_of(with_leading_bits<R>(peak)));
    exponent_ = side_exponent - (is_discrete ? 2 : 1) * common;

    const R scale = power_of_two<R>(-side_exponent);
    multiply<T, Shape>(
        workers_, {a.n, b.n, a.n}, adjoint_of(a.z), [&](int k, int j) { return y(k, j) * scale; },
        into(half));
    multiply<T, Shape>(workers_, {a.n, b.n, b.n}, half, b.z, into(y));
    solve_triangular_equation(team(), equation, a, b, y, half);
    return info_ok;
  }

  OneTeam<Team> workers_;
  const SchurJob& job_;
  std::int64_t item_;
  const Storage& storage_;
  int exponent_ = 0;  // of the power of two that the solution still lacks
  int count_ = 0;
};

/// The parts of a Storage that are in SchurArrays, wherever those are.
template <class T, Memory Where>
struct ArrayStorage {
  const SchurJob& job;
  std::byte* memory;

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* array(std::int64_t offset) const {
    return reinterpret_cast<V*>(memory + static_cast<Offset<Where>>(offset));
  }

  [[nodiscard]] SHOAL_DEVICE MatrixView<T, Where> spare() const {
    return {array<T>(job.arrays.spare), job.rows};
  }

  [[nodiscard]] SHOAL_DEVICE SchurForm<T, Where> form_with(const HessenbergView<T, Where>& t,
                                                           int side, int exponent) const {
    const int n = job.order(side);
    return {t,
            {array<T>(job.arrays.vectors[side]), n},
            n,
            exponent,
            array<int>(job.arrays.starts[side]),
            array<std::uint8_t>(job.arrays.marks[side])};
  }
};

}  // namespace shoal::functions
