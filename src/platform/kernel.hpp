// The kernel's side of platform/launch.hpp, for a `*_kernels.cpp`. The build compiles that once for
// each target. For each job it defines one of
//
//   template <Target Where> void start(const Job&, Queue);            SHOAL_LAUNCH(Job);
//   template <Target Where, class T> void start(const Job&, Queue);   SHOAL_LAUNCH_BY_DTYPE(Job);
//
// in the job's namespace, with the macro after it in the global one. `start` launches its kernel:
//
//   for_each_team<Kinds...>(kernel, count, shape, queue)
//
// calls `kernel(team, item, on_chip)` for each item below `count`, where `on_chip` points to the
// team's shared memory. On a GPU the kernel is compiled for each of the `Kinds`, and takes the
// first that serves the shape. On a CPU its team is one thread. It names its `max_registers`.
//
//   for_each_crew<Kinds...>(kernel, count, shape, queue)
//
// calls `kernel(team, crew)` instead, on every team of a Crew: even on one that has no item.
//
//   for_each_in_lockstep(kernel, count, shape, queue)
//
// is that with one compiled kernel for teams of every size, for steps that do not depend on the
// data. A block is a crew of one. The kernel says whether it is for a `single_lane` only.
#pragma once

#include <type_traits>

#include "platform/launch.hpp"

#ifdef SHOAL_TARGET_CPU
#include "platform/cpu/for_each_team.hpp"
#else
#include "platform/gpu/for_each_team.hpp"
#endif

namespace shoal {

/// The two compilations of a kernel's source: for the CPU, and for the GPU of this build. As a
/// template's argument it also keeps the linker from taking one's function for the other's.
enum class Target : std::uint8_t { cpu, gpu };

#ifdef SHOAL_TARGET_CPU
namespace target = cpu;
inline constexpr Target this_target = Target::cpu;
#else
namespace target = gpu;
inline constexpr Target this_target = Target::gpu;
#endif

using target::for_each_crew;
using target::for_each_in_lockstep;
using target::for_each_team;

template <class Body>
struct PlaceKernel {
  static constexpr int max_registers = Body::max_registers;

  Body body;
  std::int64_t places;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team&, std::int64_t index, std::byte*) const {
    const std::int64_t item = index / places;
    body(item, index - item * places);
  }
};

/// An elementwise launch: calls `body(item, place)`, on a lane of its own, for each `place` below
/// `places` of each matrix. `bytes` is about what one call reads, by which a CPU sizes its chunks.
template <class Body, Target Where = this_target>
void for_each_place(const Body& body, std::int64_t batch, std::int64_t places, std::size_t bytes,
                    Queue queue) {
  if (places == 0) return;
  const TeamShape shape =
      Where == Target::cpu
          ? TeamShape{.on_chip_stride = static_cast<int>(smaller<std::size_t>(bytes, 1U << 20))}
          : TeamShape{.teams_per_block = 128};
  for_each_team<TeamKind::lane>(PlaceKernel<Body>{body, places}, batch * places, shape, queue);
}

template <class Job, class T>
void target::enter(const Job& job, Queue queue) {
  if constexpr (std::is_void_v<T>) {
    start<this_target>(job, queue);
  } else {
    start<this_target, T>(job, queue);
  }
}

namespace scalars {
using float32 = float;
using float64 = double;
using complex64 = Complex<float>;
using complex128 = Complex<double>;
}  // namespace scalars

}  // namespace shoal

#define SHOAL_ENTRY(Scalar, Job)                               \
  namespace shoal {                                            \
  template void target::enter<Job, Scalar>(const Job&, Queue); \
  }                                                            \
  static_assert(true)

#define SHOAL_LAUNCH(Job) SHOAL_ENTRY(void, Job)

// The build compiles a slow source once for each scalar type, which it names in SHOAL_SCALAR.
#ifdef SHOAL_SCALAR
#define SHOAL_LAUNCH_BY_DTYPE(Job) SHOAL_ENTRY(scalars::SHOAL_SCALAR, Job)
#else
#define SHOAL_LAUNCH_BY_DTYPE(Job)      \
  SHOAL_ENTRY(scalars::float32, Job);   \
  SHOAL_ENTRY(scalars::float64, Job);   \
  SHOAL_ENTRY(scalars::complex64, Job); \
  SHOAL_ENTRY(scalars::complex128, Job)
#endif
