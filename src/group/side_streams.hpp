// Work on several streams that is ordered as if it were on one. A graph records it as branches.
#pragma once

#include <cstddef>
#include <functional>
#include <span>

#include "shoal/types.hpp"

namespace shoal::group {

/// Calls `body` with `count` streams, at most `max_streams`, of which the first is `stream`. What
/// it enqueues follows the earlier work on `stream`, and precedes the later, even if it throws.
void on_side_streams(Device device, Stream stream, std::size_t count,
                     const std::function<void(std::span<const Stream>)>& body);

}  // namespace shoal::group
