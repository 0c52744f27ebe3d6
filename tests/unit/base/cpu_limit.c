#include "../scratch.h"

#include "base/cpu_limit.h"

#define TOP "sys/fs/cgroup"

TEST(the_lowest_limit_above_a_v2_cgroup_counts)
{
    assert_int_equal(cpu_read_limit("."), 0);
    put_file("proc/self/cgroup", "0::/user.slice/job/step\n");
    put_file(TOP "/user.slice/job/step/cpu.max", "max 100000\n");
    assert_int_equal(cpu_read_limit("."), 0);
    put_file(TOP "/user.slice/cpu.max", "800000 100000\n");
    assert_int_equal(cpu_read_limit("."), 8000);
    put_file(TOP "/user.slice/job/cpu.max", "75000 50000\n");
    assert_int_equal(cpu_read_limit("."), 1500);
}

TEST(a_container_has_its_own_cgroup_at_the_top)
{
    put_file("proc/self/cgroup", "0::/\n");
    put_file(TOP "/cpu.max", "200000 100000\n");
    assert_int_equal(cpu_read_limit("."), 2000);

    put_file("proc/self/cgroup", "5:cpuset:/a\n4:cpu,cpuacct:/kubepods/pod1/c:d\n0::/\n");
    put_file(TOP "/cpu/cpu.cfs_period_us", "100000\n");
    put_file(TOP "/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cpu_read_limit("."), 0);
    put_file(TOP "/cpu/cpu.cfs_quota_us", "50000\n");
    assert_int_equal(cpu_read_limit("."), 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(the_lowest_limit_above_a_v2_cgroup_counts),
        SCRATCH_TEST(a_container_has_its_own_cgroup_at_the_top),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
