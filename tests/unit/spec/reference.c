#include "fixture.h"

#include "spec/keys.h"
#include "spec/reference_docs.h"

TEST(the_page_names_every_key_and_distribution)
{
    AUTO(buf_free) struct buf page = { 0 };
    reference_add_markdown(&page);
    for (const struct key *key = keys; key->name; key++) {
        AUTO_FREE char *cell =
            xasprintf("| `%s%c", key->name, key->type == &type_section ? '.' : '`');
        assert_contains(buf_str(&page), cell);
    }
    for (const struct distribution *row = distributions; row->name; row++)
        assert_contains(buf_str(&page), row->name);
}

TEST(the_examples_on_the_page_parse)
{
    AUTO(buf_free) struct buf page = { 0 };
    reference_add_markdown(&page);
    const char *start = strstr(buf_str(&page), "parameters:\n");
    assert_non_null(start);
    AUTO_FREE char *example = xstrndup(start, strcspn(start, "`"));
    spec_free(parse_with(example, "command=a ${model.width} ${pair.batch}"));

    start = strstr(buf_str(&page), "command: python3 train.py --data");
    assert_non_null(start);
    AUTO_FREE char *with_volume = xstrndup(start, strcspn(start, "`"));
    spec_free(parse(with_volume));
    spec_free(parse_on(KUBE(NULL), with_volume, NULL));
}

TEST(the_schema_has_every_key_and_allows_no_other)
{
    AUTO(buf_free) struct buf text = { 0 };
    reference_add_json_schema(&text);
    AUTO_JSON json_t *schema = json_loads(buf_str(&text), 0, NULL);
    for (const struct key *key = keys; key->name; key++) {
        if (keys_needs_profile(key)) {
            assert_null(json_object_get(json_object_get(schema, "properties"), key->name));
            continue;
        }
        const json_t *map = schema;
        AUTO_FREE char *path = xstrdup(key->name);
        for (char *rest = path; rest;) {
            assert_true(json_is_false(json_object_get(map, "additionalProperties")));
            map = json_object_get(json_object_get(map, "properties"), strsep(&rest, "."));
        }
        assert_contains(json_get_text(map, "description"), key->help);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_page_names_every_key_and_distribution),
        cmocka_unit_test(the_examples_on_the_page_parse),
        cmocka_unit_test(the_schema_has_every_key_and_allows_no_other),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
