#include "engine/resources/rightsizing.h"

#include <inttypes.h>
#include <math.h>

#include "base/number.h"
#include "engine/resources/worker_usage.h"
#include "spec/workload_traits.h"

#define MIN_SAMPLES 5

/* A request is far too large at this many times the use, and the advice leaves twice the use. */
#define WASTE_FACTOR 4

#define LOW_GPU_PERCENT 40
#define MEMORY_STEP (128 * MIB)

static void advise_on_gpus(const struct spec *spec, const struct usage_totals *totals,
                           struct strlist *out)
{
    const struct spec_resources *asked = &spec->resources;
    double percent = worker_usage_mean_gpu_percent(totals);
    if (totals->gpu_samples < MIN_SAMPLES || percent >= LOW_GPU_PERCENT || asked->gpus < 1 ||
        asked->gpu_auto)
        return;
    bool has_spare_memory = totals->gpu_memory_total_bytes > 0 &&
                            totals->peak_gpu_memory_bytes < totals->gpu_memory_total_bytes / 5 * 2;
    bool can_share = (spec->kind == SPEC_SWEEP || spec->kind == SPEC_QUEUE) && !spec->chain;

    const char *remedy = "look for what holds it up, such as loading data";
    if (totals->gpu_percent_sum == 0 &&
        totals->peak_gpu_memory_bytes < totals->gpu_memory_total_bytes / 200)
        remedy = "check that the command uses CUDA, or --set resources.gpu=0";
    else if (asked->gpus > 1)
        remedy = "check that the command uses them all, or ask for fewer";
    else if (has_spare_memory && can_share)
        remedy = "--set resources.gpu=auto puts more tasks on each";
    else if (has_spare_memory)
        remedy = "a smaller GPU would do";
    else if (workload_of(spec->kind)->serves_traffic)
        remedy = "fewer replicas may do";
    strlist_addf(out, "GPUs were only %.0f%% busy; %s", percent, remedy);
}

static void advise_on_cpus(const struct spec_resources *asked, const struct usage_totals *totals,
                           struct strlist *out)
{
    double used = worker_usage_mean_cpus(totals) / (double)asked->tasks_per_gpu;
    double enough = fmax(ceil(2 * used), 1);
    double held = (double)asked->millicpus / 1000;
    if (held >= WASTE_FACTOR * used && held >= 2 * enough)
        strlist_addf(out, "%.1f of %g CPUs were used on average; try --set resources.cpu=%.0f",
                     used, held, enough);
}

static void advise_on_memory(const struct spec_resources *asked, const struct usage_totals *totals,
                             struct strlist *out)
{
    int64_t peak = totals->peak_memory_bytes / asked->tasks_per_gpu;
    int64_t enough = (2 * peak / MEMORY_STEP + 1) * MEMORY_STEP;
    if (peak == 0 || asked->memory_bytes < WASTE_FACTOR * peak ||
        asked->memory_bytes - enough < 4 * MEMORY_STEP)
        return;
    AUTO(buf_free) struct buf text = { 0 };
    buf_adds(&text, "memory peaked at ");
    number_add_bytes(&text, peak);
    buf_adds(&text, " of ");
    number_add_bytes(&text, asked->memory_bytes);
    strlist_addf(out, "%s; try --set resources.memory=%" PRId64 "Mi", text.data, enough / MIB);
}

void rightsizing_list(const struct spec *spec, const struct usage_totals *totals,
                      struct strlist *out)
{
    advise_on_gpus(spec, totals, out);
    if (totals->cpu_samples < MIN_SAMPLES)
        return;
    advise_on_cpus(&spec->resources, totals, out);
    advise_on_memory(&spec->resources, totals, out);
}
