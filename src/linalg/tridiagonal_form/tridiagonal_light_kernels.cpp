// eigh's reduction on its own, with the results packed as LAPACK packs them (sytrd, hetrd).
#include "core/dispatch.hpp"
#include "linalg/blocks/spread.hpp"
#include "linalg/blocks/staging.hpp"
#include "linalg/eigh/tridiagonal.hpp"
#include "linalg/tridiagonal_form/job.hpp"

namespace shoal::tridiagonal_form {
namespace {

/// With Memory::device the arrays may be anywhere.
template <class T, Memory Where>
struct Reduction {
  using R = Real<T>;
  static constexpr int max_registers = 128;

  Job job;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* memory) const {
    const int n = job.n;
    const Layout& layout = job.layout;
    if (Where == Memory::device && !job.on_chip) memory = job.workspace + item * layout.bytes;
    const MatrixView<T, Where> a{reinterpret_cast<T*>(memory), layout.stride};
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

template <Target Where>
void Kernels<Where>::launch(const Job& job, Queue queue) {
  with_scalar(job.dtype, [&]<class T>() {
    if (Where == Target::cpu || job.shape.kind == TeamKind::block) {
      for_each_block(Reduction<T, Memory::device>{job}, job.batch, job.shape, queue);
    } else if constexpr (Where == Target::gpu) {
      for_each_group(Reduction<T, Memory::on_chip>{job}, job.batch, job.shape, queue);
    }
  });
}

template struct Kernels<this_target>;

}  // namespace shoal::tridiagonal_form
