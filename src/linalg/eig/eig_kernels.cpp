// The kernels of eig, Schur and Hessenberg: one for each pair of team and residence in use.
#include "linalg/eig/pipeline.hpp"
#include "platform/target.hpp"

namespace shoal::eig {
namespace {

template <class T, Residence Where>
struct Kernel {
  // As few as compile without spills in the loops that matter.
  static constexpr int max_registers =
      64 + 4 * larger<int>(sizeof(T), Where == Residence::on_chip ? 4 : 8);

  Job job;

  template <class Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* on_chip) const {
    solve_matrix(team, job, item,
                 [&](std::int64_t i) { return Storage<T, Where>(job, i, on_chip); });
  }
};

}  // namespace

template <Target Where, class T>
void launch(const Job& job, std::int64_t batch, const TeamShape& shape, Queue queue) {
  constexpr TeamKind largest = available(Where, TeamKind::block);
  constexpr TeamKind middle = available(Where, TeamKind::group);
  const auto start = [&]<TeamKind Kind, Residence Place>() {
    target::for_each_team<Kind>(Kernel<T, Place>{job}, batch, shape, queue);
  };
  if (job.residence == Residence::hessenberg_on_chip) {
    start.template operator()<largest, Residence::hessenberg_on_chip>();
  } else if (shape.kind == TeamKind::block) {
    start.template operator()<largest, Residence::on_chip>();
  } else if (shape.kind == TeamKind::group) {
    start.template operator()<middle, Residence::on_chip>();
  } else {
    start.template operator()<TeamKind::lane, Residence::on_chip>();
  }
}

template void launch<this_target, ThisScalar>(const Job&, std::int64_t, const TeamShape&, Queue);

}  // namespace shoal::eig
