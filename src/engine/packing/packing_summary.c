#include "engine/packing/packing_summary.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "base/text.h"
#include "engine/packing/memory_watch.h"

static struct level_speed speed_with(const struct packing_knowledge *known, int64_t tasks)
{
    struct estimate gain = speed_model_gain(&known->speed, 1, (double)tasks);
    return (struct level_speed){ tasks, exp(gain.mean), exp(gain.mean) * sqrt(gain.variance) };
}

size_t packing_summary_list_levels(const struct packing_knowledge *known,
                                   struct level_speed out[LEVEL_COUNT])
{
    size_t count = 0;
    for (int level = 0; level < LEVEL_COUNT; level++)
        if (known->rule.reached[level])
            out[count++] = speed_with(known, known->rule.reached[level]);
    return count;
}

int64_t packing_summary_count_fitting(const struct packing_knowledge *known)
{
    return MIN(memory_watch_count_fitting(&known->memory[MEMORY_GPU]),
               memory_watch_count_fitting(&known->memory[MEMORY_HOST]));
}

static void add_memory_limit(const struct packing_knowledge *known, struct buf *out)
{
    bool is_gpu = memory_watch_count_fitting(&known->memory[MEMORY_GPU]) ==
                  packing_summary_count_fitting(known);
    const struct memory_knowledge *memory = &known->memory[is_gpu ? MEMORY_GPU : MEMORY_HOST];
    buf_adds(out, "a task needs about ");
    number_add_bytes(out, (int64_t)memory->typical_bytes);
    buf_adds(out, is_gpu ? " of its GPU's " : " of its worker's ");
    number_add_bytes(out, (int64_t)memory->capacity_bytes);
}

void packing_summary_explain(const struct packing_knowledge *known, struct buf *out)
{
    int64_t fitting = packing_summary_count_fitting(known);
    int64_t tasks = MIN(level_tasks(known->rule.best), fitting);
    bool has_tried_more = false;
    for (int level = known->rule.best + 1; level < LEVEL_COUNT; level++)
        has_tried_more = has_tried_more || known->rule.reached[level];

    buf_addf(out, "a GPU takes %" PRId64 " task%s", tasks, text_plural(tasks));
    if (tasks > 1)
        buf_addf(out, ", which do %.1f times the work of one", speed_with(known, tasks).speed);
    if (tasks == fitting && tasks < SPEC_MAX_TASKS_PER_GPU) {
        buf_adds(out, "; ");
        add_memory_limit(known, out);
    } else if (has_tried_more) {
        buf_adds(out, "; more were no faster");
    }
}
