// Small COO and CSC matrices. A block sorts their entries by row in shared memory.
#include "platform/kernel.hpp"
#include "sparse/rows.hpp"

namespace shoal::sparse {
namespace {

/// A matrix's entries in the order of their rows. Rows, columns and places all fit 16 bits.
class Order {
 public:
  static std::size_t bytes(const Matrices& a) {
    return a.entries * (sizeof(std::uint32_t) + sizeof(std::uint16_t));
  }

  /// Loads and sorts the indices of matrix `item`, and syncs.
  template <concepts::Team Team>
  SHOAL_DEVICE Order(const Team& team, const Matrices& a, std::int64_t item, std::byte* on_chip)
      : count_(static_cast<int>(a.entries)),
        keys_(reinterpret_cast<std::uint32_t*>(on_chip)),
        columns_(reinterpret_cast<std::uint16_t*>(keys_ + count_)) {
    const Pattern pattern(a, item);
    bool sorted = true;
    for_lanes(team, 0, count_, [&](int p) {
      const std::int64_t row = pattern.key(p);
      const std::int64_t column = pattern.column(p);
      sorted = sorted && (p == 0 || pattern.key(p - 1) <= row);
      keys_[p] = (row << 16) | p;
      columns_[p] = is_below(column, a.cols) ? column : a.cols;
    });
    team.sync();
    if (team_any(team, !sorted)) sort(team);
  }

  [[nodiscard]] SHOAL_DEVICE int start(int row) const {
    const auto least = static_cast<std::uint32_t>(row) << 16U;
    return first_not(0, count_, [&](int k) { return keys_[k] < least; });
  }

  /// Where the kth entry is stored.
  [[nodiscard]] SHOAL_DEVICE int place(int k) const { return static_cast<int>(keys_[k] & 0xffffU); }
  [[nodiscard]] SHOAL_DEVICE int column(int k) const { return columns_[place(k)]; }

 private:
  /// A bitonic network in which the larger key always goes up, so that any count will do.
  template <concepts::Team Team>
  SHOAL_DEVICE void sort(const Team& team) const {
    for (int half = 1; half < count_; half *= 2) {
      for (int gap = half; gap > 0; gap /= 2) {
        const int mirror = gap == half ? 2 * half - 1 : gap;
        for_lanes(team, 0, count_ / 2 + gap, [&](int pair) {
          const int low = 2 * pair - (pair & (gap - 1));
          const int high = low ^ mirror;
          if (high < count_ && keys_[high] < keys_[low]) swap_values(keys_[low], keys_[high]);
        });
        team.sync();
      }
    }
  }

  int count_;
  std::uint32_t* keys_;  ///< the row, then the place
  std::uint16_t* columns_;
};

/// The entries from the `first` on.
template <class T>
struct Ordered {
  using Stored = Entry<int, Sum<T>>;

  Order order;
  Values<T> values;
  int first;
  int cols;

  [[nodiscard]] SHOAL_DEVICE Stored entry(int k) const {
    return {order.column(first + k), values(order.place(first + k))};
  }
};

template <class T>
struct MultiplySmall {
  static constexpr int max_registers = 96;

  SmallProduct job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t index, std::byte* on_chip) const {
    const Matrices& a = job.a;
    const std::int64_t item = index / job.across.chunks;
    const auto chunk = static_cast<int>(index - item * job.across.chunks);
    const Order order(team, a, item, on_chip);
    const Warp warp;
    const int warps = team.size() / warp.size();
    const int own = team.rank() / warp.size();
    const auto all_rows = static_cast<int>(a.rows);
    const Range rows{all_rows * own / warps, all_rows * (own + 1) / warps};
    const Ordered<T> source{
        order, {a.data, item, a.format}, order.start(rows.begin), static_cast<int>(a.cols)};
    const int across = job.across.lanes;
    const Columns<T, 1> x(a, job.dense, item, chunk * across + (warp.rank() & (across - 1)));
    const Values<T, void> y(job.dense.y, item, a.format);
    constexpr int depth = Team::kind == TeamKind::lane ? 1 : 4;
    multiply_rows(
        warp, across, rows.end - rows.begin, [&](int row) { return order.start(rows.begin + row); },
        source.first, order.start(rows.end) - source.first,
        DirectTerms<Ordered<T>, T, 1, depth>{source, x},
        [&](int row, const auto& sums) {
          if (x.any()) x.store(y, rows.begin + row, sums);
        });
  }
};

struct StoreByRows {
  [[maybe_unused]] static constexpr int max_registers = 64;

  SmallSort job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t item, std::byte* on_chip) const {
    const Matrices& a = job.a;
    const Order order(team, a, item, on_chip);
    const Pattern pattern(a, item);
    const Indices<void> starts(job.sorted.row, item, a.wide);
    const Indices<void> columns(job.sorted.col, item, a.wide);
    for_lanes(team, 0, static_cast<int>(a.rows) + 1, [&](int i) { starts.set(i, order.start(i)); });
    for_lanes(team, 0, static_cast<int>(a.entries), [&](int k) {
      columns.set(k, pattern.column(order.place(k)));
      copy_value(a.dtype, item, a.data, order.place(k), job.sorted.data, k);
    });
  }
};

TeamShape block_for(const Matrices& a) {
  return {TeamKind::block, small_block_lanes, 1, static_cast<int>(Order::bytes(a))};
}

}  // namespace

template <Target Where>
void start(const SmallProduct& job, Queue queue) {
  with_values(job.a.dtype, [&]<class T>() {
    for_each_team<TeamKind::block>(MultiplySmall<T>{job}, job.a.batch * job.across.chunks,
                                   block_for(job.a), queue);
  });
}

template <Target Where>
void start(const SmallSort& job, Queue queue) {
  for_each_team<TeamKind::block>(StoreByRows{job}, job.a.batch, block_for(job.a), queue);
}

}  // namespace shoal::sparse

SHOAL_LAUNCH(sparse::SmallProduct);
SHOAL_LAUNCH(sparse::SmallSort);
