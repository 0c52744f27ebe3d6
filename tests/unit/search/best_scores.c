#include "../spec/fixture.h"

#include <math.h>

#include "search/best_scores.h"
#include "search/model/rng.h"

#define IDS 12

static size_t count_ahead(const double *scores, size_t id, bool maximize)
{
    size_t count = 0;
    for (size_t i = 0; i < IDS; i++)
        count += scores[i] == scores[id] ? i < id
                 : maximize              ? scores[i] > scores[id]
                                         : scores[i] < scores[id];
    return count;
}

TEST(the_best_follow_every_change)
{
    for (size_t round = 0; round < 8; round++) {
        struct best_scores best = { round / 2, .maximize = round % 2 };
        struct rng rng = rng_for((int64_t)round, 0, "");
        double scores[IDS];
        for (size_t id = 0; id < IDS; id++)
            scores[id] = NAN;
        for (int change = 0; change < 2000; change++) {
            size_t id = rng_up_to(&rng, IDS - 1);
            scores[id] = rng_up_to(&rng, 1) ? NAN : (double)rng_up_to(&rng, 4);
            best_scores_set(&best, id, scores[id]);
            if (rng_up_to(&rng, 2) == 0)
                continue;
            size_t ranked = 0;
            for (size_t i = 0; i < IDS; i++)
                ranked += !isnan(scores[i]);
            assert_int_equal(best_scores_settle(&best), MIN(ranked, best.limit));
            for (size_t i = 0; i < best.len; i++) {
                assert_false(isnan(scores[best.ids[i]]));
                assert_int_equal(count_ahead(scores, best.ids[i], best.maximize), i);
            }
        }
        best_scores_free(&best);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_follow_every_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
