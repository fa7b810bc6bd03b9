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

/// Each of these can be planned from Python and has its XLA targets.
inline constexpr auto operations = [] {
  std::array<Operation, static_cast<std::size_t>(Operation::pivots_to_permutation) + 1> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Operation>(i);
  return all;
}();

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
};

inline constexpr std::array dtypes{Dtype::float32, Dtype::float64, Dtype::complex64,
                                   Dtype::complex128, Dtype::int32};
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
