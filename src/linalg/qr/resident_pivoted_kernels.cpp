// The unblocked pivoted QR (geqp2), by blocks that each keep every so-many-th column on chip. No
// column moves: each only knows its *place*, where the swaps so far would have taken it.
//
// A step has two exchanges. Each block offers its longest column, and the winner sends the
// reflector that it makes of it. Every block measures its columns afresh as it applies that.
#include "linalg/qr/resident_pivoted_job.hpp"
#include "platform/kernel.hpp"

#ifndef SHOAL_TARGET_CPU
#include <climits>

#include "linalg/direct/candidate.hpp"
#include "linalg/reduction/access.hpp"
#include "platform/gpu/letters.hpp"
#include "platform/warp.hpp"
#include "team/packets.hpp"
#include "team/reflector.hpp"

namespace shoal::qr {

template <class T, concepts::Team Team>
class ResidentSteps {
 public:
  SHOAL_DEVICE ResidentSteps(const Team& team, const ResidentPivoting& job, std::int64_t item,
                             int part, std::byte* on_chip)
      : team_(team),
        job_(job),
        item_(item),
        part_(part),
        rows_(job.a.rows),
        live_((job.a.cols - 1 - part) / job.parts + 1),
        columns_(reinterpret_cast<Column*>(on_chip) + 1),
        v_(reinterpret_cast<Packet<T>*>(columns_ + job.slots())) {}

  /// Syncs before it loads the matrix.
  SHOAL_DEVICE void run() {
    const int pinned = *job_.pinned.view<std::int32_t>(item_).data;
    load();
    for_steps(team_, 0, job_.tau.rows, [&](int j) {
      if (team_.rank() < team_.warp().size()) choose(j, j < pinned);
      team_.sync();
      const Column winner = columns_[-1];
      if (winner.slot >= 0) --live_;
      if (winner.slot >= 0) {
        send_reflector(j, winner);
      } else {
        receive_reflector(j);
      }
      team_.sync();
      for_live([&](const auto& lanes, Column* column) { reflect(lanes, column, j); });
    });
    for_live([&](const auto& lanes, const Column* column) {
      if (column != nullptr) store(lanes, *column, rows_);
    });
  }

 private:
  using R = Real<T>;
  using Best = direct::Candidate<R>;
  using Offer = Pair<Counter>;
  static constexpr int size = packet_size<T>;

  struct alignas(16) Column {
    double norm;
    double tail;  ///< the plain sum of the squares after its first live row
    int place;
    int slot;
    int origin;
  };
  static_assert(sizeof(Column) == 32);

  struct Squares {
    R head = 0;
    R tail = 0;

    /// The packet starts so many rows `after` the head.
    SHOAL_DEVICE void add(const Packet<T>& some, int after) {
      R sum = 0;
      unrolled<size>([&](int u) {
        const R square = abs_squared(some.at[u]);
        sum += after + u > 0 ? square : 0;
        head = after + u == 0 ? square : head;
      });
      tail += sum;
    }
  };

  [[nodiscard]] SHOAL_DEVICE Packet<T>* entries(int slot) const {
    return v_ + 1 + (1 + slot) * job_.cells;
  }

  [[nodiscard]] SHOAL_DEVICE Counter* cell(int j, int index) const {
    auto* const mail = job_.mail.view<Complex<double>>(item_).data;
    return reinterpret_cast<Counter*>(mail + (j * (job_.parts + job_.cells + 1) + index));
  }

  /// The cell after the reflector.
  [[nodiscard]] SHOAL_DEVICE T& tau() const { return v_[job_.cells].at[0]; }

  /// Calls `body(lanes, column)` for each live column, and syncs. The more there are, the fewer
  /// lanes share one. A warp's other lanes join in, with a null column.
  template <class Body>
  SHOAL_DEVICE void for_live(const Body& body) const {
    int shift = 3;
    unrolled<2>([&](int) { shift += static_cast<int>(live_ << (shift + 1) <= team_.size()); });
    const auto lanes = team_.split(1 << shift);
    const int before = team_.warp().rank() >> shift;
    SHOAL_UNROLL(1)
    for (int k = team_.rank() >> shift; any_in_warp(k - before < live_); k += team_.size() >> shift)
      body(lanes, k < live_ ? columns_ + k : nullptr);
    team_.sync();
  }

