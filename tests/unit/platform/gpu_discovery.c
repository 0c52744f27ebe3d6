#include "../unit.h"

#include <unistd.h>

#include "base/fs.h"
#include "base/host_lock.h"
#include "platform/local/gpu_discovery.h"

TEST(visible_devices_are_read_as_cuda_reads_them)
{
    const char *listing = "WARNING: infoROM is corrupted\n"
                          "0, GPU-aa1, 00000000:07:00.0, 23034, 0, 0\n"
                          "1, GPU-aa2, 00000000:0F:00.0, 23034, 0, 0\r\n"
                          "2, GPU-b, 00000000:47:00.0, [N/A], [N/A], [N/A]";
    static const char *const cases[][2] = {
        { NULL, "GPU-aa1 GPU-aa2 GPU-b " },
        { "", "" },
        { "-1", "" },
        { "2, 0", "GPU-b GPU-aa1 " },
        { "1,1,", "GPU-aa2 " },
        { "0,7,1", "GPU-aa1 " },
        { "GPU-b,GPU-aa2", "GPU-b GPU-aa2 " },
        { "GPU-aa", "" },
        { "MIG-c", "MIG-c " },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(gpu_list_free) struct gpu_list gpus = { 0 };
        AUTO(buf_free) struct buf joined = { 0 };
        gpu_discovery_select(listing, cases[i][0], &gpus);
        for (size_t j = 0; j < gpus.len; j++)
            buf_addf(&joined, "%s ", gpus.items[j].uuid);
        assert_string_equal(buf_str(&joined), cases[i][1]);
    }
}

TEST(an_index_is_used_only_where_cuda_must_give_the_gpu_the_same)
{
    static const struct {
        const char *other; /* the line after that of GPU-a */
        const char *visible;
        bool is_cuda_index;
    } cases[] = {
        { "1, GPU-b, 00000000:A1:00.0, 81559, 0, 0", "GPU-a", true },
        { "1, GPU-b, 00000001:00:00.0, [N/A], [N/A], 0", "1", true },
        { "WARNING: infoROM is corrupted at gpu 0000:0F:00.0", "0", true },
        { "1, GPU-b, 00000000:07:00.0, 81559, 0, 0", "GPU-a", false },
        { "2, GPU-b, 00000000:A1:00.0, 81559, 0, 0", "GPU-b", false },
        { "1, GPU-b, 00000000:A1:00.0, 81559, 87, [N/A]", "GPU-a", false },
        { "1, [Unknown Error], 00000000:A1:00.0, 81559, 0, 0", "GPU-a", false },
        { "", "MIG-c", false },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO_FREE char *listing =
            xasprintf("0, GPU-a, 00000000:0F:00.0, 81559, 0, 0\n%s\n", cases[i].other);
        AUTO(gpu_list_free) struct gpu_list gpus = { 0 };
        gpu_discovery_select(listing, cases[i].visible, &gpus);
        assert_int_equal(gpus.len, 1);
        assert_int_equal(gpus.items[0].is_cuda_index, cases[i].is_cuda_index);
    }
}

TEST(a_claim_lasts_until_its_last_descriptor_closes)
{
    AUTO_FREE char *uuid = xasprintf("GPU-test-%d", getpid());
    AUTO_FREE char *longer = xasprintf("%s-other", uuid);
    AUTO_FD int claim = host_lock_acquire(uuid);
    AUTO_FD int other = host_lock_acquire(longer);
    assert_true(claim >= 0 && other >= 0);
    AUTO_FD int inherited = dup(claim);
    fd_close(&claim);
    assert_int_equal(host_lock_acquire(uuid), -1);
    fd_close(&inherited);
    claim = host_lock_acquire(uuid);
    assert_true(claim >= 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(visible_devices_are_read_as_cuda_reads_them),
        cmocka_unit_test(an_index_is_used_only_where_cuda_must_give_the_gpu_the_same),
        cmocka_unit_test(a_claim_lasts_until_its_last_descriptor_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
