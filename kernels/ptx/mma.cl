// Products by mma.sync, which each warp waits for. wgmma.cl has the same interface.
//
// Both functions add to a warp's sums the product of 16 rows of A and all of `b`, over the 16
// values of k from `k`.

#define SHOW_TO_TENSOR_CORES()
#define BEGIN_PRODUCTS()
#define END_PRODUCTS()
#define AWAIT_PRODUCTS(pending)
#define KEEP_IN_PLACE(sums, count)

// 16 lines by 16 values of k, as the four 8 x 8 blocks that mma takes for A.
INLINE void load_blocks(uint* blocks, Tile tile, int first_line, int first_k) {
  uint lane = (uint)LOCAL_ID % 32;
  uint line = first_line + lane / 8 % 2 * 8;
  uint k = first_k + lane / 16 * 8;
#define LDMATRIX(transposition, row, column)                                                  \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" transposition ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(blocks[0]), "=r"(blocks[1]), "=r"(blocks[2]), "=r"(blocks[3])           \
               : "r"(swizzled_address(tile, row + lane % 8, column))                          \
               : "memory")
  if (tile.along_k) {
    LDMATRIX("", line, k);
  } else {
    LDMATRIX(".trans", k, line);
  }
}

INLINE void multiply_blocks(float* sums, const uint* a, const uint* b) {
  UNROLL for (int side = 0; side < 2; ++side) {
    float* four = sums + 4 * side;
    asm("mma.sync.aligned.m16n8k16.row.col.f32." HALF "." HALF ".f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(four[0]), "+f"(four[1]), "+f"(four[2]), "+f"(four[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[side]), "r"(b[side + 2]));
  }
}

// A is in four registers.
INLINE void multiply_held(float* sums, const uint* a, Tile b, int k) {
  UNROLL for (int line = 0; line < b.lines; line += 16) {
    uint blocks[4];
    load_blocks(blocks, b, line, k);
    multiply_blocks(sums + line / 2, a, blocks);
  }
}

// The warps take the rows of `a` in turn, 16 each, and have sums for each round.
INLINE void multiply_tiles(float* sums, Tile a, Tile b, int k) {
  uint held[ROWS / WARPS / 4];
  UNROLL for (int round = 0; round < ROWS / WARPS / 16; ++round) {
    load_blocks(held + 4 * round, a, 16 * (round * WARPS + WARP), k);
  }
  UNROLL for (int line = 0; line < b.lines; line += 16) {
    uint blocks[4];
    load_blocks(blocks, b, line, k);
    UNROLL for (int round = 0; round < ROWS / WARPS / 16; ++round) {
      multiply_blocks(sums + (round * b.lines + line) / 2, held + 4 * round, blocks);
    }
  }
}
