// The one description of an operation. Each family has its own in `operations.cpp`, and
// api/registry.cpp lists them. The C API, the XLA handlers and Python learn everything from there.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "operation/signature.hpp"
#include "shoal/plan.hpp"
#include "shoal/shoal.h"

namespace shoal {

enum class Domain : std::uint8_t { dense, sparse, random };

/// What `Problem::backend` means to an operation.
enum class Routing : std::uint8_t {
  whole,        ///< it chooses among the routes that the operation has
  by_stages,    ///< `native` always plans, and passes the backend on to each of its stages
  native_only,  ///< no library will ever serve, so front ends do not offer the choice
};

// Planners take a valid problem. Those of other libraries take only one that is not empty, and
// throw Error (unavailable), saying why, if they cannot serve it. A null planner is a route that
// the operation lacks, and a null test never holds.

struct LapackRoute {
  Plan (*plan)(const Problem&) = nullptr;
  bool (*is_faster)(const Problem&) = nullptr;
};

/// On a GPU. Only NVIDIA's has been timed.
struct VendorRoute {
  Plan (*plan)(const Problem&, Device) = nullptr;
  bool (*is_faster)(const Problem&) = nullptr;
};

struct MagmaRoute {
  Plan (*plan)(const Problem&, Device) = nullptr;
  bool (*serves)(const Problem&) = nullptr;
};

/// The names of the options and parameters that an operation takes: see api/parameters.hpp.
using OptionNames = std::array<std::string_view, 8>;

/// The default of each field below. It is not constexpr, so a spec that omits a field does not
/// compile.
template <class T>
T every_field_must_be_stated();

struct OperationSpec {
  std::string_view name = every_field_must_be_stated<std::string_view>();
  std::int32_t c_number = every_field_must_be_stated<std::int32_t>();
  Domain domain = every_field_must_be_stated<Domain>();
  /// Whether a matrix has an `info`. If not, `run` sets it to 0.
  bool has_info = every_field_must_be_stated<bool>();
  OptionNames options = every_field_must_be_stated<OptionNames>();

  /// Throws Error unless the problem is valid. It may assume that no size is negative, and that
  /// only these `options` are set.
  void (*check)(const Problem&) = every_field_must_be_stated<decltype(check)>();
  /// Checks nothing. No size changes the operands' names, ranks, dtypes or roles.
  Signature (*signature)(const Problem&) = every_field_must_be_stated<decltype(signature)>();
  /// The native route's bytes for one matrix, on any device and in any batch.
  std::size_t (*workspace)(const Problem&) = every_field_must_be_stated<decltype(workspace)>();

  Routing routing = every_field_must_be_stated<Routing>();
  Plan (*native)(const Problem&, Device) = every_field_must_be_stated<decltype(native)>();
  LapackRoute lapack = every_field_must_be_stated<LapackRoute>();
  VendorRoute vendor = every_field_must_be_stated<VendorRoute>();
  MagmaRoute magma = every_field_must_be_stated<MagmaRoute>();

  [[nodiscard]] bool takes(std::string_view option) const {
    return !option.empty() && std::ranges::count(options, option) > 0;
  }
};

inline std::size_t no_workspace(const Problem& /*problem*/) { return 0; }

}  // namespace shoal
