#include "engine/packing/memory_watch.h"

#include <math.h>

#define FILL 0.95
#define GROWTH 1.02
#define GROWTH_TO_LEARN 1.1

/* Tasks that ran out of memory are taken to have wanted this much of it. */
#define SHORTAGE 1.1

/* Readings miss short peaks, so each shortage takes between these shares off the memory that is
 * filled. Each task that ends well gives a little of it back. */
#define MIN_CUT 0.05
#define MAX_CUT 0.25
#define MAX_RESERVE 0.9
#define RESERVE_KEPT 0.997

/* Some of the attempts on a GPU, and what they are likely to need together. */
struct group {
    const struct trial_features *features[SPEC_MAX_TASKS_PER_GPU];
    size_t count;
    double likely_bytes;
};

static struct group gather(const struct memory_model *model, const struct watched_gpu *gpu,
                           bool only_grown)
{
    struct group group = { 0 };
    for (size_t i = 0; i < gpu->count; i++) {
        const struct watched_attempt *attempt = &gpu->attempts[i];
        if (only_grown && !attempt->is_grown)
            continue;
        group.features[group.count++] = &attempt->features;
        group.likely_bytes += memory_model_predict(model, &attempt->features).likely;
    }
    return group;
}

static void learn(struct memory_knowledge *memory, const struct group *group, double bytes)
{
    memory_model_learn(&memory->model, group->features, group->count, bytes);
    if (!memory->typical_bytes)
        memory->typical_bytes = memory->model.first_bytes;
}

/* While some attempts are still growing, a reading is only a lower bound for all of them, and an
 * upper bound for the others. */
static void learn_from_peak(struct memory_knowledge *memory, struct watched_gpu *gpu,
                            enum memory_kind kind)
{
    struct memory_readings *readings = &gpu->memory[kind];
    double bytes = readings->learnt_bytes = readings->peak_bytes;
    struct group all = gather(&memory->model, gpu, false);
    struct group grown = gather(&memory->model, gpu, true);
    if (grown.count == all.count || bytes > all.likely_bytes)
        learn(memory, &all, bytes);
    else if (bytes < grown.likely_bytes)
        learn(memory, &grown, bytes);
    if (grown.count < all.count)
        return;

    all = gather(&memory->model, gpu, false);
    for (size_t i = 0; i < gpu->count; i++)
        gpu->attempts[i].held[kind] =
            bytes * memory_model_predict(&memory->model, all.features[i]).likely / all.likely_bytes;
}

/* Returns by when the attempt has surely begun to train. Attempts that start together may have to
 * take turns at the CPU or the disk, and a reading that lacks one would make all look small. */
static int64_t latest_training_ms(const struct packing_knowledge *known,
                                  const struct watched_attempt *attempt, size_t tasks)
{
    if (attempt->timer.is_running)
        return attempt->timer.training_since_ms;
    double usual_ms = (double)(packing_training_ms(known, attempt) - attempt->started_ms);
    double slowest_ms = usual_ms * (double)tasks;
    if (known->duration_ms)
        slowest_ms = fmin(slowest_ms, fmax(usual_ms, known->duration_ms / 2));
    return attempt->started_ms + (int64_t)slowest_ms;
}

void memory_watch_on_reading(struct packing_knowledge *known, struct watched_gpu *gpu,
                             const double bytes[MEMORY_KINDS], int64_t measure_ms, int64_t now_ms)
{
    double half_ms = known->duration_ms ? (known->duration_ms - known->startup_ms) / 2 : INFINITY;
    int64_t growing_ms = (int64_t)fmax(fmin((double)measure_ms, half_ms), 0);
    size_t grown_count = 0;
    for (size_t i = 0; i < gpu->count; i++) {
        struct watched_attempt *attempt = &gpu->attempts[i];
        attempt->is_grown |=
            now_ms >= latest_training_ms(known, attempt, gpu->count) + growing_ms &&
            (attempt->uses_gpu || !attempt->is_alone);
        grown_count += attempt->is_grown;
    }
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        struct memory_readings *readings = &gpu->memory[kind];
        if (!readings->grown_ms || bytes[kind] > GROWTH * readings->peak_bytes)
            readings->grown_ms = now_ms;
        readings->peak_bytes = fmax(readings->peak_bytes, bytes[kind]);
        bool is_news = grown_count != gpu->grown_count ||
                       readings->peak_bytes > GROWTH_TO_LEARN * readings->learnt_bytes;
        if (is_news && bytes[kind] > 0 && bytes[MEMORY_GPU] >= GPU_IN_USE_BYTES &&
            known->memory[kind].model.first_bytes)
            learn_from_peak(&known->memory[kind], gpu, kind);
    }
    gpu->grown_count = grown_count;
}

