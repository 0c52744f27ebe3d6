#include "../unit.h"

#include "balancer/replica_pool.h"

TEST(the_least_loaded_replica_is_chosen_and_ties_rotate)
{
    struct replica_pool replicas = { 0 };
    assert_int_equal(replica_pool_take(&replicas, 0).port, 0);
    replica_pool_set(&replicas, "1 2 3 ");
    for (int i = 0; i < 6; i++) {
        assert_int_equal(replica_pool_take(&replicas, 0).port, 1 + i % 3);
        replica_pool_release(&replicas, (struct replica_address){ .port = 1 + i % 3 });
    }
    for (int i = 0; i < 6; i++)
        replica_pool_take(&replicas, 0);
    replica_pool_set(&replicas, "1 2 3 4");
    assert_int_equal(replica_pool_take(&replicas, 0).port, 4);
    assert_int_equal(replica_pool_take(&replicas, 0).port, 4);
    replica_pool_release(&replicas, (struct replica_address){ .port = 2 });
    assert_int_equal(replica_pool_take(&replicas, 0).port, 2);
    replica_pool_free(&replicas);
}

TEST(a_replica_keeps_its_count_while_it_is_unready)
{
    struct replica_pool replicas = { 0 };
    replica_pool_set(&replicas, "1");
    replica_pool_take(&replicas, 0);
    replica_pool_take(&replicas, 0);
    replica_pool_set(&replicas, "");
    assert_int_equal(replica_pool_take(&replicas, 0).port, 0);
    replica_pool_set(&replicas, "1 2");
    assert_int_equal(replica_pool_take(&replicas, 0).port, 2);
    assert_int_equal(replica_pool_take(&replicas, 0).port, 2);

    replica_pool_release(&replicas, (struct replica_address){ .port = 1 });
    replica_pool_release(&replicas, (struct replica_address){ .port = 1 });
    replica_pool_set(&replicas, "2");
    assert_int_equal(replicas.len, 1);
    replica_pool_free(&replicas);
}

TEST(a_replica_that_refused_is_skipped_for_a_moment)
{
    struct replica_pool replicas = { 0 };
    replica_pool_set(&replicas, "1");
    replica_pool_mark_failed(&replicas, replica_pool_take(&replicas, 0), 0);
    replica_pool_release(&replicas, (struct replica_address){ .port = 1 });
    assert_int_equal(replica_pool_take(&replicas, REPLICA_POOL_RETRY_MS - 1).port, 0);
    assert_int_equal(replica_pool_take(&replicas, REPLICA_POOL_RETRY_MS).port, 1);
    replica_pool_free(&replicas);
}

TEST(replicas_on_other_hosts_may_share_a_port)
{
    struct replica_pool replicas = { 0 };
    replica_pool_set(&replicas, "10.0.0.1:80 fd00::2:80 wait=5 81");
    assert_int_equal(replica_pool_count_ready(&replicas), 2);
    struct replica_address first = replica_pool_take(&replicas, 0);
    struct replica_address second = replica_pool_take(&replicas, 0);
    assert_string_equal(first.host, "10.0.0.1");
    assert_string_equal(second.host, "fd00::2");
    assert_int_equal(second.port, 80);
    replica_pool_free(&replicas);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_least_loaded_replica_is_chosen_and_ties_rotate),
        cmocka_unit_test(a_replica_keeps_its_count_while_it_is_unready),
        cmocka_unit_test(a_replica_that_refused_is_skipped_for_a_moment),
        cmocka_unit_test(replicas_on_other_hosts_may_share_a_port),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
