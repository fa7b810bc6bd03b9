// For a `*_kernels.cpp` file, which the build compiles once for each target and scalar type.
//
//   target::for_each_team<Kind>(kernel, count, shape, queue)
//
// calls `kernel(team, item, on_chip)` for each item below `count`, where `on_chip` points to the
// team's own fast memory. A kernel also names its `max_registers` for each lane.
//
//   target::for_each_crew<Kind>(kernel, count, shape, queue)
//
// calls `kernel(team, crew)` instead, on every team of a Crew: even on one that has no item.
#pragma once

#include "core/scalar.hpp"
#include "platform/launch.hpp"

#ifdef SHOAL_TARGET_CPU
#include "platform/cpu/for_each_team.hpp"
#else
#include "platform/gpu/for_each_team.hpp"
#endif

namespace shoal {

#ifdef SHOAL_TARGET_CPU
namespace target = cpu;
inline constexpr Target this_target = Target::cpu;
#else
namespace target = gpu;
inline constexpr Target this_target = Target::gpu;
#endif

/// The kind of team that this target has in place of `kind`.
constexpr TeamKind available(Target target, TeamKind kind) {
  return target == Target::cpu ? TeamKind::lane : kind;
}

namespace scalars {
using float32 = float;
using float64 = double;
using complex64 = Complex<float>;
using complex128 = Complex<double>;
}  // namespace scalars

using ThisScalar = scalars::SHOAL_SCALAR;

}  // namespace shoal
