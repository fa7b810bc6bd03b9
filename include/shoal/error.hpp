// Misuse and device faults are exceptions. A matrix that fails is not: see Buffers::info.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace shoal {

enum class Status : std::uint8_t {
  invalid_argument = 1,  ///< a shape, option or buffer that the operation does not take
  unavailable = 2,       ///< a route, library or device that is not there
  device_failure = 3,    ///< the GPU's runtime refused a call
};

class Error : public std::runtime_error {
 public:
  Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}

  [[nodiscard]] Status status() const { return status_; }

 private:
  Status status_;
};

}  // namespace shoal
