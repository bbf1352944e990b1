/* Proves that gpud.h is C, by using it as a C program would. */

#include <gpud/gpud.h>

gpud_status square_in_c(const char* address, const float matrix[4], float result[4]) {
  const int64_t shape[] = {2, 2};
  const size_t size = 4 * sizeof(float);
  gpud_session* session = NULL;
  gpud_tensor* a = NULL;
  gpud_tensor* product = NULL;

  gpud_status status = gpud_connect(address, NULL, &session);
  if (!status) status = gpud_upload(session, GPUD_F32, shape, 2, matrix, size, &a);
  if (!status) status = gpud_binary("matmul", a, a, &product);
  gpud_session_free(session);
  gpud_tensor_free(a);
  if (!status) status = gpud_read(product, result, size);
  gpud_tensor_free(product);
  return status;
}
