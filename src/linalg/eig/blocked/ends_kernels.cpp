// The stages before and after the iteration.
#include "linalg/blocked/kernel.hpp"
#include "linalg/eig/blocked/eigenvectors.hpp"
#include "linalg/eig/preparation.hpp"
#include "linalg/eig/refinement.hpp"
#include "linalg/eig/results.hpp"

namespace shoal::eig {
namespace {

template <class R, concepts::Team Team>
SHOAL_DEVICE bool vectors_are_accurate(const Team& team, const Work& work, std::int64_t item) {
  bool accurate = true;
  for_sides(team, work.request.options, [&](bool left) {
    const Pair<Norms<R>>* columns = residual_norms<R>(work, item, left);
    Norms<R> of_residual;
    Norms<R> of_a;
    for_lanes(team, 0, work.request.n, [&](int j) {
      of_residual.add_columns(columns[j].first);
      of_a.add_columns(columns[j].second);
    });
    accurate &= is_small_beside(team, of_residual, of_a, work.request.n);
  });
  return accurate;
}

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void Start::run(const Team& team, std::int64_t item, int /*part*/,
                             std::byte* /*on_chip*/) const {
  const int n = request.n;
  if (second && !state(item).pending) return;
  const auto a = columns<T>(h, item);
  const auto prepared =
      prepare(team, request, item, n, a, !second && request.operation == Operation::eig,
              array<std::uint16_t>(balance, item));
  const bool finite = is_finite(prepared.input_peak);
  const bool in_doubt = may_spoil_vectors(team, n, prepared.balance);
  if (team.rank() == 0) {
    state(item) = {finite ? info_ok : info_not_finite,
                   true,
                   prepared.gained_little,
                   in_doubt,
                   prepared.balance.scaled,
                   prepared.balance.begin,
                   prepared.balance.end,
                   prepared.exponent,
                   exponent_of(prepared.input_peak),
                   {}};
  }
  if (!finite) {
    // The Hessenberg reduction requires a finite matrix.
    for_entries(
        team, n, false, [](int, int) { return T{0}; },
        [&](int i, int j, T zero) { a(i, j) = zero; });
  } else if (second) {
    T* const scalars = tau.view<T>(item).data;
    const auto q = columns<T>(z, item);
    reduce_to_hessenberg(team, a, n, scalars);
    for_entries(team, n, false, a, [&](int i, int j, T value) { q(i, j) = value; });
    form_hessenberg_q(team, q, n, scalars);
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void Finish::run(const Team& team, std::int64_t item, int /*part*/,
                              std::byte* /*on_chip*/) const {
  const int n = request.n;
  const State& own = state(item);
  if (!own.pending) return;
  const Results<Team, T> results{team, request, item, n, own.exponent};
  const auto form = columns<T>(h, item);
  results.report(own.info);
  if (own.info != info_ok) return;
  if (request.operation == Operation::eig) {
    results.store_eigenvalues(form);
    return;
  }
  T* const scalars = tau.view<T>(item).data;
  if (z.cols > 0) {
    unbalance(team, columns<T>(z, item), n, n, balance_of(*this, item), false);
    if (request.operation == Operation::schur) {
      fix_schur_phases(team, form, columns<T>(z, item), n, scalars);
    }
  }
  // A Schur form is a Hessenberg matrix too.
  results.store_hessenberg(form, scalars, matrix_of<T>(request.form, item));
  if (z.cols == 0) return;
  team.sync();
  store(team, matrix_of<T>(request.vectors, item), n, columns<T>(z, item));
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void Vectors::run(const Team& team, std::int64_t item, int part,
                               std::byte* on_chip) const {
  if (state(item).pending && state(item).info == info_ok) {
    VectorPanel<Team, T>(team, *this, item, part, on_chip).find();
  }
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void CheckResiduals::run(const Team& team, std::int64_t item, int /*part*/,
                                      std::byte* /*on_chip*/) const {
  State& own = state(item);
  const bool inaccurate =
      own.info == info_ok && own.in_doubt && !vectors_are_accurate<Real<T>>(team, *this, item);
  team.sync();
  if (team.rank() == 0) {
    own.in_doubt = inaccurate;
    own.pending = false;
  }
  if (!inaccurate) return;
  reduce_unbalanced(team, InputView<T>(request.a, item), request.n,
                    power_of_two<Real<T>>(-own.input_exponent), columns<T>(h, item),
                    tau.view<T>(item).data);
}

template <class T, concepts::Team Team>
SHOAL_DEVICE void Refine::run(const Team& team, std::int64_t item, int part,
                              std::byte* /*on_chip*/) const {
  using R = Real<T>;
  State& own = state(item);
  if (!own.in_doubt) return;
  const int n = request.n;
  R* const memory = &vectors.view<R>(item)(0, part);
  for_sides(team, request.options, [&](bool left) {
    const Eigenpairs<T> pairs(request, item, n, power_of_two<R>(-own.input_exponent), left);
    const Refinement refinement(team, pairs, columns<T>(h, item), tau.view<T>(item).data, memory);
    SHOAL_UNROLL(1)
    for (int j = part; j < n; j += vectors.cols) {
      if (!refinement.refine(j) && own.gained_little && team.rank() == 0) own.pending = true;
    }
  });
}

}  // namespace shoal::eig

SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eig::Start>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eig::Finish>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eig::Vectors>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eig::CheckResiduals>);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<eig::Refine>);
