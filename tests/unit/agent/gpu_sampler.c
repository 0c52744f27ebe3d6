#include "fake_coordinator.h"

#include <sys/stat.h>

#include "agent/usage/gpu_sampler.h"
#include "agent/usage/nvidia_smi.h"

#define TWO "0, GPU-aa, L4, 1000, 100, 10\r\n1, GPU-bb, Name, with comma, 2000, 300, 51\n"
#define NO USAGE_UNKNOWN

static int64_t in_mib(int64_t bytes)
{
    return bytes == NO ? NO : bytes / MIB;
}

TEST(only_valid_rows_for_the_workers_gpus_count)
{
    static const struct {
        const char *report;
        const char *visible;
        int64_t percent, used_mib, total_mib;
        const char *problem;
    } cases[] = {
        { TWO, NULL, 31, 400, 3000, "" },
        { TWO, "GPU-bb", 51, 300, 2000, "" },
        { TWO, "GPU-b,0", 31, 400, 3000, "" },
        { "Unable to determine the device handle for GPU2\n" TWO, "GPU-aa", 10, 100, 1000, "" },
        { TWO, "GPU-aa,GPU-cc", NO, NO, NO, "does not list" },
        { TWO, "", NO, NO, NO, "does not list" },
        { TWO, "MIG-aa", NO, NO, NO, "MIG instance" },
        { TWO "2, GPU-cc, L4, 10", NULL, NO, NO, NO, "says: 2, GPU-cc" },
        { "0, GPU-aa, A100, 4000, 7, [N/A]\n", NULL, NO, 7, 4000, "no utilisation" },
        { "0, GPU-aa, GB10, [N/A], [Not Supported], 9\n", NULL, 9, NO, NO, "no memory figures" },
        { TWO "2, GPU-cc, L4, 10, 1, [Unknown Error]", NULL, NO, 401, 3010, "no utilisation" },
        { "0, GPU-aa, L4, 1000, 100, 101\n", NULL, NO, NO, NO, "says: 0, GPU-aa" },
        { "0, GPU-aa, L4, 1000, -1, 1\n", NULL, NO, NO, NO, "says" },
        { "0, GPU-aa, L4, 9223372036854775807, 1, 1\n", NULL, NO, NO, NO, "says" },
        { "0, GPU-aa, L4, 1000, 100, \n", NULL, NO, NO, NO, "says" },
        { "\033[2J\377", NULL, NO, NO, NO, "says: \\x1b[2J\\xff" },
        { "", NULL, NO, NO, NO, "does not list" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        struct usage usage;
        AUTO(buf_free) struct buf problem = { 0 };
        nvidia_smi_read(cases[i].report, cases[i].visible, &usage, &problem);
        assert_contains(buf_str(&problem), cases[i].problem);
        assert_int_equal(problem.len > 0, *cases[i].problem != '\0');
        assert_int_equal(usage.gpu_percent, cases[i].percent);
        assert_int_equal(in_mib(usage.gpu_memory_bytes), cases[i].used_mib);
        assert_int_equal(in_mib(usage.gpu_memory_total_bytes), cases[i].total_mib);
    }
}

/* Writes a fake nvidia-smi, and makes it the only program on the PATH. */
static void put_program(const char *script)
{
    AUTO_FREE char *text = xasprintf("#!/bin/sh\nPATH=/usr/bin:/bin\n%s\n", script);
    put_file("nvidia-smi", text);
    chmod("nvidia-smi", 0700);
    setenv("PATH", ".", true);
    unsetenv("CUDA_VISIBLE_DEVICES");
}

static struct usage_sample finish_reading(struct gpu_sampler *gpu_sampler)
{
    while (gpu_sampler->fd >= 0)
        gpu_sampler_read(gpu_sampler);
    gpu_sampler_reaped(gpu_sampler, waitpid(gpu_sampler->pid, NULL, 0));
    struct usage_sample sample;
    gpu_sampler_fill(gpu_sampler, &sample);
    return sample;
}

static struct usage_sample take_reading(struct gpu_sampler *gpu_sampler)
{
    assert_true(gpu_sampler_start(gpu_sampler));
    return finish_reading(gpu_sampler);
}

TEST(it_recovers_from_every_fault_and_runs_one_program_at_a_time)
{
    struct gpu_sampler gpu_sampler;
    gpu_sampler_init(&gpu_sampler);
    put_program("exec yes");
    assert_string_equal(take_reading(&gpu_sampler).gpu_error, "nvidia-smi prints without end");
    chmod("nvidia-smi", 0600);
    assert_string_equal(take_reading(&gpu_sampler).gpu_error,
                        "nvidia-smi cannot be run: Permission denied");
    put_program("echo '0, GPU-aa, L4, 1000, 100, 10'; exit 15");
    assert_int_equal(take_reading(&gpu_sampler).usage.gpu_percent, 10);

    put_program("sleep 1000");
    gpu_sampler.timeout_ms = HOUR_MS;
    assert_true(gpu_sampler_start(&gpu_sampler));
    assert_false(gpu_sampler_start(&gpu_sampler));
    assert_int_equal(gpu_sampler.usage.gpu_percent, 10);
    gpu_sampler.timeout_ms = 0;
    assert_false(gpu_sampler_start(&gpu_sampler));
    assert_false(
        gpu_sampler_start(&gpu_sampler)); /* It is killed, but might be stuck in the driver. */
    struct usage_sample sample = finish_reading(&gpu_sampler);
    assert_string_equal(sample.gpu_error, "nvidia-smi hangs");
    assert_int_equal(sample.usage.gpu_percent, NO);

    put_program("echo '0, GPU-aa, L4, 1000, 100, 20'");
    sample = take_reading(&gpu_sampler);
    assert_string_equal(sample.gpu_error, "");
    assert_int_equal(sample.usage.gpu_percent, 20);
    gpu_sampler_free(&gpu_sampler);
}

TEST(a_missing_program_is_named)
{
    if (access("/usr/local/nvidia/bin", F_OK) == 0)
        skip();
    struct gpu_sampler gpu_sampler;
    gpu_sampler_init(&gpu_sampler);
    setenv("PATH", ".", true);
    assert_string_equal(take_reading(&gpu_sampler).gpu_error,
                        "nvidia-smi cannot be run: it is not on the PATH");
    gpu_sampler_free(&gpu_sampler);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_valid_rows_for_the_workers_gpus_count),
        SCRATCH_TEST(it_recovers_from_every_fault_and_runs_one_program_at_a_time),
        SCRATCH_TEST(a_missing_program_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
