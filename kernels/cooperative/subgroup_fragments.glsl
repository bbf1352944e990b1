// The engine of skeletons/slabs.cl for VK_KHR_cooperative_matrix.

// A spare pack in each row spreads the banks.
#define PITCH (DEPTH / 8 + 1)

#define RowFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_K, gl_MatrixUseA>
#define ColumnFragment coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_K, FRAGMENT_N, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_M, FRAGMENT_N, gl_MatrixUseAccumulator>

#define PACK_HALVES(low, high) packHalf2x16(vec2(low, high))
#define CLEAR(sums) sums = Sums(0.0);
#define LOAD_ROWS(fragment, pack) coopMatLoad(fragment, slab, pack, PITCH, gl_CooperativeMatrixLayoutRowMajor);
#define LOAD_COLUMNS(fragment, pack) coopMatLoad(fragment, slab, pack, PITCH, gl_CooperativeMatrixLayoutColumnMajor);
#define ADD_FRAGMENTS(sums, rows, columns) sums = coopMatMulAdd(rows, columns, sums);
#define STORE_SUMS(sums, pack) coopMatStore(sums, slab, pack, STRIP_PITCH, gl_CooperativeMatrixLayoutColumnMajor);
