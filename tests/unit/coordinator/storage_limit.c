#include "../scratch.h"

#include "coordinator/artifacts/storage_limit.h"

DEFINE_AUTO(struct storage_limit, storage_limit_free)

static struct storage_limit *limited_to(int64_t bytes)
{
    struct storage_limit *limit = storage_limit_new("run");
    storage_limit_set(limit, bytes);
    return limit;
}

TEST(without_a_limit_anything_fits)
{
    AUTO(storage_limit_free) struct storage_limit *limit = storage_limit_new("run");
    assert_ok(storage_limit_admit(limit, INT64_MAX, &err));
}

TEST(what_is_stored_counts_until_it_is_deleted)
{
    put_file("run/outputs/1-1/model", "123456");
    AUTO(storage_limit_free) struct storage_limit *limit = limited_to(10);
    assert_ok(storage_limit_admit(limit, 4, &err));
    put_file("run/outputs/2-1/model", "1234");
    assert_ok(storage_limit_admit(limit, 0, &err));
    assert_fails(storage_limit_admit(limit, 1, &err), ERR_NO_SPACE, "storage of 10 B has no room");
    assert_fails(storage_limit_admit(limit, INT64_MAX, &err), ERR_NO_SPACE, "no room");
    assert_ok(fs_remove("run/outputs/1-1", &err));
    assert_ok(storage_limit_admit(limit, 6, &err));
}

TEST(a_shared_file_counts_once_and_a_link_not_at_all)
{
    put_file("outside", "1234567890");
    put_file("run/first", "123456");
    assert_int_equal(link("run/first", "run/second") | symlink("../outside", "run/link"), 0);
    AUTO(storage_limit_free) struct storage_limit *limit = limited_to(10);
    assert_fails(storage_limit_admit(limit, 5, &err), ERR_NO_SPACE, "a file of 5 B");
    assert_ok(storage_limit_admit(limit, 4, &err));
}

TEST(a_larger_limit_makes_room)
{
    put_file("run/model", "123456");
    AUTO(storage_limit_free) struct storage_limit *limit = limited_to(4);
    assert_fails(storage_limit_admit(limit, 1, &err), ERR_NO_SPACE, "no room");
    storage_limit_set(limit, 7);
    assert_ok(storage_limit_admit(limit, 1, &err));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(without_a_limit_anything_fits),
        SCRATCH_TEST(what_is_stored_counts_until_it_is_deleted),
        SCRATCH_TEST(a_shared_file_counts_once_and_a_link_not_at_all),
        SCRATCH_TEST(a_larger_limit_makes_room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
