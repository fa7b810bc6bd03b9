// What the Python and XLA bindings share: the names of things, and where results go.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "shoal/devices.hpp"
#include "shoal/error.hpp"
#include "shoal/problem.hpp"
#include "shoal/types.hpp"

namespace shoal::bindings {

/// Each of these can be planned from Python and has its XLA targets.
inline constexpr std::array operations{Operation::eig, Operation::schur, Operation::hessenberg,
                                       Operation::eigh, Operation::svd};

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
};

inline constexpr std::array dtypes{Dtype::float32, Dtype::float64, Dtype::complex64,
                                   Dtype::complex128};
inline constexpr std::array backends{Backend::automatic, Backend::native, Backend::vendor,
                                     Backend::magma};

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

/// Both front ends allocate their results row-major.
template <class AddressOf>
std::vector<Output> row_major_outputs(const std::vector<OperandShape>& shapes, AddressOf address) {
  std::vector<Output> outputs;
  outputs.reserve(shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    outputs.push_back(Output::row_major(address(i), shapes[i].rows, shapes[i].cols));
  }
  return outputs;
}

}  // namespace shoal::bindings
