#include "search/model/study.h"

size_t study_best(const struct study *study, const struct observation **best, size_t most)
{
    size_t count = 0;
    for (size_t i = 0; i < study->len && most > 0; i++) {
        const struct observation *observation = &study->observations[i];
        if (!observation_has_loss(observation) ||
            (count == most && observation->loss >= best[count - 1]->loss))
            continue;
        count += count < most;
        size_t place = count - 1;
        for (; place > 0 && observation->loss < best[place - 1]->loss; place--)
            best[place] = best[place - 1];
        best[place] = observation;
    }
    return count;
}