  SHOAL_DEVICE void load() const {
    team_.sync();
    for_lanes(team_, 0, live_, [&](int slot) {
      const int place = part_ + slot * job_.parts;
      columns_[slot] = {0, 0, place, slot, job_.order.view<std::int32_t>(item_)(place, 0)};
    });
    team_.sync();
    for_live([&](const auto& lanes, Column* column) {
      Squares squares;
      for_packets(
          lanes, column, 0,
          [&](int p) {
            return packets(reduction::columns_of<T>(job_.a, item_).column(column->place))[p];
          },
          [&](int p, Packet<T> some) {
            some = make_packet<T>([&](int u) { return p * size + u < rows_ ? some.at[u] : T{0}; });
            entries(column->slot)[p] = some;
            squares.add(some, p * size);
          });
      measure(lanes, column, 0, squares);
    });
  }

  /// `use(p, load(p))` for a lane's packets of the column, from the one with this `row` on.
  template <class Lanes, class Load, class Use>
  SHOAL_DEVICE void for_packets(const Lanes& lanes, const Column* column, int row, const Load& load,
                                const Use& use) const {
    constexpr int depth = 4;
    const int end = column == nullptr ? 0 : job_.cells;
    SHOAL_UNROLL(1)
    for (int p = packet_of<T>(row) + lanes.rank(); p < end; p += depth * lanes.size()) {
      decltype(load(0)) loaded[depth];
      unrolled<depth>(
          [&](int u) { loaded[u] = load(p + u * lanes.size() < end ? p + u * lanes.size() : p); });
      unrolled<depth>([&](int u) {
        if (p + u * lanes.size() < end) use(p + u * lanes.size(), loaded[u]);
      });
    }
  }

  /// The first so many `rows`.
  template <class Lanes>
  SHOAL_DEVICE void store(const Lanes& lanes, const Column& column, int rows) const {
    T* const to = reduction::columns_of<T>(job_.a, item_).column(column.place);
    for_lanes(lanes, 0, rows, [&](int i) { to[i] = entry_of(entries(column.slot), i); });
    if (lanes.rank() == 0) job_.order.view<std::int32_t>(item_)(column.place, 0) = column.origin;
  }

  /// On the first warp: finds the pivot of step j. It goes before the live columns, with a slot of
  /// -1 if another block has it.
  SHOAL_DEVICE void choose(int j, bool is_pinned) const {
    const auto warp = team_.warp();
    Best best{0, INT_MAX};
    const auto consider = [&](Best other) {
      if (other.bits > best.bits || (other.bits == best.bits && other.index < best.index))
        best = other;
    };
    for_lanes(warp, 0, live_, [&](int k) {
      Best own{0, columns_[k].place};
      if (!is_pinned) own.offer(static_cast<R>(columns_[k].norm), own.index);
      consider(own);
    });
    best = best.template best_of_warp<gpu::LockstepTeam>();
    if (warp.rank() == 0) {
      gpu::Letter<Offer>::post(cell(j, part_), 0, {best.bits, static_cast<Counter>(best.index)});
      columns_[-1].slot = -1;
    }

    gpu::Letter<Offer> letters[ResidentPivoting::max_parts / 32];
    const auto from = [&](int u) { return smaller(warp.rank() + u * warp.size(), job_.parts - 1); };
    for (bool waits = true; waits;) {
      unrolled<ResidentPivoting::max_parts / 32>([&](int u) {
        if (u * warp.size() < job_.parts) letters[u].fetch(cell(j, from(u)), 0);
      });
      waits = false;
      for (const auto& letter : letters) waits |= !letter.has_arrived();
      if (waits) gpu::give_way();
    }
    warp.sync();
    best = {0, INT_MAX};
    unrolled<ResidentPivoting::max_parts / 32>([&](int u) {
      const Offer offer = letters[u].value();
      if (u * warp.size() < job_.parts)
        consider({static_cast<BitsOf<R>>(offer.first), static_cast<int>(offer.second)});
    });
    const int pivot = best.template best_of_warp<gpu::LockstepTeam>().index;

    int taken = -1;
    for_lanes(warp, 0, live_, [&](int k) {
      int& place = columns_[k].place;
      if (place == pivot) taken = k;
      if (place == pivot || place == j) place = pivot + j - place;
    });
    warp.sync();
    if (taken < 0) return;
    columns_[-1] = columns_[taken];
    columns_[taken] = columns_[live_ - 1];
  }

