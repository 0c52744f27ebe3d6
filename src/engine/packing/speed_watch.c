#include "engine/packing/speed_watch.h"

#include <math.h>

#define WINDOWS_PER_MEASUREMENT 6
#define MAX_STARTUP_SHARE 0.9

void speed_watch_advance(const struct packing_knowledge *known, struct watched_gpu *gpu,
                         int64_t now_ms)
{
    struct task_time *time = &gpu->time;
    for (size_t i = 0; i < gpu->count; i++) {
        int64_t since_ms = MAX(packing_training_ms(known, &gpu->attempts[i]), time->at_ms);
        time->running_ms += (double)(now_ms - time->at_ms);
        time->training_ms += (double)MAX(now_ms - since_ms, 0);
    }
    time->at_ms = now_ms;
}

static double startup_share(const struct packing_knowledge *known)
{
    return known->duration_ms ? fmin(known->startup_ms / known->duration_ms, MAX_STARTUP_SHARE) : 0;
}

bool speed_watch_on_progress(struct packing_knowledge *known, struct watched_gpu *gpu,
                             struct watched_attempt *attempt, const double values[COUNTER_COUNT],
                             struct watch_clock clock)
{
    speed_watch_advance(known, gpu, clock.now_ms);
    bool was_running = attempt->timer.is_running;
    double step_ms = 0;
    enum step_event event =
        step_timer_update(&attempt->timer, values, clock.measure_ms / WINDOWS_PER_MEASUREMENT,
                          clock.now_ms, &step_ms);
    if (event == STEP_NOTHING)
        return false;
    struct task_time from = attempt->at_window;
    attempt->at_window = gpu->time;
    if (event == STEP_STARTED) {
        attempt->baseline = (struct step_baseline){ 0 };
        if (!was_running && !attempt->is_cold)
            recent_mean_add(&known->startup_ms,
                            (double)MAX(attempt->timer.training_since_ms - attempt->started_ms, 1));
        return false;
    }

    double tasks = (gpu->time.training_ms - from.training_ms) / (double)(clock.now_ms - from.at_ms);
    speed_model_learn_steps(&known->speed, &attempt->baseline, fmax(tasks, 1), step_ms,
                            startup_share(known));
    known->has_steps = true;

    /* A window in which a newcomer had yet to start shows nothing of the level. */
    if (tasks + 0.5 >= (1 - startup_share(known)) * (double)gpu->count)
        level_rule_observe(&known->rule, (int64_t)gpu->count, from.at_ms - clock.origin_ms, 1);
    return true;
}

void speed_watch_on_reading(struct packing_knowledge *known, struct watched_gpu *gpu, double busy,
                            struct watch_clock clock)
{
    bool is_training = gpu->count > 0;
    bool has_steps = false;
    for (size_t i = 0; i < gpu->count; i++) {
        is_training = is_training && packing_training_ms(known, &gpu->attempts[i]) <= clock.now_ms;
        has_steps = has_steps || gpu->attempts[i].baseline.windows > 0;
    }
    if (!is_training)
        return;
    if (gpu->busy_tasks != (int64_t)gpu->count) {
        if (gpu->is_busy_learnt)
            gpu->earlier = (struct utilisation){ gpu->busy_tasks, mean_of(gpu->busy) };
        gpu->busy = (struct mean){ 0 };
        gpu->busy_tasks = (int64_t)gpu->count;
        gpu->busy_since_ms = clock.now_ms;
        gpu->is_busy_learnt = false;
    }
    mean_add(&gpu->busy, busy);
    if (clock.now_ms - gpu->busy_since_ms < clock.measure_ms)
        return;

    bool are_long = !packing_has_short_tasks(known, clock.measure_ms);
    if (are_long && !gpu->is_busy_learnt && gpu->earlier.tasks)
        speed_model_learn_utilisation(&known->speed, gpu->earlier,
                                      (struct utilisation){ gpu->busy_tasks, mean_of(gpu->busy) });
    if (are_long && !has_steps)
        level_rule_observe(&known->rule, gpu->busy_tasks, clock.now_ms - clock.origin_ms,
                           WHOLE_ROUND);
    gpu->is_busy_learnt = true;
    gpu->busy_since_ms = clock.now_ms;
}

void speed_watch_on_success(struct packing_knowledge *known, const struct watched_gpu *gpu,
                            const struct watched_attempt *attempt, bool is_whole,
                            struct watch_clock clock)
{
    double duration_ms = (double)MAX(clock.now_ms - attempt->started_ms, 1);
    double steps = step_timer_count(&attempt->timer);
    if (!known->has_warm_duration)
        known->duration_ms = duration_ms;
    else if (!attempt->is_cold)
        recent_mean_add(&known->duration_ms, duration_ms);
    known->has_warm_duration |= !attempt->is_cold;
    level_rule_on_ending(&known->rule, clock.now_ms - clock.origin_ms);
    if (!attempt->is_timed || !(is_whole || steps > 0))
        return;
    double tasks = (gpu->time.running_ms - attempt->at_start.running_ms) / duration_ms;
    speed_model_learn_duration(&known->speed, &attempt->features, fmax(tasks, 1), duration_ms,
                               steps);
    level_rule_observe(&known->rule, (int64_t)gpu->count, attempt->started_ms - clock.origin_ms, 1);
}