void memory_watch_learn_alone(struct packing_knowledge *known, struct watched_gpu *gpu)
{
    gpu->attempts[0].is_grown = true;
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        const struct memory_readings *readings = &gpu->memory[kind];
        bool is_learnt = gpu->attempts[0].held[kind] * GROWTH > readings->peak_bytes;
        if (readings->peak_bytes > 0 && !is_learnt)
            learn_from_peak(&known->memory[kind], gpu, kind);
    }
}

void memory_watch_on_change(struct watched_gpu *gpu)
{
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++)
        gpu->memory[kind] = (struct memory_readings){ 0 };
}

void memory_watch_on_shortage(struct packing_knowledge *known, struct watched_gpu *gpu,
                              enum memory_kind kind, double capacity_bytes)
{
    struct memory_knowledge *memory = &known->memory[kind];
    struct group all = gather(&memory->model, gpu, false);
    if (!memory->capacity_bytes)
        memory->capacity_bytes = capacity_bytes = fmax(capacity_bytes, all.likely_bytes);
    if (!capacity_bytes)
        return;
    if (all.likely_bytes < SHORTAGE * capacity_bytes)
        learn(memory, &all, SHORTAGE * capacity_bytes);
    if (gpu->count == 1)
        return;

    /* What the model could not put down to the tasks' features is left free from now on. */
    double explained = gather(&memory->model, gpu, false).likely_bytes;
    double cut = 1 - explained / ((1 - memory->reserve) * capacity_bytes);
    cut = fmin(fmax(cut, MIN_CUT), MAX_CUT);
    memory->reserve = fmin(1 - (1 - memory->reserve) * (1 - cut), MAX_RESERVE);
    for (size_t i = 0; i < gpu->count; i++) {
        gpu->attempts[i].saw_shortage = true;
        gpu->attempts[i].held[kind] = 0;
    }
}

void memory_watch_on_success(struct packing_knowledge *known, const struct watched_attempt *attempt)
{
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        struct memory_knowledge *memory = &known->memory[kind];
        memory->reserve *= RESERVE_KEPT;
        if (memory->typical_bytes)
            recent_mean_add(&memory->typical_bytes,
                            memory_model_predict(&memory->model, &attempt->features).likely);
    }
}

static double usable_bytes(const struct memory_knowledge *memory, double capacity_bytes)
{
    return FILL * (1 - memory->reserve) * capacity_bytes;
}

bool memory_watch_fits(const struct packing_knowledge *known, const struct watched_gpu *gpu,
                       const struct trial_features *features,
                       const double capacity_bytes[MEMORY_KINDS])
{
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        const struct memory_knowledge *memory = &known->memory[kind];
        double others = 0;
        for (size_t i = 0; i < gpu->count; i++) {
            const struct watched_attempt *attempt = &gpu->attempts[i];
            others += attempt->held[kind]
                          ? attempt->held[kind]
                          : memory_model_predict(&memory->model, &attempt->features).at_most;
        }
        double needed = fmax(others, gpu->memory[kind].peak_bytes) +
                        memory_model_predict(&memory->model, features).at_most;
        if (capacity_bytes[kind] && needed > usable_bytes(memory, capacity_bytes[kind]))
            return false;
    }
    return true;
}

int64_t memory_watch_count_fitting(const struct memory_knowledge *memory)
{
    if (!memory->capacity_bytes || !memory->typical_bytes)
        return SPEC_MAX_TASKS_PER_GPU;
    double count = usable_bytes(memory, memory->capacity_bytes) / memory->typical_bytes;
    return (int64_t)fmax(fmin(count, SPEC_MAX_TASKS_PER_GPU), 1);
}
