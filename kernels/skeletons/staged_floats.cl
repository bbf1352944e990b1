// A staged vector of f32. It is kept in quads, which not every compiler would otherwise load whole. A
// spare one follows every eight, to spread the lanes' loads over the banks.

#define STAGED_ARRAYS SHARED(quad_float, staged, STAGED_LENGTH / 32 * 9)
#define STAGED_QUAD(k, later) staged[((k) >> 2) + ((k) >> 5) + (later)]
#define STAGED_ELEMENT(k) SHARED_COMPONENT(STAGED_QUAD(k, 0), (k) & 3)

// The `e`th element from `k`, which is a multiple of 4, among the same 32.
#define STAGED(k, e) component_of(STAGED_QUAD(k, (e) / 4), (e) % 4)
FUNCTION float component_of(quad_float quad, int e) {
  return e == 0 ? quad.x : e == 1 ? quad.y : e == 2 ? quad.z : quad.w;
}

#define KEEP_RUN(k) \
  { if ((k) < count) STAGED_QUAD(k, 0) = MAKE_QUAD(quad_float, run[0], run[1], run[2], run[3]); }
