#include "engine/packing/speed_watch.h"

#include <math.h>

#define WINDOWS_PER_MEASUREMENT 6
#define MAX_STARTUP_SHARE 0.9
#define OVERDUE_STEPS 6

/* An attempt is taken to train from the usual time on, but no longer once its first step is
 * overdue. Starts that come together can be much slower than the usual, so where steps are short
 * beside a start, it counts only once it has shown some. */
static int64_t time_training(const struct packing_knowledge *known,
                             const struct watched_attempt *attempt, int64_t from_ms, int64_t to_ms)
{
    int64_t since_ms = packing_training_ms(known, attempt);
    int64_t overdue_ms = (int64_t)(OVERDUE_STEPS * known->first_step_ms);
    if (!attempt->timer.is_running && overdue_ms)
        to_ms = overdue_ms < since_ms - attempt->started_ms ? from_ms
                                                            : MIN(to_ms, since_ms + overdue_ms);
    return MAX(to_ms - MAX(since_ms, from_ms), 0);
}

void speed_watch_advance(const struct packing_knowledge *known, struct watched_gpu *gpu,
                         int64_t now_ms)
{
    struct task_time *time = &gpu->time;
    double passed_ms = (double)(now_ms - time->at_ms);
    double training_ms = 0;
    for (size_t i = 0; i < gpu->count; i++)
        training_ms += (double)time_training(known, &gpu->attempts[i], time->at_ms, now_ms);
    if (gpu->count > 0 && passed_ms > 0) {
        time->running_ms += passed_ms / (double)gpu->count;
        time->training_ms += passed_ms / fmax(training_ms / passed_ms, 1);
    }
    time->at_ms = now_ms;
}

static double startup_share(const struct packing_knowledge *known, double step_ms)
{
    double duration_ms = known->startup_ms + known->steps * step_ms;
    return known->steps ? fmin(known->startup_ms / duration_ms, MAX_STARTUP_SHARE) : 0;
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
        if (!was_running)
            recent_mean_add(&known->first_step_ms,
                            (double)MAX(clock.now_ms - attempt->timer.training_since_ms, 2) / 2);
        if (!was_running && !attempt->is_cold)
            recent_mean_add(&known->startup_ms,
                            (double)MAX(attempt->timer.training_since_ms - attempt->started_ms, 1));
        return false;
    }

    double tasks = (double)(clock.now_ms - from.at_ms) / (gpu->time.training_ms - from.training_ms);
    speed_model_learn_steps(&known->speed, &attempt->baseline, fmax(tasks, 1), step_ms,
                            startup_share(known, step_ms));
    known->has_steps = true;

    /* A window in which a newcomer had yet to start shows nothing of the level. */
    if (tasks + 0.5 >= (1 - startup_share(known, step_ms)) * (double)gpu->count)
        level_rule_observe(&known->rule, (int64_t)gpu->count, from.at_ms - clock.origin_ms, 1);
    return true;
}

void speed_watch_on_reading(struct packing_knowledge *known, struct watched_gpu *gpu, double busy,
                            struct watch_clock clock)
{
    bool is_training = gpu->count > 0;
    bool has_steps = false;
    for (size_t i = 0; i < gpu->count; i++) {
        is_training = is_training &&
                      time_training(known, &gpu->attempts[i], clock.now_ms, clock.now_ms + 1) > 0;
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
    if (steps > 0)
        recent_mean_add(&known->steps, steps);
    level_rule_on_ending(&known->rule, clock.now_ms - clock.origin_ms);
    if (!attempt->is_timed || !(is_whole || steps > 0))
        return;
    double tasks = duration_ms / fmax(gpu->time.running_ms - attempt->at_start.running_ms,
                                      duration_ms / SPEC_MAX_TASKS_PER_GPU);
    speed_model_learn_duration(&known->speed, &attempt->features, tasks, duration_ms, steps);
    level_rule_observe(&known->rule, (int64_t)gpu->count, attempt->started_ms - clock.origin_ms, 1);
}
