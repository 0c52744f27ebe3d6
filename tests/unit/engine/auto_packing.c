/* `gpu: auto` against the best fixed share, on simulated GPUs. PACKING_SEEDS runs more seeds. */
#include "simulated_gpu.h"

#include <math.h>
#include <stdio.h>

#include "engine/packing/packing_summary.h"

#define MIXED .time_power = 0.7, .load_power = 0.5, .task_spread = 0.1, .step_spread = 0.05
#define SHORT .startup_s = 0.1, .cold_startup_s = 5, .steps = 3, .step_s = 0.5, .tasks = 1000
#define HYPERBAND "early_terminate: {type: hyperband, min_iter: 5}"

struct bounded_scenario {
    struct scenario scenario;
    double max_loss;       /* of throughput, against the best fixed share for the same tasks */
    double max_mean_tasks; /* on a GPU */
    int max_out_of_memory;
};

/* The best of the shares under which no task ran out of memory. */
static double time_best_share(const struct scenario *scenario, uint64_t seed, int *tasks)
{
    double best = INFINITY;
    bool is_only_the_gpu = !scenario->cores && !scenario->disk_at && !scenario->later_fills_at &&
                           !scenario->memory_share && !scenario->host_memory_share;
    int first = is_only_the_gpu ? level_of((int64_t)scenario->fills_at / 2) : 0;
    for (int level = first; level < LEVEL_COUNT; level++) {
        struct sweep_outcome fixed =
            simulated_gpu_run(scenario, (int)level_tasks(level), seed, NULL);
        if (fixed.out_of_memory || fixed.seconds > best)
            break;
        *tasks = fixed.seconds < 0.99 * best ? (int)level_tasks(level) : *tasks;
        best = fmin(best, fixed.seconds);
    }
    return best;
}

static void check(const struct bounded_scenario *cases, size_t count)
{
    const char *asked = getenv("PACKING_SEEDS");
    uint64_t seeds = asked ? strtoull(asked, NULL, 10) : 1;
    int misses = 0;
    for (size_t i = 0; i < count; i++) {
        const struct bounded_scenario *bounded = &cases[i];
        struct mean loss = { 0 };
        struct sweep_outcome worst = { 0 };
        double worst_loss = -INFINITY;
        int best_tasks = 0;
        for (uint64_t seed = 1; seed <= seeds; seed++) {
            struct sweep_outcome outcome = simulated_gpu_run(&bounded->scenario, 0, seed, NULL);
            double lost =
                1 - time_best_share(&bounded->scenario, seed, &best_tasks) / outcome.seconds;
            assert_int_equal(outcome.failed, 0);
            mean_add(&loss, lost);
            worst_loss = fmax(worst_loss, lost);
            worst.mean_tasks = fmax(worst.mean_tasks, outcome.mean_tasks);
            worst.out_of_memory = MAX(worst.out_of_memory, outcome.out_of_memory);
        }
        bool is_miss = worst_loss > bounded->max_loss ||
                       worst.mean_tasks > bounded->max_mean_tasks ||
                       worst.out_of_memory > bounded->max_out_of_memory;
        printf("%-44s lost %5.1f%%, at worst %5.1f%%; %4.1f tasks for %2d; %d out of memory%s\n",
               bounded->scenario.name, 100 * mean_of(loss), 100 * worst_loss, worst.mean_tasks,
               best_tasks, worst.out_of_memory, is_miss ? "  OUT OF BOUNDS" : "");
        misses += is_miss;
    }
    assert_int_equal(misses, 0);
}

/* clang-format off */
TEST(a_model_that_fills_the_gpu_loses_under_five_percent)
{
    static const struct bounded_scenario cases[] = {
        { { .name = "full", .fills_at = 1, .tasks = 30 }, 0.05, 1.3, 0 },
        { { .name = "full, slower when shared", .fills_at = 1, .falls_by = 0.3, .tasks = 30 },
            0.05, 1.3, 0 },
        { { .name = "full, few trials", .fills_at = 1, .falls_by = 0.3, .tasks = 6 },
            0.05, 1.3, 0 },
        { { .name = "full, after a minute of loading", .fills_at = 1, .falls_by = 0.3, .tasks = 6,
            .startup_s = 60, .step_s = 50, .display_share = 0.02 }, 0.05, 1.3, 0 },
        { { .name = "full, noisy", .fills_at = 1, .falls_by = 0.1, .step_spread = 0.3,
            .time_power = 1, .tasks = 40 }, 0.05, 1.4, 0 },
        { { .name = "full, silent", .fills_at = 1, .falls_by = 0.2, .reporting = REPORTS_NEVER,
            .task_spread = 0.5, .tasks = 40 }, 0.05, 1.4, 0 },
        { { .name = "full, short", .fills_at = 1, .falls_by = 0.2, SHORT }, 0.05, 1.5, 0 },
        { { .name = "full, with pauses to evaluate", .fills_at = 1, .evaluation_s = 20,
            .tasks = 40 }, 0.05, 4, 0 },
    };
    check(cases, ARRAY_LEN(cases));
}

