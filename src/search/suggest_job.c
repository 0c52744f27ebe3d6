#include "search/suggest_job.h"

#include <math.h>

#include "search/model/screening.h"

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

/* An open trial counts as one that was pruned where it now stands. Whether it will meet what is
 * required is not known, but that matters only if some trial has missed. */
static void apply_estimates(struct observation *observations, const double *estimates, size_t len)
{
    bool has_missed = false;
    for (size_t i = 0; i < len; i++)
        has_missed |= observations[i].violation > 0;
    for (size_t i = 0; i < len; i++) {
        struct observation *observation = &observations[i];
        bool is_open = observation->kind == OBSERVATION_NO_RESULT;
        if (isnan(estimates[i]) || !(is_open || observation->kind == OBSERVATION_PRUNED))
            continue;
        observation->kind = isfinite(estimates[i]) ? OBSERVATION_PRUNED : OBSERVATION_FAILED;
        observation->loss = estimates[i];
        if (is_open && has_missed)
            observation->violation = NAN;
    }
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
                           suggest_job->other_objectives, .is_exploring = false };
    if (suggest_job->estimates) {
        apply_estimates(suggest_job->observations, suggest_job->estimates, suggest_job->len);
        study = screening_study(&study, suggest_job->observations, suggest_job->cursor);
        study.is_exploring = study.is_exploring && !suggest_job->space.pins;
    }
    suggest_job->suggest(&study, &suggest_job->rng, &suggest_job->candidates);
}

void suggest_job_free(struct suggest_job *suggest_job)
{
    if (!suggest_job)
        return;
    encoded_space_free(&suggest_job->space);
    free(suggest_job->observations);
    free(suggest_job->stop_steps);
    free(suggest_job->estimates);
    free(suggest_job->numbers);
    extrapolate_free(&suggest_job->extrapolator);
    top_k_free(&suggest_job->candidates);
    free(suggest_job);
}
