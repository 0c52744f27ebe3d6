#include "engine/packing/packing_state.h"

#include <math.h>

#define RECENT_VALUES 8
#define SHORT_TASK_MEASUREMENTS 2

static void code_knowledge(struct codec *codec, struct packing_knowledge *known)
{
    codec_int(codec, &known->revision);
    feature_table_code(codec, &known->features);
    for (enum memory_kind kind = 0; kind < MEMORY_KINDS; kind++) {
        struct memory_knowledge *memory = &known->memory[kind];
        memory_model_code(codec, &memory->model);
        codec_real(codec, &memory->capacity_bytes);
        codec_real(codec, &memory->typical_bytes);
        codec_real(codec, &memory->reserve);
    }
    speed_model_code(codec, &known->speed);
    level_rule_code(codec, &known->rule);
    codec_real(codec, &known->startup_ms);
    codec_real(codec, &known->cold_startup_ms);
    codec_real(codec, &known->duration_ms);
    codec_real(codec, &known->first_step_ms);
    codec_real(codec, &known->steps);
    codec_bool(codec, &known->has_warm_duration);
    codec_bool(codec, &known->has_steps);
    codec_int(codec, &known->announced);
}

void packing_knowledge_encode(struct packing_knowledge *known, struct buf *out)
{
    buf_set_len(out, 0);
    code_knowledge(&(struct codec){ .out = out }, known);
}

void packing_knowledge_decode(const struct buf *bytes, int64_t revision,
                              struct packing_knowledge *out)
{
    struct codec codec = { .in = { bytes->data, bytes->len } };
    *out = (struct packing_knowledge){ 0 };
    code_knowledge(&codec, out);
    if (codec.failed || out->revision != revision)
        *out = (struct packing_knowledge){ .revision = revision };
}

int64_t packing_training_ms(const struct packing_knowledge *known,
                            const struct watched_attempt *attempt)
{
    double startup_ms =
        attempt->is_cold || !known->startup_ms ? known->cold_startup_ms : known->startup_ms;
    int64_t expected_ms = attempt->started_ms + (int64_t)startup_ms;
    return attempt->timer.is_running ? MIN(expected_ms, attempt->timer.started_ms) : expected_ms;
}

bool packing_has_short_tasks(const struct packing_knowledge *known, int64_t measure_ms)
{
    return known->duration_ms && known->duration_ms < SHORT_TASK_MEASUREMENTS * (double)measure_ms;
}

struct watched_gpu *packing_find_gpu(const struct packing *packing, int64_t worker)
{
    for (size_t i = 0; i < packing->gpu_count; i++)
        if (packing->gpus[i]->worker == worker)
            return packing->gpus[i];
    return NULL;
}

struct watched_attempt *packing_find_attempt(struct watched_gpu *gpu, int64_t task)
{
    for (size_t i = 0; gpu && i < gpu->count; i++)
        if (gpu->attempts[i].task == task)
            return &gpu->attempts[i];
    return NULL;
}

void packing_free(struct packing *packing)
{
    if (!packing)
        return;
    for (size_t i = 0; i < packing->gpu_count; i++)
        free(packing->gpus[i]);
    free(packing->gpus);
    free(packing);
}

void mean_add(struct mean *mean, double value)
{
    mean->sum += value;
    mean->count++;
}

double mean_of(struct mean mean)
{
    return mean.count ? mean.sum / (double)mean.count : NAN;
}

void recent_mean_add(double *mean, double value)
{
    *mean = *mean ? *mean + (value - *mean) / RECENT_VALUES : value;
}
