/* Closed loops: a load is spread over the workers that are up, and the rule sets how many. */
#include "../unit.h"

#include <math.h>

#include "engine/resources/scaling_rule.h"

#define MAX_WORKERS 64
#define DOWN_AFTER_S 300

struct world {
    struct spec_autoscale spec;
    int64_t ceiling;
    double load;     /* in percent of one GPU, which can give no more than 100 */
    double cpu_load; /* the same for CPU */
    double noise;    /* a reading is off by up to this share */
    double dropout;  /* the odds that a reading is missing */
    int64_t blind;   /* so many workers never have a GPU reading */
    int64_t start_s; /* from being wanted to taking load */

    int64_t now_s;
    int64_t wanted;
    int64_t wanted_at_s[MAX_WORKERS];
    int rises, falls;
    int64_t changed_at_s;
    unsigned short random[3];
    struct scaling_history memory;
    struct buf reason;      /* the last second's */
    struct buf last_change; /* its reason */
};

static void world_free(struct world *world)
{
    scaling_history_free(&world->memory);
    buf_free(&world->reason);
    buf_free(&world->last_change);
}
DEFINE_AUTO_STRUCT(struct world, world_free)

/* The defaults, and workers that are long since warm. */
static struct world world_of(int64_t workers, double load)
{
    return (struct world){ .spec = { .min = 1,
                                     .max = MAX_WORKERS,
                                     .targets = { [AUTOSCALE_GPU] = 70 },
                                     .tolerance = 0.1,
                                     .up_after_ms = 3000,
                                     .down_after_ms = DOWN_AFTER_S * 1000L,
                                     .warm_up_ms = 10000 },
                           .ceiling = INT64_MAX,
                           .load = load,
                           .now_s = 1000,
                           .wanted = workers };
}

#define WORLD(workers, load) AUTO(world_free) struct world world = world_of(workers, load)

static double take_reading(struct world *world, double truth)
{
    double reading = fmin(truth * (1 + world->noise * (2 * erand48(world->random) - 1)), 100);
    return erand48(world->random) < world->dropout ? NAN : reading;
}

static size_t take_readings(struct world *world, struct worker_reading *readings)
{
    int64_t up = 0;
    while (up < world->wanted && world->now_s >= world->wanted_at_s[up] + world->start_s)
        up++;
    for (int64_t i = 0; i < up; i++) {
        int64_t age_s = world->now_s - world->wanted_at_s[i] - world->start_s;
        readings[i] = (struct worker_reading){ .warm = age_s * 1000 >= world->spec.warm_up_ms };
        readings[i].values[AUTOSCALE_GPU] =
            i < world->blind ? NAN : take_reading(world, world->load / (double)up);
        readings[i].values[AUTOSCALE_CPU] = take_reading(world, world->cpu_load / (double)up);
    }
    return (size_t)up;
}

static void pass(struct world *world, int64_t seconds)
{
    for (; seconds > 0; seconds--) {
        struct worker_reading readings[MAX_WORKERS];
        world->now_s++;
        struct scaling_input input = { .spec = &world->spec,
                                       .wanted = world->wanted,
                                       .ceiling = world->ceiling,
                                       .readings = readings,
                                       .reading_count = take_readings(world, readings),
                                       .now_ms =
                                           world->now_s * 1000 + nrand48(world->random) % 50 };
        buf_free(&world->reason);
        int64_t workers = scaling_decide(&world->memory, &input, &world->reason);
        if (workers == world->wanted)
            continue;
        assert_true(world->reason.len > 0);
        buf_free(&world->last_change);
        buf_adds(&world->last_change, buf_str(&world->reason));
        for (int64_t i = world->wanted; i < workers; i++)
            world->wanted_at_s[i] = world->now_s;
        world->rises += workers > world->wanted;
        world->falls += workers < world->wanted;
        world->changed_at_s = world->now_s;
        world->wanted = workers;
    }
}

#define assert_reason(expected) assert_string_equal(buf_str(&world.reason), expected)

TEST(a_rise_is_answered_at_its_third_reading)
{
    WORLD(4, 280);
    pass(&world, 60);
    world.load = 376;
    pass(&world, 2);
    assert_int_equal(world.wanted, 4);
    assert_reason("");
    pass(&world, 1);
    assert_int_equal(world.wanted, 6);
    assert_reason("gpu_percent is 94 against a target of 70");
    pass(&world, 3600);
    assert_int_equal(world.rises + world.falls, 1);
}

