#include "search/suggest_job.h"

#include <math.h>

/* A trial that misses a requirement by an unknown amount is taken to miss it by the most. */
static void bound_violations(struct observation *observations, size_t len)
{
    double worst = 0;
    for (size_t i = 0; i < len; i++)
        if (isfinite(observations[i].violation))
            worst = MAX(worst, observations[i].violation);
    for (size_t i = 0; i < len; i++)
        if (isinf(observations[i].violation))
            observations[i].violation = worst > 0 ? worst : 1;
}

void suggest_job_solve(struct suggest_job *suggest_job)
{
    bound_violations(suggest_job->observations, suggest_job->len);
    extrapolate_prepare(&suggest_job->extrapolator);
    for (size_t i = 0; i < suggest_job->len; i++) {
        struct observation *observation = &suggest_job->observations[i];
        if (observation->kind == OBSERVATION_PRUNED)
            observation->loss =
                extrapolate_loss(&suggest_job->extrapolator,
                                 (struct point){ suggest_job->stop_steps[i], observation->loss });
    }
    struct study study = { &suggest_job->space, suggest_job->observations, suggest_job->len,
                           suggest_job->other_objectives };
    suggest_job->suggest(&study, &suggest_job->rng, &suggest_job->candidates);
}

void suggest_job_free(struct suggest_job *suggest_job)
{
    if (!suggest_job)
        return;
    encoded_space_free(&suggest_job->space);
    free(suggest_job->observations);
    free(suggest_job->stop_steps);
    free(suggest_job->numbers);
    extrapolate_free(&suggest_job->extrapolator);
    top_k_free(&suggest_job->candidates);
    free(suggest_job);
}
