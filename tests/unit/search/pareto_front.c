#include "../unit.h"

#include "search/model/rng.h"
#include "search/pareto_front.h"

#define POINTS 400

static bool is_dominated(const struct front_point *points, size_t len, size_t index, size_t width)
{
    for (size_t i = 0; i < len; i++) {
        size_t no_worse = 0;
        size_t equal = 0;
        for (size_t k = 0; k < width; k++) {
            no_worse += points[i].losses[k] <= points[index].losses[k];
            equal += points[i].losses[k] == points[index].losses[k];
        }
        if (no_worse == width && equal < width)
            return true;
    }
    return false;
}

static void assert_is_front_of(struct pareto_front *front, const struct front_point *points,
                               size_t len)
{
    size_t members = 0;
    for (size_t i = 0; i < len; i++) {
        bool is_member = !is_dominated(points, len, i, front->width);
        assert_int_equal(pareto_front_has(front, points[i].id), is_member);
        members += is_member;
    }
    assert_int_equal(pareto_front_settle(front), members);
    for (size_t i = 1; i < members; i++)
        assert_true(front->points[i - 1].losses[0] <= front->points[i].losses[0]);
    assert_false(pareto_front_has(front, POINTS + 1));
}

/* Few levels make many ties. Short and long pauses between questions take different paths. */
TEST(the_front_follows_its_definition_however_often_it_is_asked)
{
    static const size_t pauses[] = { 7, 100, POINTS };
    static const uint64_t levels[] = { 3, 1000 };
    for (size_t width = 2; width <= SPEC_MAX_OBJECTIVES; width += 3)
        for (size_t run = 0; run < ARRAY_LEN(pauses) * ARRAY_LEN(levels); run++) {
            struct rng rng = rng_for((int64_t)width, (int64_t)run, "points");
            struct front_point points[POINTS] = { 0 };
            AUTO(pareto_front_free) struct pareto_front front = { .width = width };
            for (size_t i = 0; i < POINTS; i++) {
                points[i].id = (int64_t)i + 1;
                for (size_t k = 0; k < width; k++)
                    points[i].losses[k] = (double)rng_up_to(&rng, levels[run % 2]);
                pareto_front_add(&front, &points[i]);
                if ((i + 1) % pauses[run / 2] == 0)
                    assert_is_front_of(&front, points, i + 1);
            }
        }
}

TEST(a_front_of_100000_trials_keeps_them_all_until_one_dominates_them)
{
    enum {
        COUNT = 100000
    };
    AUTO(pareto_front_free) struct pareto_front front = { .width = 3 };
    for (int i = 0; i < COUNT; i++) {
        int x = i % 317;
        int y = i / 317;
        pareto_front_add(&front, &(struct front_point){ i, { x, y, 1000 - x - y } });
    }
    assert_int_equal(pareto_front_settle(&front), COUNT);
    pareto_front_add(&front, &(struct front_point){ .id = COUNT });
    assert_int_equal(pareto_front_settle(&front), 1);
    assert_true(pareto_front_has(&front, COUNT));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_front_follows_its_definition_however_often_it_is_asked),
        cmocka_unit_test(a_front_of_100000_trials_keeps_them_all_until_one_dominates_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
