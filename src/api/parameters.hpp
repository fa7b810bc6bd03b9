// The names of all that a caller can set in a Problem, beyond its operation, dtype and batch. A
// spec lists those that its operation takes. A new option or real parameter needs one line here.
#pragma once

#include <cstdint>
#include <iterator>
#include <string_view>

#include "shoal/problem.hpp"
#include "shoal/shoal.h"

namespace shoal {

struct Flag {
  std::string_view name;
  bool Options::* member;
  std::uint64_t c_bit;  ///< if set, the option is the opposite of its default
};

inline constexpr Flag flags[] = {
    {"vectors", &Options::vectors, SHOAL_NO_VECTORS},
    {"left", &Options::left, SHOAL_LEFT},
    {"packed", &Options::packed, SHOAL_PACKED},
    {"upper", &Options::upper, SHOAL_UPPER},
    {"full", &Options::full, SHOAL_FULL},
    {"pivoting", &Options::pivoting, SHOAL_PIVOTING},
    {"pinned", &Options::pinned, SHOAL_PINNED},
    {"right", &Options::right, SHOAL_RIGHT},
    {"transpose", &Options::transpose, SHOAL_TRANSPOSE},
    {"conjugate", &Options::conjugate, SHOAL_CONJUGATE},
    {"unit_diagonal", &Options::unit_diagonal, SHOAL_UNIT_DIAGONAL},
    {"factors", &Options::factors, SHOAL_FACTORS},
    {"permutation", &Options::permutation, SHOAL_PERMUTATION},
    {"from_one", &Options::from_one, SHOAL_FROM_ONE},
    {"perturb_singular", &Options::perturb_singular, SHOAL_PERTURB_SINGULAR},
    {"deterministic", &Options::deterministic, SHOAL_DETERMINISTIC},
    {"legacy", &Options::legacy, SHOAL_LEGACY},
    {"shifted", &Options::shifted, SHOAL_SHIFTED},
    {"partial", &Options::partial, SHOAL_PARTIAL},
    {"hermitian", &Options::hermitian, SHOAL_HERMITIAN},
    {"proper", &Options::proper, SHOAL_PROPER},
    {"unit_circle", &Options::unit_circle, SHOAL_UNIT_CIRCLE},
    {"outside", &Options::outside, SHOAL_OUTSIDE},
};
static_assert(std::size(flags) == sizeof(Options), "each option needs a line above");

/// A real number. C passes it by this name to `shoal_plan_create_with`.
struct RealParameter {
  std::string_view name;
  void (*set)(Problem&, double);
  bool (*is_set)(const Problem&);
};

template <auto Member>
constexpr RealParameter real_parameter(std::string_view name) {
  return {name, [](Problem& problem, double value) { problem.*Member = value; },
          [](const Problem& problem) { return problem.*Member != Problem{}.*Member; }};
}

inline constexpr RealParameter real_parameters[] = {
    real_parameter<&Problem::rtol>("rtol"),     real_parameter<&Problem::minval>("minval"),
    real_parameter<&Problem::maxval>("maxval"), real_parameter<&Problem::power>("power"),
    real_parameter<&Problem::floor>("floor"),
};

/// A size that a front end takes by name, for an operation whose inputs do not tell it.
struct SizeParameter {
  std::string_view name;
  std::int64_t Problem::* member;
};

inline constexpr SizeParameter size_parameters[] = {
    {"rows", &Problem::rows},
    {"cols", &Problem::cols},
    {"size", &Problem::rows},
    {"entries", &Problem::entries},
};

/// The other names that a spec may list.
inline constexpr std::string_view other_parameters[] = {"right_hand_sides", "reflectors", "offset",
                                                        "index_dtype"};

}  // namespace shoal