TEST(an_empty_history_waits_in_both_directions)
{
    WORLD(4, 400);
    world.spec.up_after_ms = 20000;
    pass(&world, 19);
    assert_int_equal(world.wanted, 4);
    world.load = 0;
    scaling_history_free(&world.memory);
    pass(&world, DOWN_AFTER_S);
    assert_int_equal(world.wanted, 4);
    pass(&world, 2);
    assert_int_equal(world.wanted, 1);
}

TEST(nothing_changes_within_the_tolerance)
{
    const double loads[] = { 630, 700, 770 };
    for (size_t i = 0; i < ARRAY_LEN(loads); i++) {
        WORLD(10, loads[i]);
        pass(&world, 1000);
        assert_int_equal(world.rises + world.falls, 0);
        assert_reason("");
    }
}

TEST(spikes_and_dips_change_nothing)
{
    WORLD(4, 280);
    for (int round = 0; round < 20; round++) {
        world.load = 4000;
        pass(&world, 2);
        world.load = 0;
        pass(&world, DOWN_AFTER_S - 5);
    }
    assert_int_equal(world.rises + world.falls, 0);
}

TEST(it_falls_to_the_highest_recent_recommendation)
{
    WORLD(10, 700);
    pass(&world, 10);
    world.load = 350;
    pass(&world, 100);
    world.load = 100;
    pass(&world, DOWN_AFTER_S - 98);
    assert_int_equal(world.wanted, 5);
    pass(&world, 100);
    assert_int_equal(world.wanted, 2);
    assert_int_equal(world.falls, 2);
}

TEST(from_anywhere_it_settles_on_any_load_without_turning_back)
{
    for (int64_t start = 1; start <= 40; start += 13) {
        for (int load = 10; load < 2500; load += 97) {
            WORLD(start, load);
            world.start_s = 20;
            world.spec.down_after_ms = load % 2 ? 0 : 30000;
            pass(&world, 600);
            assert_true(world.rises == 0 || world.falls == 0);
            assert_true(world.changed_at_s < world.now_s - 200);
            assert_true(load / (double)world.wanted <= 77);
            assert_true(world.wanted <= ceil(load / 63.0));
        }
    }
}

TEST(noise_and_dropouts_make_it_neither_flap_nor_creep)
{
    for (int load = 50; load < 1000; load += 35) {
        WORLD(1, load);
        world.random[1] = (unsigned short)load;
        world.noise = 0.3;
        world.dropout = 0.05;
        world.start_s = 5;
        pass(&world, 3600);
        assert_int_equal(world.falls, 0);
        assert_in_range(world.wanted, (int64_t)(load / 77.0), (int64_t)(load / 63.0) + 2);
    }
}

TEST(a_saturated_gpu_scales_out_whatever_the_tolerance)
{
    WORLD(1, 380);
    world.spec.targets[AUTOSCALE_GPU] = 95;
    pass(&world, 300);
    assert_int_equal(world.wanted, 4);
}

TEST(it_waits_for_workers_that_are_slow_to_start)
{
    WORLD(2, 10000);
    world.start_s = 900;
    pass(&world, 900);
    assert_int_equal(world.wanted, 3);
    assert_reason("gpu_percent is 100 against a target of 70, but 1 worker is still starting or "
                  "warming up");
    pass(&world, 12);
    assert_int_equal(world.wanted, 3);
    pass(&world, 5);
    assert_int_equal(world.wanted, 5);
}

TEST(workers_that_never_start_are_let_go_when_the_load_is)
{
    WORLD(2, 10000);
    world.start_s = 900;
    pass(&world, 10);
    assert_int_equal(world.wanted, 3);
    world.load = 10;
    pass(&world, DOWN_AFTER_S + 2);
    assert_int_equal(world.wanted, 1);
}

TEST(with_no_warm_worker_it_only_says_so)
{
    WORLD(2, 10000);
    world.start_s = 5000;
    pass(&world, 1000);
    assert_int_equal(world.wanted, 2);
    assert_reason("2 workers are still starting or warming up");
}

TEST(the_step_up_is_limited)
{
    WORLD(1, 10000);
    world.spec.targets[AUTOSCALE_GPU] = 1;
    world.spec.warm_up_ms = 0;
    const int64_t steps[] = { 5, 10, 20, 40, MAX_WORKERS };
    for (size_t i = 0; i < ARRAY_LEN(steps); i++) {
        pass(&world, i == 0 ? 10 : 17);
        assert_int_equal(world.wanted, steps[i]);
    }
    assert_reason("gpu_percent is 100 against a target of 1, but max is 64");
}

