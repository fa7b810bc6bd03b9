// What the Python and XLA bindings share: the names of things.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "shoal/devices.hpp"
#include "shoal/error.hpp"
#include "shoal/problem.hpp"
#include "shoal/types.hpp"

namespace shoal::bindings {

template <class Enum, std::size_t Count>
inline constexpr auto all_of = [] {
  std::array<Enum, Count> all{};
  for (std::size_t i = 0; i < Count; ++i) all[i] = static_cast<Enum>(i);
  return all;
}();

/// Each of these can be planned from Python and has its XLA targets.
inline constexpr auto operations = all_of<Operation, operation_count>;

struct Flag {
  std::string_view name;
  bool Options::* member;
};

inline constexpr std::array flags{
    Flag{.name = "vectors", .member = &Options::vectors},
    Flag{.name = "left", .member = &Options::left},
    Flag{.name = "packed", .member = &Options::packed},
    Flag{.name = "upper", .member = &Options::upper},
    Flag{.name = "full", .member = &Options::full},
    Flag{.name = "pivoting", .member = &Options::pivoting},
    Flag{.name = "pinned", .member = &Options::pinned},
    Flag{.name = "right", .member = &Options::right},
    Flag{.name = "transpose", .member = &Options::transpose},
    Flag{.name = "conjugate", .member = &Options::conjugate},
    Flag{.name = "unit_diagonal", .member = &Options::unit_diagonal},
    Flag{.name = "factors", .member = &Options::factors},
    Flag{.name = "permutation", .member = &Options::permutation},
    Flag{.name = "from_one", .member = &Options::from_one},
    Flag{.name = "perturb_singular", .member = &Options::perturb_singular},
    Flag{.name = "deterministic", .member = &Options::deterministic},
    Flag{.name = "legacy", .member = &Options::legacy},
    Flag{.name = "shifted", .member = &Options::shifted},
    Flag{.name = "partial", .member = &Options::partial},
};

inline constexpr auto dtypes = all_of<Dtype, static_cast<std::size_t>(Dtype::float8_e5m2) + 1>;
inline constexpr std::array backends{Backend::automatic, Backend::native, Backend::vendor,
                                     Backend::magma};

inline constexpr std::array platforms{Platform::cpu, Platform::cuda, Platform::hip};

template <class Enum, std::size_t Count>
Enum parse(const std::array<Enum, Count>& choices, std::string_view text) {
  for (const Enum choice : choices) {
    if (name(choice) == text) return choice;
  }
  throw Error(Status::invalid_argument, "unknown name '" + std::string(text) + "'");
}

/// A module serves one platform: its GPU's if it has one.
inline Platform own_platform() { return gpu_platform().value_or(Platform::cpu); }

inline Device own_device(int ordinal) { return {.platform = own_platform(), .ordinal = ordinal}; }

}  // namespace shoal::bindings
