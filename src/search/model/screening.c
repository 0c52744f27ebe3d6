#include "search/model/screening.h"

#include "base/alloc.h"

#define MOST_KEPT 64
#define BEST_KEPT 26
#define LATEST_KEPT 12

/* One suggestion in so many refines, and the others explore. */
#define REFINING_PERIOD 4

/* Keeps the best trials, the latest, and an even sample of the rest. */
static bool *choose_kept(const struct study *study)
{
    bool *is_kept = xcalloc(study->len, sizeof(*is_kept));
    const struct observation *best[BEST_KEPT];
    size_t best_count = study_best(study, best, BEST_KEPT);
    for (size_t i = 0; i < best_count; i++)
        is_kept[best[i] - study->observations] = true;
    size_t kept = 0;
    for (size_t i = 0; i < study->len; i++) {
        is_kept[i] |= i + LATEST_KEPT >= study->len;
        kept += is_kept[i];
    }
    size_t rest = study->len - kept;
    size_t wanted = MOST_KEPT - kept;
    for (size_t i = 0, seen = 0; i < study->len; i++) {
        if (is_kept[i])
            continue;
        is_kept[i] = (seen + 1) * wanted / rest > seen * wanted / rest;
        seen++;
    }
    return is_kept;
}

struct study screening_study(const struct study *study, struct observation *observations,
                             int64_t turn)
{
    AUTO_FREE bool *is_kept = choose_kept(study);
    struct study kept = *study;
    kept.observations = observations;
    kept.len = 0;
    kept.is_rough = true;
    kept.is_exploring = turn % REFINING_PERIOD != 0;
    for (size_t i = 0; i < study->len; i++)
        if (is_kept[i])
            observations[kept.len++] = study->observations[i];
    return kept;
}
