// Applies the similarity of a diagonal window to the rest of H, and to Z.
//
// The steps of a chain are replayed, a lane to a row or column: that takes a third of the
// arithmetic of a product with their accumulated matrix, and none of it needs a barrier.
#pragma once

#include "linalg/eig/blocked/jobs.hpp"
#include "linalg/eig/replay.hpp"
#include "team/packets.hpp"

namespace shoal::eig {

template <class T>
using ChainStep = LoggedStep<T, true>;

/// A row, or a column seen as the row of its conjugates: either is multiplied from the right.
template <class T>
struct UpdatedLine {
  T* data;
  std::int64_t stride;
  bool is_column;

  [[nodiscard]] SHOAL_DEVICE T as_row(T entry) const { return is_column ? conj(entry) : entry; }
  [[nodiscard]] SHOAL_DEVICE T get(int k) const { return as_row(data[k * stride]); }
  SHOAL_DEVICE void set(int k, T entry) const { data[k * stride] = as_row(entry); }
};

template <concepts::Team Team, class T>
class Updater {
 public:
  SHOAL_DEVICE Updater(const Team& team, const Iterate& job, std::int64_t item, std::byte* on_chip)
      : team_(team), job_(job), item_(item), staged_(on_chip + job.layout.square) {}

  /// The number of parts of `layout.lines` rows or columns. The columns come first, so that those
  /// which the next window reads are in part 0.
  [[nodiscard]] SHOAL_DEVICE int parts(const Update& update) const {
    return (lines(update) + job_.layout.lines - 1) / job_.layout.lines;
  }

  /// Does the parts [first, end). The caller syncs before and after.
  SHOAL_DEVICE void apply(const Update& update, int first, int end) const {
    const int size = update.end - update.begin;
    const int bytes = update.bulges == 0
                          ? size * size * static_cast<int>(sizeof(T))
                          : update.bulges * update.steps * static_cast<int>(sizeof(ChainStep<T>));
    const auto* transform = Work::array<Packet<T>>(job_.transforms[update.slot], item_);
    pipelined<Team>(
        team_.rank(), (bytes + packet_bytes - 1) / packet_bytes, team_.size(),
        [&](int k) { return transform[k]; },
        [&](int k, const Packet<T>& packet) { reinterpret_cast<Packet<T>*>(staged_)[k] = packet; });
    team_.sync();
    first *= job_.layout.lines;
    end = smaller(end * job_.layout.lines, lines(update));
    if (update.bulges == 0) {
      SHOAL_UNROLL(1)
      for (; first < end; first += job_.layout.strip) {
        multiply(update, first, smaller(job_.layout.strip, end - first));
      }
    } else {
      for_lanes(team_, first, end, [&](int index) {
        const UpdatedLine<T> own = line(update, index);
        for_steps(team_, 0, update.bulges / bulge_group,
                  [&](int group) { replay_group(update, group, own); });
      });
    }
  }

 private:
  static constexpr int order = BulgeStep<T>::order;
  static constexpr int chunk = sizeof(T) < 16 ? step_group : step_group / 2;

  struct Chunk {
    T at[chunk];
  };

  [[nodiscard]] SHOAL_DEVICE int lines(const Update& update) const {
    return (update.col_end - update.end) + (update.begin - update.row_begin) + job_.z.cols;
  }

  [[nodiscard]] SHOAL_DEVICE UpdatedLine<T> line(const Update& update, int index) const {
    const auto h = Work::columns<T>(job_.h, item_);
    const int row = index - (update.col_end - update.end) + update.row_begin;
    if (row < update.row_begin) return {h.column(update.end + index), 1, true};
    if (row < update.begin) return {h.data + row, h.col_stride, false};
    return {Work::columns<T>(job_.z, item_).data + (row - update.begin), h.col_stride, false};
  }

