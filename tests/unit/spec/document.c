#include "fixture.h"

#include "yaml/document.h"
#include "yaml/expect.h"

static void assert_reads_as(const char *text, size_t len, const char *json)
{
    AUTO(arena_free) struct arena arena = { 0 };
    AUTO(strlist_free) struct strlist warnings = { 0 };
    AUTO_JSON json_t *value = NULL;
    struct node *root = NULL;
    assert_ok(
        document_parse(&arena, &(struct document_input){ text, len, "f", true }, &root, &err));
    assert_ok(expect_json(root, &warnings, &value, &err));
    assert_json(value, json);
}

static void assert_all_read_as(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_reads_as(examples[i].input, strlen(examples[i].input), examples[i].output);
}

TEST(scalars_follow_yaml_1_2)
{
    const struct example examples[] = {
        { "[1e-4, 1E3, .5, 2., -1.5e+2]", "[0.0001, 1000.0, 0.5, 2.0, -150.0]" },
        { "[7, -7, +7, 007, 0x1f, 0o17]", "[7, -7, 7, 7, 31, 15]" },
        { "[9223372036854775807]", "[9223372036854775807]" },
        { "[true, True, FALSE, null, ~]", "[true, true, false, null, null]" },
        { "[yes, off, None, 1_000, 1e, ., e5]",
          "[\"yes\", \"off\", \"None\", \"1_000\", \"1e\", \".\", \"e5\"]" },
        { "['1', \"true\", !!str 2, !!float 3, !!int '4']", "[\"1\", \"true\", \"2\", 3.0, 4]" },
    };
    assert_all_read_as(examples, ARRAY_LEN(examples));
}

TEST(files_from_any_editor_are_read)
{
    const struct example examples[] = {
        { "\xef\xbb\xbfk: 1\r\nl: |\r\n  x\r\n  y\r\n", "{\"k\": 1, \"l\": \"x\\ny\\n\"}" },
        { "\t{\n\t\"k\":\t[\n\t\t1\n\t]\n}\n\t", "{\"k\": [1]}" },
        { "{\"k\":\"\\ud83d\\ude00\\\\ud83d\\/\"}", "{\"k\": \"\xf0\x9f\x98\x80\\\\ud83d/\"}" },
        { "---\nk: 1\n---\n", "{\"k\": 1}" },
    };
    assert_all_read_as(examples, ARRAY_LEN(examples));
    assert_reads_as("\xff\xfek\0:\0 \0\x31\0", 10, "{\"k\": 1}");
    assert_reads_as("\xfe\xff\0k\0:\0 \0\x31", 10, "{\"k\": 1}");
}

TEST(aliases_and_merge_keys_are_expanded)
{
    const struct example examples[] = {
        { "[&a [1], *a, &a 2, *a]", "[[1], [1], 2, 2]" },
        { "[&a {x: 1, y: 1}, {<<: *a, x: 2}]", "[{\"x\": 1, \"y\": 1}, {\"x\": 2, \"y\": 1}]" },
        { "{x: 2, <<: {x: 1, y: 1}}", "{\"x\": 2, \"y\": 1}" },
        { "{<<: [{x: 1}, {x: 2, y: 2}]}", "{\"x\": 1, \"y\": 2}" },
        { "{'<<': 1}", "{\"<<\": 1}" },
    };
    assert_all_read_as(examples, ARRAY_LEN(examples));
}

