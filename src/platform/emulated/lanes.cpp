#include "platform/emulated/lanes.hpp"

#include <array>
#include <bit>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <utility>
#include <vector>

#include "platform/cooperative.hpp"
#include "platform/emulated/fiber.hpp"
#include "platform/emulated/rehearsal.hpp"
#include "platform/gpu.hpp"
#include "shoal/error.hpp"

namespace shoal::gpu {
namespace {

constexpr int max_blocks_together = 8;

/// Kept between launches: to make a fiber takes longer than most kernels run on it.
thread_local std::vector<std::unique_ptr<Fiber>> idle_fibers;

/// One block in flight.
class Block {
 public:
  Block(const Grid& grid, int width) : width_(width), lanes_(grid.threads) {
    while (idle_fibers.size() < lanes_.size()) idle_fibers.push_back(std::make_unique<Fiber>());
    for (Lane& lane : lanes_) {
      lane.fiber = std::move(idle_fibers.back());
      idle_fibers.pop_back();
    }
  }

  ~Block() {
    for (Lane& lane : lanes_) {
      if (lane.fiber->finished()) idle_fibers.push_back(std::move(lane.fiber));
    }
  }

  void start(const std::function<void()>& body, int index, std::size_t shared_bytes) {
    index_ = index;
    finished_ = 0;
    shared_.assign(shared_bytes, std::byte{0xff});  // NaN to whoever reads before writing
    for (int lane = 0; lane < size(); ++lane) {
      lanes_[lane].fiber->start(body);
      lanes_[lane].products = 0;
      yielded_.push_back(lane);
    }
  }

  /// Runs until each lane has finished or waits. Returns whether they have all finished.
  bool run(std::mt19937& order) {
    ready_.swap(yielded_);
    while (!ready_.empty()) {
      std::swap(ready_[order() % ready_.size()], ready_.back());
      current_ = ready_.back();
      ready_.pop_back();
      lanes_[current_].fiber->resume();
      finished_ += static_cast<int>(lanes_[current_].fiber->finished());
    }
    if (finished_ != size() && yielded_.empty()) {
      throw Error(Status::device_failure, "emulated lanes wait at a barrier that others skipped");
    }
    return finished_ == size();
  }

  void give_way() {
    yielded_.push_back(current_);
    lanes_[current_].fiber->yield();
  }

  void sync_block() { wait(block_barrier_, size()); }

  void sync_lanes(LaneMask mask) {
    exchange(mask, 0, [](int) { return 0; });
  }

  std::uint64_t shuffle(LaneMask mask, std::uint64_t bits, int distance) {
    lanes_[current_].partner = current_ ^ distance;
    return exchange(mask, bits, [&](int lane) { return lanes_.at(lanes_[lane].partner).offered; });
  }

  LaneMask ballot(bool vote) {
    return exchange(~LaneMask{0}, static_cast<std::uint64_t>(vote), [&](int lane) {
      const int first = lane - lane % width_;
      LaneMask votes = 0;
      for (int k = 0; k < width_; ++k) votes |= lanes_[first + k].offered << k;
      return votes;
    });
  }

