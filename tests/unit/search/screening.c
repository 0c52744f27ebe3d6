#include "../unit.h"

#include <math.h>

#include "search/task_source.h"

#define TRIALS 90

/* The values at which the trials were pruned point elsewhere. */
static void estimate_by_distance(void *xs, const int64_t *ids, double *losses, size_t len)
{
    for (size_t i = 0; i < len; i++)
        losses[i] = fabs(((const double *)xs)[ids[i]] - 0.3);
}

TEST(a_model_learns_from_estimates_and_keeps_exploring)
{
    const char *const methods[] = { "bayes", "tpe" };
    for (size_t m = 0; m < ARRAY_LEN(methods); m++) {
        AUTO_FREE char *text =
            xasprintf("command: a ${args}\nmethod: %s\nmetric: {name: loss}\nrun_cap: 999\n"
                      "parameters: {x: {min: 0.0, max: 1.0}}\n",
                      methods[m]);
        AUTO(spec_free) struct spec *spec = NULL;
        assert_ok(spec_parse(&(struct spec_input){ "f.yaml", text, .text_len = strlen(text) },
                             &spec, &err));
        AUTO(task_source_free) struct task_source *source = task_source_new(spec, 1);
        double xs[TRIALS + 1];
        task_source_use_estimator(source, (struct loss_estimator){ estimate_by_distance, xs });
        size_t near = 0;
        size_t very_near = 0;
        for (int64_t id = 1, cursor = 0; id <= TRIALS; id++) {
            AUTO_JSON json_t *params = task_source_next(source, &cursor);
            xs[id] = json_get_real(params, "x");
            near += fabs(xs[id] - 0.3) < 0.1;
            very_near += fabs(xs[id] - 0.3) < 0.005;
            task_source_tell(source,
                             &(struct trial){ id, params, TRIAL_PRUNED, .value = 1 - xs[id] });
        }
        assert_in_range(near, TRIALS / 2, TRIALS);
        assert_in_range(very_near, 1, TRIALS * 2 / 3);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_learns_from_estimates_and_keeps_exploring),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
