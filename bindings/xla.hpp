// shoal's operations as XLA FFI handlers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace shoal::bindings {

/// Every call carries this as its `version` attribute. It changes with the meaning of any
/// operand, result or attribute, so that a stored program fails instead of being misread.
inline constexpr std::int32_t xla_target_version = 1;

struct XlaTarget {
  std::string name;
  void* handler = nullptr;  ///< an XLA_FFI_Handler*
};

/// Two targets for each operation, on this library's GPU platform or, if it has none, the CPU.
/// Both take the row-major inputs, and give the row-major outputs and then `info`. An input with no
/// batch dimensions serves the whole batch.
///  - shoal_OP runs the native route and may be captured in a graph. Its workspace, where it needs
///    one, is a last result.
///  - shoal_OP_scratch runs the route that its `backend` attribute names, in scratch memory.
///    With `fallback`, one that cannot serve gives way to "auto".
std::vector<XlaTarget> xla_targets();

}  // namespace shoal::bindings
