#include "coordinator/api/preload_saving.h"

#include <math.h>

#include "base/number.h"
#include "coordinator/api/shared_reply_fields.h"

/* The first two are shares of the trials' time. */
#define MIN_STARTUP 0.2
#define MIN_SAVING 0.1
#define MIN_SAVED_MS (5 * SECOND_MS)

static bool applies_to(const struct loaded_run *run)
{
    const struct spec *spec = run->revision->spec;
    const struct run_record *record = &run->engine.run;
    return spec->kind == SPEC_SWEEP && spec->preload.len == 0 && record->startup_ms > 0 &&
           (record->state == RUN_SUCCEEDED || record->state == RUN_STOPPED);
}

void preload_saving_describe(const struct loaded_run *run, struct run_status *status)
{
    const struct run_record *record = &run->engine.run;
    status->usage.preload_saving = NAN;
    if (!applies_to(run))
        return;
    double startup = (double)record->startup_ms / (double)record->attempts_ms;
    double saving = (double)record->avoidable_startup_ms / (double)record->attempts_ms;
    status->usage.preload_saving = round(saving * 100) / 100;
    if (startup <= MIN_STARTUP || saving < MIN_SAVING ||
        record->avoidable_startup_ms < MIN_SAVED_MS)
        return;

    AUTO(buf_free) struct buf text = { 0 };
    buf_addf(&text, "`preload: auto` would have saved about %.0f%% of these trials' time (",
             status->usage.preload_saving * 100);
    number_add_duration(&text, record->avoidable_startup_ms);
    buf_addf(&text, "), because starting Python and importing libraries took %.0f%% of it",
             startup * 100);
    api_records_add_advice(status, text.data);
}
