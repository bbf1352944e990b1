#if 0
typedef int real;
#else
typedef float	real;
#endif

__kernel void fill(__global real* out, real value) {
  out[get_global_id(0)] = value;
}
