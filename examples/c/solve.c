/* Solves two small systems in one call, of which the second is singular. */
#include <shoal/shoal.h>
#include <stdio.h>
#include <stdlib.h>

static void check(shoal_status status) {
  if (status == SHOAL_OK) return;
  fprintf(stderr, "%s\n", shoal_last_error());
  exit(EXIT_FAILURE);
}

int main(void) {
  const double a[2][2][2] = {{{0, 2}, {4, 1}}, {{1, 2}, {2, 4}}};
  const double b[2] = {6, 7};
  double x[2][2];
  int32_t info[2];

  shoal_problem problem = shoal_problem_of(SHOAL_SOLVE, SHOAL_FLOAT64, 2, 2, 2);
  problem.right_hand_sides = 1;
  shoal_plan* plan = NULL;
  shoal_summary summary;
  check(shoal_plan_create(&problem, (shoal_device){SHOAL_CPU, 0}, &plan));
  check(shoal_plan_summary(plan, &summary));

  /* With a batch stride of 0, both systems have the same right-hand side. */
  const shoal_input inputs[] = {{a, 4, 2, 1}, {b, 0, 1, 1}};
  const shoal_output outputs[] = {{x, 2, 1, 1}};
  void* workspace = malloc(summary.workspace_bytes);
  check(shoal_run(plan, inputs, 2, outputs, 1, info, workspace, summary.workspace_bytes, NULL));
  free(workspace);
  shoal_plan_destroy(plan);

  printf("x = (%g, %g), info = (%d, %d)\n", x[0][0], x[0][1], info[0], info[1]);
  return EXIT_SUCCESS;
}
