/* Usage: example_classify [ADDRESS [DEVICE]]
 * A linear classifier, softmax(x @ w), in one round trip. With no address it starts a private
 * daemon. */

#include <gpud/gpud.h>
#include <stdio.h>

enum { SAMPLES = 2, FEATURES = 4, CLASSES = 3 };

int main(int argc, char** argv) {
  const int64_t x_shape[] = {SAMPLES, FEATURES};
  const int64_t w_shape[] = {FEATURES, CLASSES};
  const float features[SAMPLES][FEATURES] = {{1, 0, 2, 1}, {0, 3, 1, 0}};
  const float weights[FEATURES][CLASSES] = {{1, 0, -1}, {0, 1, 0}, {1, -1, 0}, {-1, 0, 2}};
  float chances[SAMPLES][CLASSES];

  gpud_session* session = NULL;
  gpud_tensor *x = NULL, *w = NULL, *scores = NULL, *y = NULL;
  /* After connecting, only the read waits. */
  const int failed =
      gpud_connect(argc > 1 ? argv[1] : "local", argc > 2 ? argv[2] : "auto", &session) ||
      gpud_upload(session, GPUD_F32, x_shape, 2, features, sizeof features, &x) ||
      gpud_upload(session, GPUD_F32, w_shape, 2, weights, sizeof weights, &w) ||
      gpud_binary("matmul", x, w, &scores) || gpud_unary("softmax", scores, &y) ||
      gpud_read(y, chances, sizeof chances);

  if (failed) {
    fprintf(stderr, "%s\n", gpud_last_error());
  } else {
    for (int i = 0; i < SAMPLES; ++i) {
      printf("%.4f %.4f %.4f\n", chances[i][0], chances[i][1], chances[i][2]);
    }
  }
  gpud_tensor_free(y);
  gpud_tensor_free(scores);
  gpud_tensor_free(w);
  gpud_tensor_free(x);
  gpud_session_free(session);
  return failed;
}
