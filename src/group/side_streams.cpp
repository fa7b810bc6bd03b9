#include "group/side_streams.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "external/pool.hpp"
#include "group/tuning.hpp"
#include "platform/streams.hpp"

namespace shoal::group {
namespace {

struct Streams {
  int ordinal;
  /// The first is the last caller's.
  std::array<Stream, max_streams> all{};
  gpu::Event event = nullptr;

  /// A stream that has joined a capture stays in it until that ends.
  [[nodiscard]] bool is_in_a_capture() const { return gpu::is_capturing(all[1]); }
};

/// Callers on different streams get different sets, up to a limit, so that neither waits for the
/// other's work.
external::Pool<Streams>::Lease streams_beside(int ordinal, Stream stream) {
  constexpr int enough_sets = 16;
  static auto* const pool = new external::Pool<Streams>;
  static std::atomic<int> sets = 0;
  const bool captures = gpu::is_capturing(stream);
  auto lease = pool->take(
      [&](const Streams& idle) {
        return idle.ordinal == ordinal && idle.all[0] == stream &&
               (captures || !idle.is_in_a_capture());
      },
      [&](const Streams& idle) {
        return sets >= enough_sets && idle.ordinal == ordinal && !idle.is_in_a_capture();
      });
  if (!lease) {
    gpu::beside_captures([&] {
      Streams made{.ordinal = ordinal, .event = gpu::new_event()};
      std::generate(made.all.begin() + 1, made.all.end(), gpu::new_stream);
      lease.adopt(made);
    });
    ++sets;
  }
  lease->all[0] = stream;
  return lease;
}

}  // namespace

void on_side_streams(Device device, Stream stream, std::size_t count,
                     const std::function<void(std::span<const Stream>)>& body) {
  if (count <= 1) {
    body({&stream, 1});
    return;
  }
  gpu::with_device(device.ordinal, [&] {
    auto lease = streams_beside(device.ordinal, stream);
    const auto streams = std::span<const Stream>(lease->all).first(count);
    gpu::record(lease->event, stream);
    for (Stream side : streams.subspan(1)) gpu::await(side, lease->event);
    const auto join = [&] {
      for (Stream side : streams.subspan(1)) {
        gpu::record(lease->event, side);
        gpu::await(stream, lease->event);
      }
    };
    try {
      body(streams);
    } catch (...) {
      join();
      throw;
    }
    join();
  });
}

}  // namespace shoal::group
