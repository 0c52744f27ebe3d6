#include "../spec/fixture.h"

#include "base/ports.h"
#include "platform/local/capacity.h"

#define SWEEP "command: t ${x}\nparameters: {x: {values: [1, 2]}}\n"
#define SERVICE "command: t ${port}\nserve: {port: 8080}\n"
#define SCALED(max) "autoscale: {max: " #max ", gpu_percent: 70}\n"
#define AMPLE 1000

TEST(capacity_counts_workers_and_warnings_count_what_the_file_does)
{
    const struct {
        const char *file;
        struct machine_resources room;
        int64_t default_workers;
        int64_t max_workers;
        const char *warning;
    } cases[] = {
        { SWEEP, { 0, AMPLE }, 1, SPEC_MAX_PARALLEL, NULL },
        { SWEEP "resources: {gpu: 2}", { 5, AMPLE }, 2, 2, NULL },
        { SWEEP "resources: {gpu: 0.25}\nparallel: 8", { 2, AMPLE }, 2, 2, NULL },
        { SWEEP "resources: {gpu: 0.25}\nparallel: 9", { 2, AMPLE }, 2, 2, "only 8 tasks" },
        { SWEEP "resources: {gpu: 0.25, cpu: 1}", { 4, 9 }, 2, 4, NULL },
        { SWEEP "resources: {gpu: 0.25, cpu: 1}", { 4, 2 }, 1, 4, "4 tasks will share CPUs" },
        { SWEEP "resources: {gpu: auto, cpu: 1}\nparallel: 9", { 2, 2 }, 2, 2, NULL },
        { SWEEP "resources: {gpu: auto, cpu: 1}\nparallel: 9", { 4, 2 }, 2, 4, "4 workers will" },
        { SWEEP "resources: {gpu: 0.5}\n" SCALED(2), { 2, AMPLE }, 2, 2, NULL },
        { SWEEP "resources: {gpu: 0.5}\n" SCALED(3),
          { 2, AMPLE },
          2,
          2,
          "autoscale.max: there are GPUs for only 2 workers" },
        { SWEEP "resources: {gpu: 0.5, cpu: 1}\n" SCALED(2), { 2, 3 }, 1, 2, "4 tasks will" },
        { SERVICE "resources: {gpu: 1}\n" SCALED(4), { 1, AMPLE }, 1, 1, "only 1 replica at" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(spec_free) struct spec *spec = parse(cases[i].file);
        struct capacity capacity = machine_capacity(&spec->resources, cases[i].room);
        assert_int_equal(capacity.default_workers, cases[i].default_workers);
        assert_int_equal(capacity.max_workers, cases[i].max_workers);
        AUTO(strlist_free) struct strlist warnings = { 0 };
        machine_warn_if_oversubscribed(spec, cases[i].room, &warnings);
        assert_int_equal(warnings.len, cases[i].warning != NULL);
        if (cases[i].warning)
            assert_contains(warnings.items[0], cases[i].warning);
    }
}

TEST(replicas_keep_clear_of_the_ports_that_the_kernel_hands_out)
{
    const struct port_range cases[][2] = {
        { { 32768, 28232 }, { 20000, 10000 } },
        { { 1024, 59976 }, { 61000, 4536 } },
        { { 10000, 55536 }, { 1024, 8976 } },
        { { 1024, 64512 }, { 20000, 10000 } },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct port_range range = ports_range_outside(cases[i][0]);
        assert_int_equal(range.first, cases[i][1].first);
        assert_int_equal(range.count, cases[i][1].count);
    }
}

/* Sixty out of 200 would all but surely meet by chance. */
TEST(two_runs_never_get_one_port)
{
    struct ports runs[] = { { .range = { 19000, 200 } }, { .range = { 19000, 200 } } };
    bool given[200] = { 0 };
    for (size_t i = 0; i < 60; i++) {
        int at = ports_choose(&runs[i % 2], 0) - 19000;
        assert_in_range(at, 0, ARRAY_LEN(given) - 1);
        assert_false(given[at]);
        given[at] = true;
    }
    ports_choose(&runs[0], PORTS_CLAIM_MS);
    assert_int_equal(runs[0].claim_count, 1);
    ports_free(&runs[0]);
    ports_free(&runs[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(capacity_counts_workers_and_warnings_count_what_the_file_does),
        cmocka_unit_test(replicas_keep_clear_of_the_ports_that_the_kernel_hands_out),
        cmocka_unit_test(two_runs_never_get_one_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
