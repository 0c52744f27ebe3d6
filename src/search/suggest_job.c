#include "search/suggest_job.h"

void suggest_job_solve(struct suggest_job *suggest_job)
{
    extrapolate_prepare(&suggest_job->forecast);
    for (size_t i = 0; i < suggest_job->len; i++) {
        struct observation *observation = &suggest_job->observations[i];
        if (observation->evidence == EVIDENCE_GUESSED)
            observation->loss = extrapolate_loss(
                &suggest_job->forecast, (struct point){ suggest_job->stops[i], observation->loss });
    }
    struct study study = { &suggest_job->shape, suggest_job->observations, suggest_job->len };
    suggest_job->suggest(&study, &suggest_job->rng, &suggest_job->answers);
}

void suggest_job_free(struct suggest_job *suggest_job)
{
    if (!suggest_job)
        return;
    encoded_space_free(&suggest_job->shape);
    free(suggest_job->observations);
    free(suggest_job->stops);
    free(suggest_job->points);
    extrapolate_free(&suggest_job->forecast);
    top_k_free(&suggest_job->answers);
    free(suggest_job);
}
