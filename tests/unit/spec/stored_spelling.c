#include "fixture.h"

#include "spec/launch/launch.h"
#include "wire/submission.h"

#define FILE_TEXT "command: a ${args_override_hydra} ${n}\nparameters: {v: {value: '[1,2]'}}"

/* Stores a submission, drops the last `cut` bytes, and starts its first task. */
static void assert_words_after_storing(size_t cut, const char *params_text, const char *words)
{
    AUTO(submission_free)
    struct submission given = { .label = "f.yaml", .text = { FILE_TEXT, strlen(FILE_TEXT) } };
    strlist_add(&given.settings, "parameters.n=007");
    AUTO(buf_free) struct buf stored = { 0 };
    submission_code(&(struct codec){ .out = &stored }, &given);

    AUTO(submission_free) struct submission opened = { 0 };
    struct codec codec = { .in = { stored.data, stored.len - cut } };
    submission_code(&codec, &opened);
    assert_false(codec.failed);
    AUTO(spec_free) struct spec *spec = NULL;
    assert_ok(spec_parse_submission(&opened, LOCAL.capabilities, &spec, &err));
    AUTO_JSON json_t *params = json_loads(params_text, 0, NULL);
    assert_true(space_allows(&spec->space, params));
    struct launch_context context = launch_preview(spec, "r", 1, params, NULL);
    AUTO(launch_free) struct launch launch = { 0 };
    assert_ok(launch_build(spec, &context, &launch, &err));
    assert_items(&launch.argv, words);
}

TEST(a_run_from_before_typed_spellings_keeps_its_values_and_words)
{
    AUTO(buf_free) struct buf later_fields = { 0 };
    codec_bool(&(struct codec){ .out = &later_fields }, &(bool){ false });
    codec_text(&(struct codec){ .out = &later_fields }, &(const char *){ NULL });
    assert_words_after_storing(later_fields.len, "{\"v\": \"[1,2]\", \"n\": 7}",
                               "a|++v=[1,2]|++n=7|7");
    assert_words_after_storing(0, "{\"v\": \"[1,2]\", \"n\": \"007\"}",
                               "a|++v='[1,2]'|++n='007'|007");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_run_from_before_typed_spellings_keeps_its_values_and_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
