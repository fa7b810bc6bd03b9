// The functions of a Schur form in one launch, with eig's reduction and QR iteration on chip.
#include "linalg/eig/hessenberg.hpp"
#include "linalg/eig/preparation.hpp"
#include "linalg/eig/register_iteration.hpp"
#include "linalg/eig/standard_form.hpp"
#include "linalg/functions/schur/pipeline.hpp"
#include "platform/kernel.hpp"

namespace shoal::functions {
namespace {

/// Takes A in `a`, and leaves Z there and T in `h`. `spare` is workspace for n complex numbers.
/// Gives every lane whether the iteration converged. The caller syncs before; it syncs after.
template <concepts::Team Team, class Square, class Hessenberg>
SHOAL_DEVICE bool triangularize(const Team& team, const FusedSchurJob& job, int n, const Square& a,
                                const Hessenberg& h, void* spare, std::byte* log) {
  using T = typename Square::Scalar;
  eig::reduce_to_hessenberg(team, a, n, static_cast<T*>(spare));
  for_hessenberg(team, n, [&](int i, int j) { h(i, j) = a(i, j); });
  eig::form_hessenberg_q(team, a, n, static_cast<T*>(spare));
  const eig::IterationSettings settings{n, true, true, job.sweeps};
  const bool converged = eig::iterate(team, h, a, settings, log);
  if constexpr (!is_complex_v<T>) {
    if (converged)
      eig::standardize_blocks(team, h, a, settings, static_cast<PlaneRotation<T>*>(spare));
  }
  return converged;
}

/// The same by one lane in its registers. A smaller matrix is padded with zeros, which split off.
template <class Square, class Hessenberg>
SHOAL_DEVICE bool triangularize_in_registers(const FusedSchurJob& job, int n, const Square& a,
                                             const Hessenberg& h) {
  using T = typename Square::Scalar;
  constexpr int most = schur_register_order;
  T square[most * most];
  T form[most * most];
  ComplexOf<T> spare[most];
  const Square z{square, most};
  const Square t{form, most};
  const auto each = [](const auto& body) {
    unrolled<most * most>([&](int k) { body(k % most, k / most); });
  };
  each([&](int i, int j) { z(i, j) = larger(i, j) < n ? a(i, j) : T{0}; });
  const bool converged = triangularize(RegisterTeam<most>{}, job, most, z, t, spare, nullptr);
  each([&](int i, int j) {
    if (larger(i, j) >= n) return;
    a(i, j) = z(i, j);
    if (i <= j + 1) h(i, j) = t(i, j);
  });
  return converged;
}

template <class T, bool InRegisters>
struct Storage : ArrayStorage<T, Memory::on_chip> {
  using Hessenberg = HessenbergView<T, Memory::on_chip>;

  const FusedSchurJob& fused;
  std::int64_t item;
  std::byte* on_chip;

  template <concepts::Team Team>
  SHOAL_DEVICE std::int32_t find(const Team& team, int side, int& exponent) const {
    const int n = fused.order(side);
    const auto a = solution();
    const auto h = Hessenberg::packed(near(fused.layout.hessenberg));
    eig::Request request;
    request.operation = Operation::schur;
    request.a = fused.inputs[side];
    const auto prepared =
        eig::prepare(team, request, item, n, a, false,
                     reinterpret_cast<std::uint16_t*>(near(fused.layout.balance)));
    if (!is_finite(prepared.input_peak)) return info_not_finite;
    exponent = prepared.exponent;
    bool converged = false;
    if constexpr (InRegisters) {
      converged = triangularize_in_registers(fused, n, a, h);
    } else {
      converged =
          triangularize(team, fused, n, a, h, near(fused.layout.spare), near(fused.layout.log));
    }
    if (!converged) return info_no_convergence;
    eig::unbalance(team, a, n, n, prepared.balance, false);
    team.sync();

    const auto found = form(side, 0);
    for_each_entry<4>(team, n, n, false, a, into(found.z));
    if (side + 1 < fused.sides())
      for_hessenberg(team, n, [&](int i, int j) { found.t(i, j) = h(i, j); });
    team.sync();
    return info_ok;
  }

  [[nodiscard]] SHOAL_DEVICE auto form(int side, int exponent) const {
    auto* const t = side + 1 < fused.sides() ? this->template array<std::byte>(fused.arrays.form[0])
                                             : near(fused.layout.hessenberg);
    return this->form_with(Hessenberg::packed(t), side, exponent);
  }

  [[nodiscard]] SHOAL_DEVICE MatrixView<T, Memory::on_chip> solution() const {
    return {reinterpret_cast<T*>(near(fused.layout.square)), fused.layout.square_stride};
  }

  [[nodiscard]] SHOAL_DEVICE std::byte* near(std::int64_t offset) const {
    return on_chip + static_cast<int>(offset);
  }
};

template <class T, bool InRegisters>
struct Kernel {
  static constexpr int max_registers = InRegisters && sizeof(T) > 8
                                           ? 168
                                           : smaller<int>(64 + 8 * sizeof(T), 128);

  FusedSchurJob job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* on_chip) const {
    using Own = Storage<T, InRegisters>;
    std::byte* const arrays =
        InRegisters ? on_chip + job.arrays_on_chip : job.workspace + item * job.arrays.bytes;
    const Own storage{{job, arrays}, job, item, on_chip};
    SchurPipeline<T, LaneTile<2, 2>, Team, Own>({team}, job, item, storage).run();
  }
};

}  // namespace

template <Target Where, class T>
void start(const FusedSchurJob& job, Queue queue) {
  using enum TeamKind;
  if (job.arrays_on_chip >= 0) {
    for_each_team<lane>(Kernel<T, true>{job}, job.batch, job.shape, queue);
  } else {
    for_each_team<group, block>(Kernel<T, false>{job}, job.batch, job.shape, queue);
  }
}

}  // namespace shoal::functions

SHOAL_LAUNCH_BY_DTYPE(functions::FusedSchurJob);
