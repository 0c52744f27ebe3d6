#include "../unit.h"

#include <unistd.h>

#include "base/fs.h"
#include "base/host_lock.h"
#include "platform/local/gpu_discovery.h"

TEST(visible_devices_are_read_as_cuda_reads_them)
{
    const char *listing = "WARNING: infoROM is corrupted\n"
                          "0, GPU-aa1, NVIDIA L4, 23034, 0, 0\n"
                          "1, GPU-aa2, NVIDIA L4, 23034, 0, 0\r\n"
                          "2, GPU-b, NVIDIA L4, [N/A], [N/A], [N/A]";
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
        AUTO(strlist_free) struct strlist uuids = { 0 };
        AUTO(buf_free) struct buf joined = { 0 };
        gpu_discovery_select(listing, cases[i][0], &uuids);
        for (size_t j = 0; j < uuids.len; j++)
            buf_addf(&joined, "%s ", uuids.items[j]);
        assert_string_equal(buf_str(&joined), cases[i][1]);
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
        cmocka_unit_test(a_claim_lasts_until_its_last_descriptor_closes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