  /// This and the next leave v on chip from the packet of row j on, and tau. This one also stores
  /// the column.
  SHOAL_DEVICE void send_reflector(int j, const Column& winner) const {
    const Packet<T>* const x = entries(winner.slot);
    const auto entry = [&](int i) { return entry_of(x, i); };
    const FoundReflector<T> found = find_reflector(
        entry(j),
        [&](R scale) {
          return scale == 1 ? static_cast<R>(winner.tail)
                            : sum_of_squares(team_, j + 1, rows_, entry, scale);
        },
        [&] { return peak_of(team_, j + 1, rows_, entry); });
    for_lanes(team_, packet_of<T>(j), job_.cells + 1, [&](int p) {
      const Packet<T> given = x[smaller(p, job_.cells - 1)];
      v_[p] = make_packet<T>([&](int u) {
        const int i = p * size + u;
        const T of_v = i > j ? found.entry(given.at[u]) : T{static_cast<R>(i == j)};
        return p < job_.cells ? of_v : found.tau;
      });
      gpu::Letter<Packet<T>>::post(cell(j, job_.parts + p), 0, v_[p]);
    });
    T* const packed = reduction::columns_of<T>(job_.a, item_).column(j);
    for_lanes(team_, j, rows_,
              [&](int i) { packed[i] = i > j ? found.entry(entry(i)) : T{found.beta}; });
    store(team_, winner, j);
    if (team_.rank() == 0) job_.tau.view<T>(item_)(j, 0) = found.tau;
  }

  SHOAL_DEVICE void receive_reflector(int j) const {
    for_lanes(team_, packet_of<T>(j), job_.cells + 1, [&](int p) {
      gpu::Letter<Packet<T>> letter;
      Counter* const from = cell(j, job_.parts + p);
      for (letter.fetch(from, 0); !letter.has_arrived(); letter.fetch(from, 0)) gpu::give_way();
      v_[p] = letter.value();
    });
  }

  template <class Lanes>
  SHOAL_DEVICE void reflect(const Lanes& lanes, Column* column, int j) const {
    using Both = Pair<Packet<T>>;
    Packet<T>* const own = entries(column == nullptr ? 0 : column->slot);
    const auto both = [&](int p) { return Both{v_[p], own[p]}; };
    T sum{0};
    for_packets(lanes, column, j, both,
                [&](int, const Both& x) { sum = sum + add_dot(x.first, x.second, T{0}); });
    sum = scalar_sum(lanes, sum);
    const T weight = tau() == T{0} ? T{0} : -(conj(tau()) * sum);
    Squares squares;
    for_packets(lanes, column, j, both, [&](int p, const Both& x) {
      const Packet<T> some = add_multiple(weight, x.first, x.second);
      own[p] = some;
      squares.add(some, p * size - (j + 1));
    });
    measure(lanes, column, j + 1, squares);
  }

  /// Finds the norm from row `first` on. A column that is not finite becomes the longest.
  template <class Lanes>
  SHOAL_DEVICE void measure(const Lanes& lanes, Column* column, int first, Squares squares) const {
    const R tail = team_sum(lanes, squares.tail);
    const R square = tail + team_sum(lanes, squares.head);
    R norm = square >= 0 ? quick_sqrt(square) : square;
    const bool is_unsafe = column != nullptr && square >= 0 && !is_safe_square(square);
    if (any_in_warp(is_unsafe)) [[unlikely]] {
      team_.warp().sync();
      const auto entry = [&](int i) { return entry_of(entries(column->slot), i); };
      const R scaled = norm_from_square(lanes, R{0}, first, is_unsafe ? rows_ : 0, entry);
      if (is_unsafe) norm = scaled;
    }
    if (column == nullptr || lanes.rank() != 0) return;
    column->norm = norm;
    column->tail = tail;
  }

  static SHOAL_DEVICE T entry_of(const Packet<T>* column, int i) {
    return reinterpret_cast<const T*>(column)[i];
  }

  const Team& team_;
  const ResidentPivoting& job_;
  std::int64_t item_;
  int part_;
  int rows_;
  int live_;
  Column* columns_;  // the live ones
  Packet<T>* v_;     // the slots follow it
};

template <class T>
struct ResidentPivotingKernel {
  static constexpr int max_registers = 128;

  ResidentPivoting job;

  template <concepts::Team Team>
  SHOAL_DEVICE void operator()(const Team& team, std::int64_t block, std::byte* on_chip) const {
    const int part = static_cast<int>(block) % job.parts;
    SHOAL_UNROLL(1)
    for (std::int64_t item = static_cast<int>(block) / job.parts; item < job.batch;
         item += job.at_once)
      ResidentSteps<T, Team>(team, job, item, part, on_chip).run();
  }
};

}  // namespace shoal::qr
#endif

namespace shoal::qr {

/// A CPU never plans this job.
template <Target Where, class T>
void start([[maybe_unused]] const ResidentPivoting& job, [[maybe_unused]] Queue queue) {
#ifndef SHOAL_TARGET_CPU
  gpu::for_blocks_together(ResidentPivotingKernel<T>{job}, job.at_once * job.parts, job.shape,
                           queue);
#endif
}

}  // namespace shoal::qr

SHOAL_LAUNCH_BY_DTYPE(qr::ResidentPivoting);
