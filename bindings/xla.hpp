// shoal's operations as XLA FFI handlers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace shoal::bindings {

/// Every call carries this as its `version` attribute. It grows if the meaning of an operand,
/// result or attribute changes. Earlier versions are still served, and later ones refused.
inline constexpr std::int32_t xla_target_version = 1;

struct XlaTarget {
  std::string name;
  void* handler = nullptr;  ///< an XLA_FFI_Handler*
};

/// The targets on this library's GPU platform or, if it has none, the CPU. They take the row-major
/// inputs, and give the row-major outputs and then `info`, if the operation has one. An input with
/// no batch dimensions serves the whole batch.
///  - shoal_OP runs the native route and may be captured in a graph. Its workspace, where it needs
///    one, is a last result. If that is missing or too small, the call allocates another.
///  - shoal_OP_scratch runs the route that its `backend` attribute names, in scratch memory.
///    With `fallback`, an unavailable route falls back to "auto". An operation that has only the
///    native route has no such target.
///  - shoal_grouped runs many calls of the operation that its `operation` attribute names, in
///  scratch
///    memory. It takes the inputs of each in turn, and gives its results but the intermediate ones.
std::vector<XlaTarget> xla_targets();

/// threefry2x32 as an untyped custom call, the API before the FFI, on the same platform.
void* untyped_threefry();

}  // namespace shoal::bindings
