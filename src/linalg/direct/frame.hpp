// A task's interface to its kernel: its team, its arrays, and the loads and stores of its operands.
// Loads and stores are collective: every lane of the crew calls them.
#pragma once

#include "linalg/direct/job.hpp"
#include "linalg/direct/products.hpp"
#include "linalg/direct/transfer.hpp"

namespace shoal::direct {

/// `Registers` is the RegisterMatrix of Storage::registers.
template <class Matrix, concepts::Team Team, concepts::Team Lanes, class Registers = void>
class Frame {
 public:
  using View = Matrix;
  using T = typename View::Scalar;
  static constexpr int order = fixed_order<Team>;
  static constexpr bool spilled = View::memory == Memory::device;
  static constexpr bool has_registers = !std::is_void_v<Registers>;
  static constexpr RegisterTile tile = [] {
    if constexpr (has_registers) return Registers::tile;
    return RegisterTile{};
  }();
  static constexpr bool skips_staging = requires { requires !Registers::staged; };

  SHOAL_DEVICE Frame(const Job& job, const Team& team, const Crew<Lanes>& crew)
      : job_(job), team_(team), crew_(crew) {
    if (order == 0 && !has_registers && job.parts > 1) {
      crew_.first = crew.first / job.parts;
      part_ = static_cast<int>(crew.first - crew_.first * job.parts);
      // It is the same on every lane. Now the compiler knows, and sees no divergence in its loops.
      if constexpr (Team::kind != TeamKind::lane) part_ = static_cast<int>(Team::warp_max(part_));
    }
    const int before = crew.own * team_bytes();
    memory_ = spilled && job.storage == Storage::spilled
                  ? job.workspace + crew_.first * job.layout.bytes
                  : crew.on_chip + before;
  }

  [[nodiscard]] SHOAL_DEVICE const Job& job() const { return job_; }
  [[nodiscard]] SHOAL_DEVICE const Team& team() const { return team_; }
  [[nodiscard]] SHOAL_DEVICE int lines() const { return order > 0 ? order : job_.lines; }
  [[nodiscard]] SHOAL_DEVICE int length() const { return order > 0 ? order : job_.length; }
  [[nodiscard]] SHOAL_DEVICE std::int64_t item() const { return crew_.first + crew_.own; }
  /// False for a spare team past the end of the batch, which still takes part in every sync.
  [[nodiscard]] SHOAL_DEVICE bool has_item() const { return crew_.own < crew_.count; }

  /// Whether this is the matrix's first part, which alone writes the factors and `info`.
  [[nodiscard]] SHOAL_DEVICE bool reports() const { return part_ == 0; }

  [[nodiscard]] SHOAL_DEVICE View matrix() const {
    if (!spilled || job_.storage != Storage::spilled) return {array<T>(0), stride()};
    const int chunk = job_.far_chunk ? 0 : job_.chunk_lines * stride();
    return {reinterpret_cast<T*>(crew_.on_chip) + chunk, stride(), array<T>(0), job_.far_lines};
  }

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* scalars() const {
    return array<V>(job_.layout.scalars);
  }
  [[nodiscard]] SHOAL_DEVICE int* indices() const { return array<int>(job_.layout.indices); }
  [[nodiscard]] SHOAL_DEVICE T* relays() const { return array<T>(job_.layout.relays); }

  /// This lane's registers for the matrix, not yet filled.
  [[nodiscard]] SHOAL_DEVICE Registers registers() const {
    return Registers(team_, job_.col_lanes, lines());
  }

  /// Starts an asynchronous load of the first `count` lines. `finish_loading` waits for it.
  SHOAL_DEVICE void load(const Input& source, int count, Part part = Part::all) const {
    load_lines(matrix(), source, 0, count, part);
  }

  template <class V>
  SHOAL_DEVICE void load_vector(V* vector, const Input& source, int count) const {
    start_loading<1>(crew_, team_bytes(), as_line(vector),
                     advanced(transposed(source), sizeof(V), crew_.first), 1, count, Part::all);
  }

  /// Waits for the loads that were started, and syncs the crew.
  SHOAL_DEVICE void finish_loading() const {
    finish_copies();
    sync_crew();
  }

  /// A store reads every team's memory. So sync the crew before it, and again before changing what
  /// it read.
  SHOAL_DEVICE void sync_crew() const { crew_.lanes.sync(); }

  /// Writes `entries` entries of each of the first `count` lines, with zeros outside their
  /// `part`. Does nothing if `result` is null or this part does not report.
  SHOAL_DEVICE void store(const Output& result, int count, int entries,
                          Part part = Part::all) const {
    if (!reports() || result.data == nullptr) return;
    store_lines<depth>(crew_, team_bytes(), matrix(), advanced(result, sizeof(T), crew_.first),
                       count, entries, part);
  }

  template <class V>
  SHOAL_DEVICE void store_vector(V* vector, const Output& result, int count) const {
    if (!reports() || result.data == nullptr) return;
    store_lines<1>(crew_, team_bytes(), as_line(vector),
                   advanced(transposed(result), sizeof(V), crew_.first), 1, count, Part::all);
  }

