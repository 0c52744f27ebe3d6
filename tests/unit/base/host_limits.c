#include "../scratch.h"

#include "base/host_limits.h"

#define TOP "sys/fs/cgroup"

TEST(the_lowest_limit_above_a_v2_cgroup_counts)
{
    assert_int_equal(host_limits_read_cpu("."), 0);
    put_file("proc/self/cgroup", "0::/user.slice/job/step\n");
    put_file(TOP "/user.slice/job/step/cpu.max", "max 100000\n");
    assert_int_equal(host_limits_read_cpu("."), 0);
    put_file(TOP "/user.slice/cpu.max", "800000 100000\n");
    assert_int_equal(host_limits_read_cpu("."), 8000);
    put_file(TOP "/user.slice/job/cpu.max", "75000 50000\n");
    assert_int_equal(host_limits_read_cpu("."), 1500);
}

TEST(a_container_has_its_own_cgroup_at_the_top)
{
    put_file("proc/self/cgroup", "0::/\n");
    put_file(TOP "/cpu.max", "200000 100000\n");
    assert_int_equal(host_limits_read_cpu("."), 2000);

    put_file("proc/self/cgroup", "5:cpuset:/a\n4:cpu,cpuacct:/kubepods/pod1/c:d\n0::/\n");
    put_file(TOP "/cpu/cpu.cfs_period_us", "100000\n");
    put_file(TOP "/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(host_limits_read_cpu("."), 0);
    put_file(TOP "/cpu/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(host_limits_read_cpu("."), 500);
}

TEST(a_slurm_job_has_less_memory_than_its_machine)
{
    put_file("proc/self/cgroup", "0::/job/step\n");
    put_file(TOP "/job/step/memory.max", "max\n");
    assert_int_equal(host_limits_read_memory("."), 0);
    put_file(TOP "/job/memory.max", "34359738368\n");
    assert_int_equal(host_limits_read_memory("."), 34359738368);

    put_file("proc/self/cgroup", "4:cpu,cpuacct:/other\n3:memory:/job\n0::/\n");
    put_file(TOP "/memory/memory.limit_in_bytes", "9223372036854771712\n");
    assert_int_equal(host_limits_read_memory("."), 0);
    put_file(TOP "/memory/job/memory.limit_in_bytes", "1048576\n");
    assert_int_equal(host_limits_read_memory("."), 1048576);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_lowest_limit_above_a_v2_cgroup_counts),
        SCRATCH_TEST(a_container_has_its_own_cgroup_at_the_top),
        SCRATCH_TEST(a_slurm_job_has_less_memory_than_its_machine),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
