#include "fixture.h"

#include "platform/kubernetes/run_roots.h"

static json_t *root_at(struct cluster_run run, int second)
{
    json_t *root = manifest_root(&run);
    json_object_set_new(json_object_get(root, "metadata"), "creationTimestamp",
                        json_sprintf("2026-01-01T00:00:%02dZ", second));
    return root;
}

static json_t *rendered_at(const char *owner, int second)
{
    AUTO_FREE char *id = run_roots_rendered_id("sweep");
    return root_at((struct cluster_run){ "sweep", id, NULL, owner }, second);
}

static json_t *started_at(const char *name, int second)
{
    return root_at((struct cluster_run){ name, "ffffffffffffffff", NULL, "cli" }, second);
}

/* Takes ownership of both roots. The order of the list must not matter. */
static void assert_holder(json_t *holder, json_t *other)
{
    AUTO_JSON json_t *forward = json_pack("[O, O]", holder, other);
    AUTO_JSON json_t *backward = json_pack("[o, o]", other, holder);
    assert_ptr_equal(run_roots_find_holder(forward, "sweep"), holder);
    assert_ptr_equal(run_roots_find_holder(backward, "sweep"), holder);
}

TEST(a_name_stays_with_the_earlier_run)
{
    assert_holder(rendered_at(NULL, 1), started_at("sweep", 2));
    assert_holder(started_at("sweep", 1), rendered_at("ann", 1));
    assert_holder(rendered_at("ann", 2), started_at("sweep-1", 1));
}

TEST(a_rendered_run_has_the_id_of_release_0_1_whoever_owns_it)
{
    AUTO_FREE char *id = run_roots_rendered_id("abc");
    AUTO_JSON json_t *owned = rendered_at("ann", 1);
    AUTO_JSON json_t *started = started_at("sweep", 1);
    assert_string_equal(id, "ba7816bf8f01cfea"); /* the start of SHA-256("abc") */
    assert_true(run_roots_is_rendered(owned));
    assert_false(run_roots_is_rendered(started));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_stays_with_the_earlier_run),
        cmocka_unit_test(a_rendered_run_has_the_id_of_release_0_1_whoever_owns_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
