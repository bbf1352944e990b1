// What map.cl and packed_map.cl share. In a gather or a scatter, which PICKS, operand 1 chooses the one
// element of the last axis, if any.

#define AXES (RANK - PICKS)
#define FIRST_INDEX PARAMETER(1)
#define IS_ON_LAST_AXIS(index) (index >= FIRST_INDEX && index - FIRST_INDEX < EXTENT(AXES))
#define EACH_SLOT UNROLL for (int slot = 0; slot < OPERAND_COUNT; ++slot)