  void multiply_fragments(double a0, double a1, double b, double (&c)[4]) {
    const int lane = current_ % width_;
    const Lane* const warp = &lanes_[current_ - lane];
    // Turns alternate, since a lane may offer its next fragments before all have read these.
    const int turn = lanes_[current_].products++ % 2;
    lanes_[current_].fragments[turn] = {a0, a1, b};
    sync_lanes(~LaneMask{0});
    for (int entry = 0; entry < 4; ++entry) {
      const int col = 2 * (lane % 4) + entry % 2;
      for (int k = 0; k < 4; ++k) {
        c[entry] += warp[lane / 4 * 4 + k].fragments[turn][entry / 2] *
                    warp[4 * col + k].fragments[turn][2];
      }
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(lanes_.size()); }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int index() const { return index_; }
  [[nodiscard]] int current() const { return current_; }
  std::byte* shared() { return shared_.data(); }

 private:
  using Barrier = std::vector<int>;
  struct Lane {
    std::unique_ptr<Fiber> fiber;
    LaneMask mask = 0;           ///< of its last exchange
    Barrier* barrier = nullptr;  ///< for that mask
    int partner = 0;
    std::uint64_t offered = 0;
    std::uint64_t received = 0;
    int products = 0;
    std::array<double, 3> fragments[2] = {};
  };

  /// Waits for the lanes of `mask`. The last to come works out `answer(lane)` for each.
  template <class Answer>
  std::uint64_t exchange(LaneMask mask, std::uint64_t bits, const Answer& answer) {
    mask &= ~LaneMask{0} >> (64 - width_);
    Lane& self = lanes_[current_];
    if (self.barrier == nullptr || self.mask != mask) {
      self.mask = mask;
      self.barrier = &lane_barriers_[{current_ / width_, mask}];
    }
    Barrier& waiting = *self.barrier;
    self.offered = bits;
    if (std::cmp_equal(waiting.size() + 1, std::popcount(mask))) {
      for (const int lane : waiting) lanes_[lane].received = answer(lane);
      self.received = answer(current_);
    }
    wait(waiting, std::popcount(mask));
    return self.received;
  }

  void wait(Barrier& waiting, int expected) {
    waiting.push_back(current_);
    if (std::cmp_equal(waiting.size(), expected)) {
      ready_.insert(ready_.end(), waiting.begin(), waiting.end());
      waiting.clear();
    }
    lanes_[current_].fiber->yield();
  }

  int width_;
  int index_ = 0;
  int current_ = 0;
  int finished_ = 0;
  std::vector<Lane> lanes_;
  std::vector<int> ready_;
  std::vector<int> yielded_;
  std::vector<std::byte> shared_;
  Barrier block_barrier_;
  std::map<std::pair<int, LaneMask>, Barrier> lane_barriers_;
};

thread_local Block* block = nullptr;
/// The seed of the lanes' order: another for each launch, the same in each run of a program.
thread_local std::uint32_t launches = 0;

/// Returns the width of a warp.
int check_grid(const Grid& grid, Queue queue) {
  const DeviceProperties device = properties(queue.device.ordinal);
  if (grid.shared_bytes > device.on_chip_bytes || grid.threads > max_block_size) {
    throw Error(Status::device_failure, "the block is too large for the emulated device");
  }
  return device.warp_width;
}

}  // namespace

int thread_index() { return block->current(); }
int block_size() { return block->size(); }
int block_index() { return block->index(); }
int warp_width() { return block->width(); }
std::byte* shared_memory() { return block->shared(); }
void sync_block() { block->sync_block(); }
void sync_lanes(LaneMask lanes) { block->sync_lanes(lanes); }

LaneMask ballot(bool vote) { return block->ballot(vote); }

std::uint64_t shuffle_bits(LaneMask lanes, std::uint64_t bits, int distance) {
  return block->shuffle(lanes, bits, distance);
}

void multiply_fragments(double a0, double a1, double b, double (&c)[4]) {
  block->multiply_fragments(a0, a1, b, c);
}

void yield_fiber() { block->give_way(); }

void launch_grid(const std::function<void()>& body, const Grid& grid, Queue queue) {
  if (rehearsal != nullptr) {
    rehearsal->on_launch(grid, false);
    return;
  }
  std::mt19937 order(++launches);
  Block state(grid, check_grid(grid, queue));
  block = &state;
  for (int index = 0; index < grid.blocks; ++index) {
    state.start(body, index, grid.shared_bytes);
    if (!state.run(order)) {
      throw Error(Status::device_failure, "an emulated block waits for one that has not started");
    }
  }
  block = nullptr;
}

void launch_fibers_together(const std::function<void()>& body, const Grid& grid, Queue queue) {
  if (rehearsal != nullptr) {
    rehearsal->on_launch(grid, true);
    return;
  }
  if (grid.blocks > max_blocks_together) {
    throw Error(Status::unavailable, "the emulated device cannot hold so many blocks at once");
  }
  std::mt19937 order(++launches);
  std::list<Block> running;
  for (int index = 0; index < grid.blocks; ++index)
    running.emplace_back(grid, check_grid(grid, queue)).start(body, index, grid.shared_bytes);
  // Turns are drawn at random, so that blocks run ahead of others wherever they can.
  while (!running.empty()) {
    const auto chosen = std::next(running.begin(), static_cast<int>(order() % running.size()));
    block = &*chosen;
    if (chosen->run(order)) running.erase(chosen);
  }
  block = nullptr;
}

}  // namespace shoal::gpu
