// Tiles of 16-bit floats in shared memory, for NVIDIA's tensor cores from compute capability 8.0.
// This folder is CUDA C and OpenCL C at once, since both compilers take inline PTX. HALF is the
// dtype's name in PTX.

#define WARP (LOCAL_ID / 32)
#define WARPS (GROUP_SIZE / 32)

// A warp's sums are 16 rows. Sum i of a thread lies at this row and column of them.
#define SUM_ROW(i) (LOCAL_ID % 32 / 4 + (i) / 2 % 2 * 8)
#define SUM_COLUMN(i) ((i) / 4 * 8 + LOCAL_ID % 4 * 2 + (i) % 2)

// Some lines (rows of A, or columns of B) by some depth of k. It is stored as its source is: rows
// that run along k, or rows that run across the lines.
typedef struct {
  uint address;  // a multiple of 1,024
  int lines;
  int depth;
  bool along_k;
} Tile;

INLINE Tile make_tile(uint address, int lines, int depth, bool along_k) {
  Tile tile = {address, lines, depth, along_k};
  return tile;
}

INLINE int stored_rows(Tile tile) { return tile.along_k ? tile.lines : tile.depth; }
INLINE int stored_columns(Tile tile) { return tile.along_k ? tile.depth : tile.lines; }

// Rows longer than 128 bytes are cut into panels, which are stored one after another.
INLINE uint row_bytes(Tile tile) { return min(2 * stored_columns(tile), 128); }

INLINE uint plain_offset(Tile tile, uint row, uint column) {
  uint panel = 2 * column / row_bytes(tile);
  return (panel * stored_rows(tile) + row) * row_bytes(tile) + 2 * column % row_bytes(tile);
}

// The swizzle that wgmma expects. It also keeps ldmatrix free of bank conflicts.
INLINE uint swizzled_address(Tile tile, uint row, uint column) {
  uint offset = plain_offset(tile, row, column);
  return tile.address + (offset ^ (offset / 8 & (row_bytes(tile) - 16)));
}

// The group starts to copy a tile from `source`, whose rows are `leading` elements apart and start
// at multiples of 16 bytes. What lies past `lines` or `depth` becomes zero, and is not read.
INLINE void start_copy(Tile tile, Address source, int leading, int lines, int depth) {
  uint pieces_in_row = stored_columns(tile) / 8;
  int rows_at_once = GROUP_SIZE / pieces_in_row;
  int row = (uint)LOCAL_ID / pieces_in_row;
  int column = (uint)LOCAL_ID % pieces_in_row * 8;
  int rows = tile.along_k ? lines : depth;
  int bytes = 2 * max(min((tile.along_k ? depth : lines) - column, 8), 0);
  Address from = source + 2 * ((Address)row * leading + column);
  UNROLL for (int done = 0; done < stored_rows(tile); done += rows_at_once) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
                 :
                 : "r"(swizzled_address(tile, row + done, column)), "l"(from + 2 * (Address)done * leading),
                   "r"(row + done < rows ? bytes : 0)
                 : "memory");
  }
}

#define END_COPIES() asm volatile("cp.async.commit_group;" : : : "memory")

// Waits until the whole group's copies have arrived, except the last `pending` batches.
#define AWAIT_COPIES(pending)                                            \
  asm volatile("cp.async.wait_group %0;" : : "n"(pending) : "memory");   \
  SHOW_TO_TENSOR_CORES();                                                \
  BARRIER()

INLINE uint pack_halves(float low, float high) {
  uint pair;
  asm("cvt.rn." HALF "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

// Stores two neighbours of a 16-bit output, of which there is room for `room`.
#define STORE_PAIR(index, room, first, second)                                            \
  {                                                                                       \
    uint pair = pack_halves(first, second);                                               \
    if ((room) >= 2 && ((index) & 1) == 0) {                                              \
      asm volatile("st.global.b32 [%0], %1;" : : "l"(ADDRESS_OF(0, index)), "r"(pair));   \
    } else {                                                                              \
      if ((room) >= 1) STORE16(0, index, pair);                                           \
      if ((room) >= 2) STORE16(0, (index) + 1, pair >> 16);                               \
    }                                                                                     \
  }
