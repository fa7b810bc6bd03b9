// What the plan of tridiagonal_solve hands to its kernels.
#pragma once

#include <cstddef>
#include <cstdint>

#include "platform/team_shape.hpp"

namespace shoal::tridiagonal_solve {

/// The entries of a link with so many right-hand sides: see chain.hpp. Odd, to avoid bank
/// conflicts.
constexpr int link_size(int sides) { return 9 + 2 * sides; }

/// The most right-hand sides of one team: enough that its part of a row of b fills a 32-byte
/// sector.
constexpr int most_sides(std::size_t entry_bytes) { return entry_bytes == 4 ? 8 : 4; }

/// The arrays of a tile that are not right-hand sides: see tile.hpp.
inline constexpr int tile_arrays = 4;

enum class Pass : std::uint8_t {
  whole,    ///< a system that is one tile
  serial,   ///< one lane goes down the tiles and up again
  reduce,   ///< each tile to a link
  merge,    ///< runs of links to one each
  top,      ///< the last run, which is merged, solved and resolved
  resolve,  ///< the unknowns between the links of each run
  finish,   ///< the unknowns within each tile
};

struct Job {
  Dtype dtype = Dtype::float64;
  std::int64_t batch = 0;
  int n = 0;
  int sides = 0;
  bool perturb = false;

  int chunk = 1;  ///< the right-hand sides of one team, which has its own factorization
  int chunks = 1;
  int tile_rows = 0;  ///< the last tile has from 2 to `tile_rows` + 1
  int tiles = 1;
  int capacity = 0;   ///< the length of a tile's arrays
  int part_rows = 0;  ///< the rows of a lane's part of a tile. 0: one lane has it all
  int run = 0;        ///< how many links in the workspace one team merges
  TeamShape shape;

  Pass pass = Pass::whole;
  int spacing = 1;  ///< in tiles, from one link of a run to the next

  Input dl;
  Input d;
  Input du;
  Input b;
  Output x;
  std::int32_t* info = nullptr;
  /// For each chunk of each system: a link for each tile and one more, then an int for each tile.
  std::byte* workspace = nullptr;
  std::int64_t chunk_bytes = 0;
};

}  // namespace shoal::tridiagonal_solve