  /// A strip of lines times the unitary matrix.
  SHOAL_DEVICE void multiply(const Update& update, int first, int count) const {
    constexpr int panel = 4;
    const int size = update.end - update.begin;
    const int shift = highest_bit(job_.layout.strip);
    const MatrixView<T, Memory::on_chip> u{reinterpret_cast<T*>(staged_), size};
    const MatrixView<T, Memory::on_chip> strip{u.column(size), job_.layout.strip};
    const auto row_of = [&](int k) { return k & (job_.layout.strip - 1); };
    pipelined<Team, deep_depth<Team>>(
        team_.rank(), size << shift, team_.size(),
        [&](int k) {
          return row_of(k) < count
                     ? line(update, first + row_of(k)).get(update.begin + (k >> shift))
                     : T{0};
        },
        [&](int k, T entry) { strip.data[k] = entry; });
    team_.sync();
    for_lanes(team_, 0, (size + panel - 1) / panel << shift, [&](int task) {
      const int i = row_of(task);
      const int j = (task >> shift) * panel;
      if (i >= count) return;
      T sums[panel] = {};
      SHOAL_UNROLL(4)
      for (int k = 0; k < size; ++k) {
        unrolled<panel>([&](int c) {
          sums[c] = multiply_add(strip(i, k), u(k, smaller(j + c, size - 1)), sums[c]);
        });
      }
      const UpdatedLine<T> own = line(update, first + i);
      unrolled<panel>([&](int c) {
        if (j + c < size) own.set(update.begin + j + c, sums[c]);
      });
    });
    team_.sync();
  }

  /// Entries outside the update read as zeros and are not written. Accesses to columns cannot be
  /// coalesced across lanes, so they are made in packets.
  static SHOAL_DEVICE Chunk load(const Update& update, const UpdatedLine<T>& line, int k) {
    Chunk result;
    if (in_packets(update, line, k)) {
      unrolled<chunk / packet_size<T>>([&](int p) {
        const Packet<T> packet = packets(line.data + k)[p];
        unrolled<packet_size<T>>([&](int u) { result.at[p * packet_size<T> + u] = packet.at[u]; });
      });
    } else {
      unrolled<chunk>([&](int u) {
        result.at[u] = inside(update, k + u) ? line.data[(k + u) * line.stride] : T{0};
      });
    }
    return result;
  }

  static SHOAL_DEVICE void store(const Update& update, const UpdatedLine<T>& line, int k,
                                 const T* entries) {
    if (in_packets(update, line, k)) {
      unrolled<chunk / packet_size<T>>([&](int p) {
        packets(line.data + k)[p] =
            make_packet<T>([&](int u) { return conj(entries[p * packet_size<T> + u]); });
      });
    } else {
      unrolled<chunk>([&](int u) {
        if (inside(update, k + u)) line.set(k + u, entries[u]);
      });
    }
  }

  static SHOAL_DEVICE bool inside(const Update& update, int k) {
    return k >= update.begin && k < update.end;
  }

  static SHOAL_DEVICE bool in_packets(const Update& update, const UpdatedLine<T>& line, int k) {
    return packet_size<T> > 1 && line.is_column && k >= update.begin && k + chunk <= update.end;
  }

  /// Applies one group's steps to a line. A sliding window in registers holds the entries that the
  /// group's bulges act on.
  SHOAL_DEVICE void replay_group(const Update& update, int group,
                                 const UpdatedLine<T>& line) const {
    constexpr int span = order * bulge_group;
    const auto* log = reinterpret_cast<const ChainStep<T>*>(staged_) + group * bulge_group;
    int k = update.lead + order - (group + 1) * span;
    T x[span + chunk];
    const auto take = [&](int at, const Chunk& entries) {
      unrolled<chunk>([&](int u) { x[at + u] = line.as_row(entries.at[u]); });
    };
    unrolled<span / chunk>([&](int c) { take(c * chunk, load(update, line, k + c * chunk)); });
    Chunk next = load(update, line, k + span);
    SHOAL_UNROLL(1)
    for (const int end = k + update.steps; k < end; k += chunk) {
      take(span, next);
      next = load(update, line, k + span + chunk);
      unrolled<chunk>([&](int step) {
        unrolled<bulge_group>([&](int bulge) {
          const ChainStep<T> logged = log[bulge];
          const int at = step + span - order * (bulge + 1);
          T under[order];
          unrolled<order>([&](int u) { under[u] = x[at + u]; });
          logged.step.from_right(under);
          unrolled<order>([&](int u) { x[at + u] = under[u]; });
        });
        log += update.bulges;
      });
      store(update, line, k, x);
      unrolled<span>([&](int u) { x[u] = x[u + chunk]; });
    }
    unrolled<span / chunk>([&](int c) { store(update, line, k + c * chunk, x + c * chunk); });
  }

  const Team& team_;
  const Iterate& job_;
  std::int64_t item_;
  std::byte* staged_;
};

}  // namespace shoal::eig
