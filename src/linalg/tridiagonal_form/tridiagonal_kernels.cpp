// eigh's reduction on its own, with the results packed as LAPACK packs them (sytrd, hetrd).
#include "linalg/blocked/kernel.hpp"
#include "linalg/blocked/squares.hpp"
#include "linalg/eigh/tridiagonal.hpp"
#include "linalg/tridiagonal_form/job.hpp"
#include "platform/kernel.hpp"
#include "team/staging.hpp"

namespace shoal::tridiagonal_form {
namespace {

template <class T>
struct Reduction {
  using R = Real<T>;
  static constexpr int max_registers = 128;

  Job job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* memory) const {
    const int n = job.n;
    const Layout& layout = job.layout;
    const MatrixView<T, Memory::on_chip> a{reinterpret_cast<T*>(memory), layout.stride};
    T* const tau = reinterpret_cast<T*>(memory + layout.tau);
    R* const diagonal = reinterpret_cast<R*>(memory + layout.bands);
    R* const coupling = diagonal + n;

    const InputView<T> source(job.a, item);
    for_each_entry<4>(
        team, n, n, source.by_rows(), [&](int i, int j) { return i >= j ? source(i, j) : T{0}; },
        [&](int i, int j, T value) {
          if (i >= j) set_mirrored(a, i, j, value, false);
        });
    clear_padding(team, a, n, n);
    team.sync();
    const Screening screening = screen_and_scale(team, a, n, n);
    const bool finite = screening.finite;
    if (finite) {
      eigh::reduce_to_tridiagonal(team, a, n, {diagonal, coupling}, tau,
                                  reinterpret_cast<T*>(memory + layout.vector));
    }

    const R unscale = power_of_two<R>(screening.exponent);
    store_entries(team, matrix_of<T>(job.packed, item), n, n, [&](int i, int j) {
      if (!finite) return not_a_number<T>();
      if (i < j) return source(i, j);
      return i > j + 1 ? a(i, j) : T{(i == j ? diagonal : coupling)[j] * unscale};
    });
    for_lanes(team, 0, n, [&](int k) {
      matrix_of<R>(job.diagonal, item)(k, 0) = finite ? diagonal[k] * unscale : not_a_number<R>();
      if (k == n - 1) return;
      matrix_of<R>(job.coupling, item)(k, 0) = finite ? coupling[k] * unscale : not_a_number<R>();
      matrix_of<T>(job.tau, item)(k, 0) = finite ? tau[k] : not_a_number<T>();
    });
    if (team.rank() == 0 && job.info != nullptr)
      job.info[item] = finite ? info_ok : info_not_finite;
  }
};

}  // namespace

template <class T, concepts::Team Team>
SHOAL_DEVICE void Packing::run(const Team& team, std::int64_t item, int part,
                               std::byte* on_chip) const {
  const bool finite = record.info(item) == info_ok;
  const auto unscale = power_of_two<Real<T>>(record.exponent[item]);
  const auto given = a.reader<T>(item);
  const StridedView<T> found = reduced.view<T>(item);
  const blocked::Square<T, Team> square(team, part, on_chip, a.rows, a.cols);
  square.load(false, [&](int i, int j) { return i < j ? given(i, j) : found(i, j); });
  square.store(packed.by_rows(), [&](int i, int j, T entry) {
    if (i == j || i == j + 1) entry = entry * unscale;
    if (!finite) entry = not_a_number<T>();
    packed.view<T>(item)(i, j) = entry;
    if (i == j) diagonal.view<Real<T>>(item)(j, 0) = real(entry);
    if (i == j + 1) coupling.view<Real<T>>(item)(j, 0) = real(entry);
    if (i == j + 1 && !finite) tau.view<T>(item)(j, 0) = entry;
  });
  if (part == 0 && team.rank() == 0 && info != nullptr) info[item] = record.info(item);
}

template <Target Where, class T>
void start(const Job& job, Queue queue) {
  for_each_team<TeamKind::group, TeamKind::block>(Reduction<T>{job}, job.batch, job.shape, queue);
}

}  // namespace shoal::tridiagonal_form

SHOAL_LAUNCH_BY_DTYPE(tridiagonal_form::Job);
SHOAL_LAUNCH_BY_DTYPE(blocked::InParts<tridiagonal_form::Packing>);
