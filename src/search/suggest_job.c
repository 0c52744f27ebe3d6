#include "search/suggest_job.h"

void puzzle_solve(struct puzzle *puzzle)
{
    forecast_prepare(&puzzle->forecast);
    for (size_t i = 0; i < puzzle->len; i++) {
        struct observation *observation = &puzzle->observations[i];
        if (observation->evidence == EVIDENCE_GUESSED)
            observation->loss = forecast_loss(
                &puzzle->forecast, (struct point){ puzzle->stops[i], observation->loss });
    }
    struct study study = { &puzzle->shape, puzzle->observations, puzzle->len };
    puzzle->suggest(&study, &puzzle->rng, &puzzle->answers);
}

void puzzle_free(struct puzzle *puzzle)
{
    if (!puzzle)
        return;
    shape_free(&puzzle->shape);
    free(puzzle->observations);
    free(puzzle->stops);
    free(puzzle->points);
    forecast_free(&puzzle->forecast);
    shortlist_free(&puzzle->answers);
    free(puzzle);
}