TEST(malformed_text_is_refused_with_its_place_and_a_remedy)
{
    const struct example examples[] = {
        { "", "f.yaml:1:1: the file is empty" },
        { "# nothing\n", "the file is empty" },
        { "- a", "f.yaml:1:1: expected a map of keys" },
        { "env:\n  A: 1\n  A: 2", "f.yaml:3:3: env.A: duplicate key, first given at f.yaml:2:3" },
        { "{<<: {a: 1}, a: 2, a: 3}", "duplicate key" },
        { "command: a\n---\ncommand: b", "f.yaml:3:1: a second document" },
        { "env:\n\tA: 1", "f.yaml:2:1: not valid YAML" },
        { "```yaml\ncommand: a\n```", "remove the Markdown fences" },
        { "// mine\n{\n  \"command\": \"a\"\n}", "start a comment with #" },
        { "{\n  /* mine */\n  \"command\": \"a\"\n}", "start a comment with #" },
        { "name:\xc2\xa0x\ncommand: a", "a no-break space follows the colon" },
        { "env:\n\xc2\xa0X: 1\n  Y: 2", "line 2 has a no-break space" },
        { "command: a\nseed: '1'", "got \"1\"; write it in decimal, without quotes" },
        { "env:\n\tA: 1", "indent with spaces" },
        { "command: [a, ${task}]", "put a word with a placeholder in quotes" },
        { "command: echo loss: 1", "quote text that holds \": \"" },
        { "command: \"a\\d\"", "single quotes" },
        { "command: 'a\n\n", "close the quote" },
        { "name: a\ncommand: \xff", "f.yaml:2:10: not text" },
        { "command: \"a\\0\"", "a NUL cannot be passed" },
        { "command: *a", "no anchor &a" },
        { "command: &a [*a]", "no anchor &a" },
        { "env: {<<: 1}", "only maps can be merged" },
        { "command: !python/object a", "the tag !python/object is unknown" },
        { "[a]: 1", "a key must be a word" },
        { "seed: 9223372036854775808", "fits in 64 bits" },
        { "parameters: {x: {value: .inf}}", "put it in quotes" },
    };
    assert_all_refused("", examples, ARRAY_LEN(examples));
}

TEST(a_nul_byte_is_refused)
{
    struct spec *spec = NULL;
    struct error err;
    assert_int_equal(try_parse("command: a\0b", 12, NULL, &spec, &err), -1);
    assert_contains(err.message, "f.yaml:1:11: not text: found a NUL byte");
}

static void add_repeated(struct buf *out, const char *text, int count)
{
    for (int i = 0; i < count; i++)
        buf_adds(out, text);
}

TEST(a_file_that_is_too_large_or_too_deep_is_refused)
{
    AUTO(buf_free) struct buf text = { 0 };
    add_repeated(&text, "[", SPEC_MAX_BYTES);
    assert_refused(buf_str(&text), NULL, "limit of 32 levels");
    buf_addc(&text, '[');
    assert_refused(buf_str(&text), NULL, "limit of 1 MiB");
}

TEST(a_map_with_too_many_keys_is_refused)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (int i = 0; i <= DOCUMENT_MAX_KEYS; i++)
        buf_addf(&text, "x-%d: 1\n", i);
    assert_refused(buf_str(&text), NULL, "limit of 1024 keys");
}

TEST(a_flood_of_directives_is_refused)
{
    AUTO(buf_free) struct buf text = { 0 };
    for (int i = 0; i < 50000; i++)
        buf_addf(&text, "%%TAG !%d! a\n", i);
    assert_refused(buf_str(&text), NULL, "%TAG directives");
}

TEST(aliases_count_against_the_limits_as_what_they_expand_to)
{
    AUTO(buf_free) struct buf wide = { 0 };
    AUTO(buf_free) struct buf deep = { 0 };
    buf_adds(&wide, "x-0: &a 1\n");
    buf_adds(&deep, "x-0: &a 1\n");
    for (int i = 1; i < 40; i++) {
        buf_addf(&wide, "x-%d: &a [*a, *a, *a, *a]\n", i);
        buf_addf(&deep, "x-%d: &a [*a]\n", i);
    }
    assert_refused(buf_str(&wide), NULL, "with aliases expanded");
    assert_refused(buf_str(&deep), NULL, "limit of 32 levels");

    AUTO(buf_free) struct buf heavy = { 0 };
    buf_adds(&heavy, "[&a ");
    add_repeated(&heavy, "x", 100 * KIB);
    add_repeated(&heavy, ", *a", 100);
    buf_adds(&heavy, "]");
    assert_refused(buf_str(&heavy), NULL, "with aliases expanded");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalars_follow_yaml_1_2),
        cmocka_unit_test(files_from_any_editor_are_read),
        cmocka_unit_test(aliases_and_merge_keys_are_expanded),
        cmocka_unit_test(malformed_text_is_refused_with_its_place_and_a_remedy),
        cmocka_unit_test(a_nul_byte_is_refused),
        cmocka_unit_test(a_file_that_is_too_large_or_too_deep_is_refused),
        cmocka_unit_test(a_map_with_too_many_keys_is_refused),
        cmocka_unit_test(a_flood_of_directives_is_refused),
        cmocka_unit_test(aliases_count_against_the_limits_as_what_they_expand_to),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
