#include "search/model/study_data.h"

#include <float.h>
#include <math.h>

#include "base/macros.h"

#define FLOOR_TIES 3

static bool is_better(const struct observation *a, const struct observation *b)
{
    return a->violation > 0 || b->violation > 0 ? a->violation < b->violation : a->loss < b->loss;
}

static double worst_violation(const struct study *study)
{
    double worst = 0;
    for (size_t i = 0; i < study->len; i++)
        if (observation_has_loss(&study->observations[i]))
            worst = fmax(worst, study->observations[i].violation);
    return worst;
}

size_t study_best(const struct study *study, const struct observation **best, size_t max)
{
    double worst = worst_violation(study);
    size_t count = 0;
    for (size_t i = 0; i < study->len && max > 0; i++) {
        const struct observation *observation = &study->observations[i];
        bool is_ranked = observation->violation <= 0 || observation->violation < worst;
        if (!observation_has_loss(observation) || !is_ranked ||
            (count == max && !is_better(observation, best[count - 1])))
            continue;
        count += count < max;
        size_t index = count - 1;
        for (; index > 0 && is_better(observation, best[index - 1]); index--)
            best[index] = best[index - 1];
        best[index] = observation;
    }
    return count;
}

static bool is_no_worse(const struct study *study, const struct observation *a,
                        const struct observation *b)
{
    for (size_t j = 0; j < study_objectives(study); j++)
        if (observation_loss(a, j) > observation_loss(b, j))
            return false;
    return true;
}

static bool dominates(const struct study *study, const struct observation *a,
                      const struct observation *b)
{
    return is_no_worse(study, a, b) && !is_no_worse(study, b, a);
}

static bool is_dominated(const struct study *study, const struct observation *observation)
{
    for (size_t i = 0; i < study->len; i++)
        if (observation_is_feasible(&study->observations[i]) &&
            dominates(study, &study->observations[i], observation))
            return true;
    return false;
}

size_t study_front(const struct study *study, struct rng *rng, const struct observation **front,
                   size_t max)
{
    size_t count = 0;
    for (size_t i = 0; i < study->len; i++) {
        const struct observation *observation = &study->observations[i];
        if (!observation_is_feasible(observation) || is_dominated(study, observation))
            continue;
        size_t slot = rng_up_to(rng, count);
        if (slot < count && count < max)
            front[count] = front[slot];
        if (slot < max)
            front[slot] = observation;
        count++;
    }
    return MIN(count, max);
}

static bool has_advanced_front(const struct study *study, size_t index)
{
    const struct observation *observations = study->observations;
    for (size_t i = 0; i < index; i++)
        if (observation_is_feasible(&observations[i]) &&
            is_no_worse(study, &observations[i], &observations[index]))
            return false;
    return true;
}

size_t study_count_stalled(const struct study *study, size_t max)
{
    size_t count = 0;
    for (size_t i = study->len; i-- > 0 && count < max;) {
        if (!observation_is_feasible(&study->observations[i]))
            continue;
        if (has_advanced_front(study, i))
            break;
        count++;
    }
    return count;
}

static bool repeats_earlier_losses(const struct study *study, size_t index)
{
    const struct observation *observations = study->observations;
    for (size_t i = 0; i < index; i++)
        if (observation_is_feasible(&observations[i]) &&
            is_no_worse(study, &observations[i], &observations[index]) &&
            is_no_worse(study, &observations[index], &observations[i]))
            return true;
    return false;
}

bool study_has_floor(const struct study *study, size_t objective)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (size_t i = 0; i < study->len; i++) {
        if (observation_is_feasible(&study->observations[i])) {
            least = fmin(least, observation_loss(&study->observations[i], objective));
            most = fmax(most, observation_loss(&study->observations[i], objective));
        }
    }
    double limit = least + (most * DBL_EPSILON - least * DBL_EPSILON);
    size_t ties = 0;
    for (size_t i = 0; i < study->len; i++) {
        const struct observation *observation = &study->observations[i];
        ties += observation_is_feasible(observation) &&
                observation_loss(observation, objective) <= limit &&
                !repeats_earlier_losses(study, i);
    }
    return ties >= FLOOR_TIES;
}