TEST(an_unknown_is_never_idle)
{
    WORLD(4, 0);
    world.blind = 4;
    pass(&world, 1000);
    assert_int_equal(world.wanted, 4);
    assert_reason("gpu_percent is unknown on 4 workers");
    world.blind = 3;
    world.load = 4;
    pass(&world, 1000);
    assert_int_equal(world.wanted, 4);
    assert_reason("gpu_percent is 1 against a target of 70, but it is unknown on 3 workers");
    world.blind = 1;
    pass(&world, 1000);
    assert_int_equal(world.wanted, 2);
}

TEST(an_unknown_is_never_busy)
{
    WORLD(4, 400);
    world.blind = 2;
    pass(&world, 100);
    assert_int_equal(world.wanted, 4);
    assert_reason("gpu_percent is 100 against a target of 70, but it is unknown on 2 workers");
}

TEST(the_signal_that_wants_most_wins)
{
    WORLD(4, 0);
    world.spec.targets[AUTOSCALE_CPU] = 50;
    world.blind = MAX_WORKERS;
    pass(&world, 1000);
    assert_int_equal(world.wanted, 4);
    world.cpu_load = 300;
    pass(&world, 60);
    assert_int_equal(world.wanted, 6);
    assert_contains(buf_str(&world.last_change), "cpu_percent is 75 against a target of 50");
    world.blind = 0;
    world.cpu_load = 10;
    world.load = 200;
    pass(&world, 1000);
    assert_int_equal(world.wanted, 3);
    assert_contains(buf_str(&world.last_change), "gpu_percent is 33");
}

TEST(bounds_apply_at_once)
{
    WORLD(1, 0);
    world.spec.min = 3;
    pass(&world, 1);
    assert_int_equal(world.wanted, 3);
    assert_reason("min is 3");
    pass(&world, 1000);
    assert_reason("gpu_percent is 0 against a target of 70, but min is 3");
    world.ceiling = 2;
    pass(&world, 1);
    assert_int_equal(world.wanted, 2);
    assert_reason("there is work or room for only 2 workers");
    pass(&world, 1);
    assert_reason("");
    world.load = 1000;
    pass(&world, 100);
    assert_int_equal(world.wanted, 2);
    assert_contains(buf_str(&world.reason), "70, but there is work or room for only 2 workers");
}

TEST(it_remembers_no_more_than_it_needs_and_survives_a_clock_set_back)
{
    WORLD(4, 280);
    pass(&world, 2000);
    assert_in_range(world.memory.len, DOWN_AFTER_S, DOWN_AFTER_S + 2);
    world.now_s -= 1000;
    world.load = 0;
    pass(&world, DOWN_AFTER_S + 2);
    assert_int_equal(world.wanted, 1);
}

TEST(load_is_against_the_nearest_target)
{
    struct spec_autoscale spec = { .targets = { [AUTOSCALE_GPU] = 80, [AUTOSCALE_CPU] = 50 } };
    struct worker_reading reading = {
        true, { [AUTOSCALE_GPU] = 20, [AUTOSCALE_CPU] = 25, [AUTOSCALE_MEMORY] = NAN }
    };
    assert_true(scaling_load(&spec, &reading) == 0.5);
    reading.values[AUTOSCALE_GPU] = NAN;
    assert_true(isinf(scaling_load(&spec, &reading)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_rise_is_answered_at_its_third_reading),
        cmocka_unit_test(an_empty_history_waits_in_both_directions),
        cmocka_unit_test(nothing_changes_within_the_tolerance),
        cmocka_unit_test(spikes_and_dips_change_nothing),
        cmocka_unit_test(it_falls_to_the_highest_recent_recommendation),
        cmocka_unit_test(from_anywhere_it_settles_on_any_load_without_turning_back),
        cmocka_unit_test(noise_and_dropouts_make_it_neither_flap_nor_creep),
        cmocka_unit_test(a_saturated_gpu_scales_out_whatever_the_tolerance),
        cmocka_unit_test(it_waits_for_workers_that_are_slow_to_start),
        cmocka_unit_test(workers_that_never_start_are_let_go_when_the_load_is),
        cmocka_unit_test(with_no_warm_worker_it_only_says_so),
        cmocka_unit_test(the_step_up_is_limited),
        cmocka_unit_test(an_unknown_is_never_idle),
        cmocka_unit_test(an_unknown_is_never_busy),
        cmocka_unit_test(the_signal_that_wants_most_wins),
        cmocka_unit_test(bounds_apply_at_once),
        cmocka_unit_test(it_remembers_no_more_than_it_needs_and_survives_a_clock_set_back),
        cmocka_unit_test(load_is_against_the_nearest_target),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