TEST(it_finds_where_the_gpu_saturates)
{
    static const struct bounded_scenario cases[] = {
        { { .name = "saturates at 2", .fills_at = 2, .tasks = 50 }, 0.05, 2.6, 0 },
        { { .name = "saturates at 4", .fills_at = 4 }, 0.05, 5, 0 },
        { { .name = "saturates at 8", .fills_at = 8, .tasks = 200 }, 0.05, 10, 0 },
        { { .name = "never saturates", .fills_at = 40, .tasks = 300 }, 0.05, 16, 0 },
        { { .name = "falls beyond 2", .fills_at = 2, .falls_by = 0.3, .tasks = 50 }, 0.05, 2.6, 0 },
        { { .name = "falls beyond 4", .fills_at = 4, .falls_by = 0.2 }, 0.05, 5, 0 },
        { { .name = "falls beyond 8", .fills_at = 8, .falls_by = 0.1, .tasks = 200 }, 0.05, 10, 0 },
        { { .name = "noisy steps", .fills_at = 4, .falls_by = 0.1, .step_spread = 0.4 },
            0.05, 5, 0 },
        { { .name = "warm-up and evaluation", .fills_at = 3, .falls_by = 0.1, .startup_s = 30,
            .warm_up_s = 40, .evaluation_s = 15 }, 0.11, 7.5, 0 },
        { { .name = "starting is slow in company", .fills_at = 8, .disk_at = 2, .falls_by = 0.1,
            .startup_s = 20, .starts_in_turn = true, .steps = 300, .step_s = 1, .tasks = 40 },
            0.1, 4.5, 0 },
        { { .name = "mixed sizes", .fills_at = 4, .falls_by = 0.1, MIXED }, 0.07, 5, 0 },
        { { .name = "mixed sizes, in order", .fills_at = 4, .falls_by = 0.1, MIXED, .is_grid = true,
            .tasks = 90 }, 0.05, 5, 0 },
        { { .name = "bound by 3 cores", .fills_at = 16, .cores = 3 }, 0.05, 4.5, 0 },
        { { .name = "bound by the disk at 3", .fills_at = 16, .disk_at = 3 }, 0.05, 4, 0 },
        { { .name = "utilisation reads too high", .fills_at = 6, .overstated = 1.5 }, 0.05, 8, 0 },
        { { .name = "four GPUs", .fills_at = 4, .falls_by = 0.1, MIXED, .gpus = 4, .tasks = 300 },
            0.1, 5, 0 },
        { { .name = "restarted every 10 minutes", .fills_at = 4, .falls_by = 0.2,
            .restart_every_s = 600 }, 0.05, 5, 0 },
        { { .name = "stopped early", .fills_at = 4, .falls_by = 0.1, MIXED, .keys = HYPERBAND,
            .tasks = 300 }, 0.07, 5, 0 },
        { { .name = "trials get lighter", .fills_at = 2, .later_fills_at = 6, .falls_by = 0.1,
            .tasks = 200 }, 0, 6, 0 },
        { { .name = "trials get heavier", .fills_at = 6, .later_fills_at = 2, .falls_by = 0.1 },
            0, 5, 0 },
    };
    check(cases, ARRAY_LEN(cases));
}

