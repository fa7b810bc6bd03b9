#pragma once

namespace shoal::test {

/// Whether the library is under the sanitizers, where only small cases are quick enough.
extern const bool sanitized;

}  // namespace shoal::test
