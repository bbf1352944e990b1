// Products by Hopper's wgmma, which four warps issue together and which runs in the background.
// mma.cl explains the interface.

#define SHOW_TO_TENSOR_CORES() asm volatile("fence.proxy.async.shared::cta;" : : : "memory")
#define BEGIN_PRODUCTS() asm volatile(HOPPER_ONLY "wgmma.fence.sync.aligned;" : : : "memory")
#define END_PRODUCTS() asm volatile(HOPPER_ONLY "wgmma.commit_group.sync.aligned;" : : : "memory")

// Waits for the batches of products so far, except the last `pending`.
#define AWAIT_PRODUCTS(pending) asm volatile(HOPPER_ONLY "wgmma.wait_group.sync.aligned %0;" : : "n"(pending) : "memory")

// The compiler does not know that the sums change in the background, and must not move their uses
// across those.
#define KEEP_IN_PLACE(sums, count) \
  UNROLL for (int i = 0; i < (count); ++i) asm volatile("" : "+f"(sums[i]) : : "memory");

// Describes the part of a tile from this line and k. Distances are in units of 16 bytes.
INLINE Address describe(Tile tile, int line, int k) {
  uint start = tile.address + (tile.along_k ? plain_offset(tile, line, k) : plain_offset(tile, k, line));
  Address to_next_panel = tile.along_k ? 1 : tile.depth * row_bytes(tile) / 16;
  Address to_next_eight_rows = 8 * row_bytes(tile) / 16;
  Address swizzle = row_bytes(tile) == 128 ? 1 : 2;
  return start % 0x40000 / 16 | to_next_panel << 16 | to_next_eight_rows << 32 | swizzle << 62;
}

// The operands of an instruction for 32, 64, 128 or 256 columns: the sums, then A and B.
#define FOUR_SUMS(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN_SUMS(i) FOUR_SUMS(i), FOUR_SUMS(i + 4), FOUR_SUMS(i + 8), FOUR_SUMS(i + 12)
#define SUMS_32 SIXTEEN_SUMS(0)
#define SUMS_64 SUMS_32, SIXTEEN_SUMS(16)
#define SUMS_128 SUMS_64, SIXTEEN_SUMS(32), SIXTEEN_SUMS(48)
#define SUMS_256 SUMS_128, SIXTEEN_SUMS(64), SIXTEEN_SUMS(80), SIXTEEN_SUMS(96), SIXTEEN_SUMS(112)
#define NAMES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_64 NAMES_32 ", " \
  "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_128 NAMES_64 ", " \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, " \
  "%48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_256 NAMES_128 ", " \
  "%64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79, " \
  "%80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95, " \
  "%96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111, " \
  "%112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"

#define WGMMA(columns) HOPPER_ONLY "wgmma.mma_async.sync.aligned.m64n" #columns "k16.f32." HALF "." HALF " {" NAMES_##columns "}, "

#define MULTIPLY_HELD(columns, factors)                                       \
  asm volatile(WGMMA(columns) factors ", 1, 1, 1, 1;"                         \
               : SUMS_##columns                                               \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(describe(b, 0, k)))

// The stored rows of `b` run across its lines.
INLINE void multiply_held(float* sums, const uint* a, Tile b, int k) {
  if (b.lines == 64) MULTIPLY_HELD(64, "{%32, %33, %34, %35}, %36");
  if (b.lines == 128) MULTIPLY_HELD(128, "{%64, %65, %66, %67}, %68");
  if (b.lines == 256) MULTIPLY_HELD(256, "{%128, %129, %130, %131}, %132");
}

#define MULTIPLY_TILES(columns, factors)                                      \
  asm volatile(WGMMA(columns) factors ";"                                     \
               : SUMS_##columns                                               \
               : "l"(describe(a, line, k)), "l"(describe(b, 0, k)), "n"(A_ALONG_K ? 0 : 1), "n"(B_ALONG_K ? 0 : 1))

INLINE void multiply_tiles(float* sums, Tile a, Tile b, int k) {
  UNROLL for (int round = 0; round < ROWS / WARPS / 16; ++round, sums += b.lines / 2) {
    int line = 16 * round * WARPS + WARP / 4 * 64;
    if (b.lines == 32) MULTIPLY_TILES(32, "%16, %17, 1, 1, 1, %18, %19");
    if (b.lines == 64) MULTIPLY_TILES(64, "%32, %33, 1, 1, 1, %34, %35");
    if (b.lines == 128) MULTIPLY_TILES(128, "%64, %65, 1, 1, 1, %66, %67");
    if (b.lines == 256) MULTIPLY_TILES(256, "%128, %129, 1, 1, 1, %130, %131");
  }
}
