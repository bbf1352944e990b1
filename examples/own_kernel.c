/* Squares four numbers with a kernel of (c, a, b), on $GPUD_SERVER.
 *
 *   GPUD_SERVER=local example_own_kernel opencl examples/kernels/multiply.cl
 */

#include <gpud/gpud.h>
#include <stdio.h>

int main(int argc, char** argv) {
  static char source[1 << 16];
  FILE* file = argc == 3 ? fopen(argv[2], "rb") : NULL;
  if (!file) {
    fprintf(stderr, "usage: %s DEVICE FILE, which must be readable\n", argv[0]);
    return 2;
  }
  const size_t size = fread(source, 1, sizeof source, file);
  fclose(file);

  const int64_t count = 4;
  float values[] = {1, 2, 3, 4};
  gpud_server* server = NULL;
  gpud_session* session = NULL;
  gpud_kernel* kernel = NULL;
  gpud_tensor* x = NULL;
  int failed = gpud_server_open(NULL, &server) ||
               gpud_session_open_for_kernels(server, argv[1], &session) ||
               gpud_kernel_compile(session, argv[2], source, size, NULL, &kernel) ||
               gpud_upload(session, GPUD_F32, &count, 1, values, sizeof values, &x);
  if (!failed) {
    const gpud_tensor* arguments[] = {x, x, x};
    const gpud_kernel_call call = {
        .arguments = arguments, .argument_count = 3, .grid = &count, .grid_rank = 1};
    failed = gpud_kernel_run(kernel, &call) || gpud_read(x, values, sizeof values);
  }
  if (failed) {
    fprintf(stderr, "%s\n", gpud_last_error());
  } else {
    printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
  }
  gpud_tensor_free(x);
  gpud_kernel_free(kernel);
  gpud_session_free(session);
  gpud_server_free(server);
  return failed;
}