/* The last runs take a few minutes, of which finding the level takes about half a minute. */
TEST(it_needs_no_frequent_reports)
{
    static const struct bounded_scenario cases[] = {
        { { .name = "no counter", .fills_at = 4, .falls_by = 0.1, .reporting = REPORTS_UNCOUNTED },
            0.05, 5, 0 },
        { { .name = "once a minute", .fills_at = 4, .falls_by = 0.1, MIXED,
            .reporting = REPORTS_BY_THE_CLOCK, .steps = 200, .step_s = 3, .tasks = 60 },
            0.07, 5.5, 0 },
        { { .name = "only at the end", .fills_at = 4, .falls_by = 0.1, MIXED,
            .reporting = REPORTS_AT_THE_END }, 0.05, 5, 0 },
        { { .name = "never, with unequal items", .fills_at = 4, .falls_by = 0.1, .task_spread = 0.6,
            .reporting = REPORTS_NEVER }, 0.07, 5, 0 },
        { { .name = "never, bound by the disk", .fills_at = 16, .disk_at = 3, .task_spread = 0.3,
            .reporting = REPORTS_NEVER }, 0.05, 11, 0 },
        { { .name = "never, short unequal items", .fills_at = 4, .falls_by = 0.1,
            .task_spread = 0.6, .reporting = REPORTS_NEVER, .steps = 2, .startup_s = 2,
            .tasks = 1000 }, 0.05, 7, 0 },
        { { .name = "preloaded", .fills_at = 6, .falls_by = 0.1, SHORT }, 0.12, 7, 0 },
        { { .name = "preloaded, mixed sizes", .fills_at = 4, .falls_by = 0.1, SHORT, MIXED },
            0.07, 5, 0 },
        { { .name = "shorter than a reading", .fills_at = 4, .falls_by = 0.1, .startup_s = 0.05,
            .cold_startup_s = 5, .steps = 2, .step_s = 0.1, .tasks = 3000 }, 0.17, 7, 0 },
        { { .name = "mostly start-up", .fills_at = 4, .cores = 8, .steps = 4, .step_s = 0.5,
            .tasks = 500 }, 0.22, 10.5, 0 },
        { { .name = "full for half of the time", .fills_at = 1, .startup_s = 8, .steps = 8,
            .step_s = 1, .tasks = 300 }, 0.09, 8, 0 },
    };
    check(cases, ARRAY_LEN(cases));
}

/* Where sizes differ, the best fixed share is a small one, since it must run out of no memory. */
TEST(it_seldom_runs_out_of_memory)
{
    static const struct bounded_scenario cases[] = {
        { { .name = "four fit", .fills_at = 16, .memory_share = 0.21 }, 0.1, 4, 0 },
        { { .name = "two fit", .fills_at = 16, .memory_share = 0.4, .tasks = 50 }, 0.16, 2, 0 },
        { { .name = "two fit, after a minute of loading", .fills_at = 16, .memory_share = 0.35,
            .startup_s = 60, .display_share = 0.03, .tasks = 50 }, 0.16, 2, 0 },
        { { .name = "nine fit, and they start in turn", .fills_at = 16, .memory_share = 0.1,
            .startup_s = 60, .starts_in_turn = true, .steps = 10, .step_s = 100, .tasks = 40 },
            0.1, 9, 0 },
        { { .name = "sizes differ, and they start in turn", .fills_at = 16, .memory_share = 0.15,
            .memory_power = 1, .startup_s = 60, .starts_in_turn = true, .steps = 200, .tasks = 40 },
            0.12, 16, 1 },
        { { .name = "four fit on the host", .fills_at = 16, .host_memory_share = 0.21 },
            0.1, 4, 0 },
        { { .name = "sizes differ 16-fold", .fills_at = 16, .memory_share = 0.15,
            .memory_power = 1 }, 0, 16, 1 },
        { { .name = "the smallest come first", .fills_at = 16, .memory_share = 0.15,
            .memory_power = 1, .is_grid = true, .tasks = 90 }, 0, 16, 0 },
        { { .name = "sizes differ 256-fold", .fills_at = 16, .memory_share = 0.06,
            .memory_power = 2 }, 0, 16, 2 },
        { { .name = "sizes differ, preloaded", .fills_at = 16, .memory_share = 0.15,
            .memory_power = 1, SHORT }, 0, 16, 1 },
        { { .name = "sizes that no parameter shows", .fills_at = 16, .memory_share = 0.12,
            .task_spread = 0.5, .reporting = REPORTS_NEVER }, 0.15, 16, 3 },
        { { .name = "peaks that no reading shows", .fills_at = 16, .memory_share = 0.12,
            .memory_spike = 3 }, 0, 16, 4 },
    };
    check(cases, ARRAY_LEN(cases));
}
/* clang-format on */

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_model_that_fills_the_gpu_loses_under_five_percent),
        cmocka_unit_test(it_finds_where_the_gpu_saturates),
        cmocka_unit_test(it_needs_no_frequent_reports),
        cmocka_unit_test(it_seldom_runs_out_of_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