  [[nodiscard]] SHOAL_DEVICE InputView<T> given(const Input& source) const {
    return {source, has_item() ? item() : crew_.first};
  }

  /// This team's matrix in an output. It may be changed there after a store and a sync of the crew.
  [[nodiscard]] SHOAL_DEVICE StridedView<T> stored(const Output& result) const {
    return matrix_of<T>(result, has_item() ? item() : crew_.first);
  }

  /// Writes the matrix's `info`, from the team's first lane.
  SHOAL_DEVICE void report(std::int32_t info) const {
    if (reports() && has_item() && team_.rank() == 0 && job_.info != nullptr)
      job_.info[item()] = info;
  }

  /// Finishes the loads and calls `prepare()` once. Then, for each chunk of this part's right-hand
  /// sides: loads it, calls `work(chunk, first, count)` and stores it in `result`, with a sync of
  /// the crew around `work`. A null `source` stands for the identity's columns from `first_unit`
  /// on.
  template <class Prepare, class Work>
  SHOAL_DEVICE void for_each_chunk(const Input& source, int first_unit, const Output& result,
                                   const Prepare& prepare, const Work& work) const {
    const int begin = part_ * job_.part_lines;
    const int end = smaller(begin + job_.part_lines, job_.sides);
    const auto load_chunk = [&](int first) {
      const int count = smaller(job_.chunk_lines, end - first);
      if (source.data != nullptr) {
        load_lines(chunk_at(first), source, first, count, Part::all);
      } else {
        set_unit_lines(chunk_at(first), 0, count, first_unit + first);
      }
      finish_loading();
    };
    load_chunk(begin);  // together with the matrix
    prepare();          // outside the loop, in which the compiler suspects a warp of diverging
    SHOAL_UNROLL(1)
    for (int first = begin; first < end; first += job_.chunk_lines) {
      if (first > begin) load_chunk(first);
      const int count = smaller(job_.chunk_lines, end - first);
      const View chunk = chunk_at(first);
      work(chunk, first, count);
      sync_crew();
      store_lines<depth>(crew_, team_bytes(), chunk,
                         advanced(result, sizeof(T), crew_.first, first), count, length(),
                         Part::all);
      sync_crew();
    }
  }

  /// Sets each line i in [begin, end) to the unit vector with its 1 at i + shift. Does not sync.
  SHOAL_DEVICE void set_unit_lines(const View& a, int begin, int end, int shift) const {
    using Tile = typename View::Tile;
    const int tiles = View::tiles_in(length());
    for_lines(team_, begin, end, tiles, [&](const auto& group) {
      Tile* const own = a[group.line];
      pipelined<Team, 1>(
          group.rank, group.active ? tiles : 0, group.size,
          [&](int t) { return group.line + shift - t * View::width; },
          [&](int t, int one) {
            own[t] = Tile::of([&](int u) { return T{u == one ? Real<T>{1} : Real<T>{0}}; });
          });
    });
  }

 private:
  static constexpr int depth = 4;

  [[nodiscard]] SHOAL_DEVICE int stride() const { return order > 0 ? order : job_.layout.stride; }
  [[nodiscard]] SHOAL_DEVICE int team_bytes() const { return static_cast<int>(job_.layout.bytes); }

  template <class V>
  [[nodiscard]] SHOAL_DEVICE V* array(std::int64_t offset) const {
    return reinterpret_cast<V*>(memory_ + static_cast<Offset<View::memory>>(offset));
  }

  template <class V>
  static SHOAL_DEVICE Lines<V, 1, View::memory> as_line(V* vector) {
    return {vector, 0, vector, 1};
  }

  [[nodiscard]] SHOAL_DEVICE View chunk_at(int first) const {
    if (!spilled || job_.storage != Storage::spilled)
      return {array<T>(job_.layout.chunk), stride()};
    if (!job_.far_chunk) return {reinterpret_cast<T*>(crew_.on_chip), stride()};
    T* const far = array<T>(job_.layout.chunk) + std::int64_t{first} * stride();
    return {far, stride(), far, job_.sides};
  }

  SHOAL_DEVICE void load_lines(const View& a, const Input& source, int first, int count,
                               Part part) const {
    if (count <= 0 || length() == 0) return;
    start_loading<depth>(crew_, team_bytes(), a, advanced(source, sizeof(T), crew_.first, first),
                         count, length(), part);
    const int padded = View::tiles_in(length()) * View::width;
    if (padded == length()) return;
    for_lanes(team_, 0, count, [&](int i) {
      unrolled<View::width - 1>([&](int u) {
        if (length() + u < padded) a(i, length() + u) = T{0};
      });
    });
  }

  const Job& job_;
  Team team_;
  Crew<Lanes> crew_;
  std::byte* memory_ = nullptr;
  int part_ = 0;
};

}  // namespace shoal::direct
