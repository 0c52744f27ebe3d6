#include "../unit.h"

#include "balancer/replica_pool.h"

TEST(the_one_with_the_fewest_connections_is_taken_and_equals_take_turns)
{
    struct replicas replicas = { 0 };
    assert_int_equal(replicas_take(&replicas, 0).port, 0);
    replicas_set(&replicas, "1 2 3 ");
    for (int i = 0; i < 6; i++) {
        assert_int_equal(replicas_take(&replicas, 0).port, 1 + i % 3);
        replicas_release(&replicas, 1 + i % 3);
    }
    for (int i = 0; i < 6; i++)
        replicas_take(&replicas, 0);
    replicas_set(&replicas, "1 2 3 4");
    assert_int_equal(replicas_take(&replicas, 0).port, 4);
    assert_int_equal(replicas_take(&replicas, 0).port, 4);
    replicas_release(&replicas, 2);
    assert_int_equal(replicas_take(&replicas, 0).port, 2);
    replicas_free(&replicas);
}

TEST(one_that_is_unready_for_a_while_keeps_its_count)
{
    struct replicas replicas = { 0 };
    replicas_set(&replicas, "1");
    replicas_take(&replicas, 0);
    replicas_take(&replicas, 0);
    replicas_set(&replicas, "");
    assert_int_equal(replicas_take(&replicas, 0).port, 0);
    replicas_set(&replicas, "1 2");
    assert_int_equal(replicas_take(&replicas, 0).port, 2);
    assert_int_equal(replicas_take(&replicas, 0).port, 2);

    replicas_release(&replicas, 1);
    replicas_release(&replicas, 1);
    replicas_set(&replicas, "2");
    assert_int_equal(replicas.len, 1);
    replicas_free(&replicas);
}

TEST(one_that_refused_is_passed_over_for_a_moment)
{
    struct replicas replicas = { 0 };
    replicas_set(&replicas, "1");
    replicas_shun(&replicas, replicas_take(&replicas, 0), 0);
    replicas_release(&replicas, 1);
    assert_int_equal(replicas_take(&replicas, REPLICAS_SHUN_MS - 1).port, 0);
    assert_int_equal(replicas_take(&replicas, REPLICAS_SHUN_MS).port, 1);
    replicas_free(&replicas);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_one_with_the_fewest_connections_is_taken_and_equals_take_turns),
        cmocka_unit_test(one_that_is_unready_for_a_while_keeps_its_count),
        cmocka_unit_test(one_that_refused_is_passed_over_for_a_moment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
