// The CPU back end's threads: started at first need, shared by all callers, remade after a fork.
#pragma once

#include <cstdint>
#include <functional>

namespace shoal::cpu {

using RangeBody = std::function<void(int worker, std::int64_t begin, std::int64_t end)>;

/// Covers [0, count) in chunks of `grain`, on the caller and as many pool threads as make
/// min(max_workers, cpu_threads()). No two threads share a `worker`, which is below that number.
///
/// The body always sees the default floating-point environment: XLA's threads flush subnormals,
/// and a result must not depend on who computed it. The first exception that it throws cancels
/// the chunks not yet begun, and is rethrown here.
void parallel_for(std::int64_t count, std::int64_t grain, int max_workers, const RangeBody& body);

}  // namespace shoal::cpu
