// Matrices that a whole group holds, and their places in memory, by VK_NV_cooperative_matrix2.

#define Matrix(Element, rows, columns, use) coopmat<Element, gl_ScopeWorkgroup, rows, columns, gl_MatrixUse##use>

// Past its edges, a Checked layout loads zeros and stores nothing. An Unchecked one is faster.
#define Checked gl_CooperativeMatrixClampModeConstantNV
#define Unchecked gl_CooperativeMatrixClampModeUndefinedNV

#define DECLARE_LAYOUT(name, edges, rows, columns, leading)                         \
  tensorLayoutNV<2, edges> name = createTensorLayoutNV(2, edges);                   \
  name = setTensorLayoutStrideNV(setTensorLayoutDimensionNV(name, rows, columns), leading, 1);

// Shows the compiler that a count of halves is a multiple of 16 bytes, so that it loads them so.
#define ALIGNED(count) (uint(count) & ~7u)

#define TRANSPOSITION createTensorViewNV(2, false, 1, 0)
