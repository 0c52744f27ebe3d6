#include "../unit.h"

#include "agent/secret_scanner.h"
#include "base/clock.h"
#include "wire/secret_mask.h"

#define TOKEN "hf_0123456789"

/* A masker, and the log that a coordinator makes of its pieces. */
struct fixture {
    struct secret_scanner *masker;
    struct buf printed;
    struct buf log;
};

static void fixture_free(struct fixture *f)
{
    secret_scanner_free(f->masker);
    buf_free(&f->printed);
    buf_free(&f->log);
}
DEFINE_AUTO_STRUCT(struct fixture, fixture_free)

static struct fixture start(const char *first, const char *second)
{
    AUTO(strlist_free) struct strlist env = { 0 };
    strlist_add(&env, MASK_SECRETS_VARIABLE "=A B");
    strlist_addf(&env, "A=%s", first);
    strlist_addf(&env, "B=%s", second);
    strlist_add(&env, MASK_ENVVAR_PREFIX "KEY=sk_abcdefgh");
    strlist_add(&env, MASK_ENVVAR_PREFIX "DATA=/dev/null");
    return (struct fixture){ .masker = secret_scanner_new(&env) };
}

static void log_piece(struct fixture *f, struct bytes piece)
{
    buf_add(&f->printed, piece.data, piece.len);
    if (piece.len > 0)
        secret_mask_apply(secret_scanner_printed(f->masker), piece.data, piece.len, &f->log);
}

static void feed(struct fixture *f, const char *text, size_t len)
{
    log_piece(f, secret_scanner_feed(f->masker, STREAM_STDOUT, (struct bytes){ text, len }, 0));
}

TEST(a_value_is_masked_however_it_is_split)
{
    static const char *const cases[][4] = {
        { TOKEN, "", "a " TOKEN TOKEN " hhf_0\n", "a ******** hhf_0\n" },
        { TOKEN, TOKEN "abc", TOKEN "abc " TOKEN "ab", "**** ****ab" },
        { "abcdefga", "", "abcdefga abcdefga", "**** ****" },
        { "1234567", " " TOKEN "\n", "1234567 " TOKEN, "1234567 ****" },
        { "first line\nsecond line", "", "first line\r\nsecond line", "****\r\n****" },
        { "abc\ndef\ngh", "", "abc\ndef\ngh 'abc\\ndef\\ngh'", "**** '****'" },
        { "pa\"ss/w\\ord", "", "pa\\\"ss/w\\\\ord pa%22ss%2Fw%5Cord", "**** ****" },
        { "db://me:" TOKEN "@host", "", "db://me:" TOKEN "@host " TOKEN, "**** ****" },
        { "", "", "sk_abcdefgh /dev/null", "${envvar:KEY} /dev/null" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        const char *text = cases[i][2];
        for (size_t step = 1; step <= strlen(text); step++) {
            AUTO(fixture_free) struct fixture f = start(cases[i][0], cases[i][1]);
            for (size_t at = 0; at < strlen(text); at += step)
                feed(&f, text + at, MIN(step, strlen(text) - at));
            log_piece(&f, secret_scanner_finish(f.masker, STREAM_STDOUT, false));
            assert_string_equal(buf_str(&f.printed), text);
            assert_string_equal(buf_str(&f.log), cases[i][3]);
        }
    }
}

TEST(values_that_overlap_are_masked_as_one)
{
    AUTO(fixture_free) struct fixture f = start("abcdefgh12", "12345678xy");
    feed(&f, "<abcdefgh12345678xy>", strlen("<abcdefgh12345678xy>"));
    assert_string_equal(buf_str(&f.log), "<****>");
}

TEST(a_prompt_shows_whole_and_what_follows_is_still_masked)
{
    AUTO(fixture_free) struct fixture f = start(TOKEN, "");
    int64_t wake_ms = NEVER_MS;
    feed(&f, "path", strlen("path"));
    log_piece(&f, secret_scanner_release(f.masker, STREAM_STDOUT, 0, &wake_ms));
    assert_string_equal(buf_str(&f.log), "pat");
    log_piece(&f, secret_scanner_release(f.masker, STREAM_STDOUT, wake_ms, &wake_ms));
    assert_string_equal(buf_str(&f.log), "path");
    assert_int_equal(secret_scanner_printed(f.masker)->len, 0);

    feed(&f, "f_012", strlen("f_012"));
    log_piece(&f, secret_scanner_release(f.masker, STREAM_STDOUT, 60 * SECOND_MS, &wake_ms));
    feed(&f, "3456789\n", strlen("3456789\n"));
    assert_string_equal(buf_str(&f.log), "path****\n");
}

TEST(a_value_that_a_kill_cut_short_is_masked)
{
    AUTO(fixture_free) struct fixture f = start(TOKEN, "");
    feed(&f, "a " TOKEN, strlen("a " TOKEN) - 1);
    log_piece(&f, secret_scanner_finish(f.masker, STREAM_STDOUT, true));
    assert_string_equal(buf_str(&f.log), "a ****");
}

TEST(a_task_without_secrets_has_no_masker)
{
    assert_null(secret_scanner_new(&(struct strlist){ 0 }));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_value_is_masked_however_it_is_split),
        cmocka_unit_test(values_that_overlap_are_masked_as_one),
        cmocka_unit_test(a_prompt_shows_whole_and_what_follows_is_still_masked),
        cmocka_unit_test(a_value_that_a_kill_cut_short_is_masked),
        cmocka_unit_test(a_task_without_secrets_has_no_masker),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
