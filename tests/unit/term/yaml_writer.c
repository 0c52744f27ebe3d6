#include "../unit.h"

#include "term/yaml_writer.h"

static void assert_written(const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        AUTO_JSON json_t *value = json_loads(cases[i][0], JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        AUTO(buf_free) struct buf text = { 0 };
        assert_non_null(value);
        yaml_writer_add(&text, value);
        assert_string_equal(buf_str(&text), cases[i][1]);
    }
}

TEST(text_that_a_reader_could_mistake_is_quoted)
{
    static const char *const texts[] = {
        "\"no\"",   "\"Yes\"",  "\"OFF\"",        "\"y\"",         "\"null\"", "\"~\"",
        "\"\"",     "\"8\"",    "\"1e3\"",        "\"0o17\"",      "\"1:30\"", "\".inf\"",
        "\"a: b\"", "\"a #b\"", "\"2026-01-01\"", "\"a\\nb\"",     "\"*\"",    "\"<<\"",
        "\"-\"",    "\"a \"",   "\"\\u001b[1m\"", "\"a\\u0000b\"",
    };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO_FREE char *line = xasprintf("%s\n", texts[i]);
        assert_written((const char *const[][2]){ { texts[i], line } }, 1);
    }
}

TEST(other_scalars_stand_bare_and_keep_their_type)
{
    static const char *const cases[][2] = {
        { "\"nvidia.com/gpu\"", "nvidia.com/gpu\n" },
        { "\"/dev/shm\"", "/dev/shm\n" },
        { "\"nothing\"", "nothing\n" },
        { "8", "8\n" },
        { "1.0", "1.0\n" },
        { "1e-5", "1.0e-05\n" },
        { "1.5e30", "1.5e+30\n" },
        { "false", "false\n" },
        { "null", "null\n" },
    };
    assert_written(cases, ARRAY_LEN(cases));
}

TEST(maps_and_lists_nest_in_block_style)
{
    static const char *const cases[][2] = {
        { "{\"a\": {\"b\": 1, \"on\": 2}}", "a:\n  b: 1\n  \"on\": 2\n" },
        { "{\"a\": {}, \"b\": []}", "a: {}\nb: []\n" },
        { "{\"a\": [{\"b\": [1], \"c\": {\"d\": 2}}, 3]}",
          "a:\n- b:\n  - 1\n  c:\n    d: 2\n- 3\n" },
        { "[[1, 2], []]", "- - 1\n  - 2\n- []\n" },
    };
    assert_written(cases, ARRAY_LEN(cases));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_that_a_reader_could_mistake_is_quoted),
        cmocka_unit_test(other_scalars_stand_bare_and_keep_their_type),
        cmocka_unit_test(maps_and_lists_nest_in_block_style),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
