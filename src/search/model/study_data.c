#include "search/model/study_data.h"

size_t study_best(const struct study *study, const struct observation **best, size_t max)
{
    size_t count = 0;
    for (size_t i = 0; i < study->len && max > 0; i++) {
        const struct observation *observation = &study->observations[i];
        if (!observation_has_loss(observation) ||
            (count == max && observation->loss >= best[count - 1]->loss))
            continue;
        count += count < max;
        size_t index = count - 1;
        for (; index > 0 && observation->loss < best[index - 1]->loss; index--)
            best[index] = best[index - 1];
        best[index] = observation;
    }
    return count;
}
