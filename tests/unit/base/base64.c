#include "../unit.h"

#include "base/base64.h"

TEST(each_length_is_padded_and_read_back)
{
    static const char *const pairs[][2] = {
        { "", "" },        { "h", "aA==" },        { "he", "aGU=" },
        { "her", "aGVy" }, { "herd", "aGVyZA==" }, { "\xfb\xff\xfe", "+//+" },
    };
    for (size_t i = 0; i < ARRAY_LEN(pairs); i++) {
        AUTO(buf_free) struct buf text = { 0 };
        AUTO(buf_free) struct buf bytes = { 0 };
        base64_add(&text, pairs[i][0], strlen(pairs[i][0]));
        assert_string_equal(buf_str(&text), pairs[i][1]);
        assert_true(base64_read(pairs[i][1], &bytes));
        assert_string_equal(buf_str(&bytes), pairs[i][0]);
    }
}

TEST(every_byte_survives)
{
    unsigned char all[256];
    for (size_t i = 0; i < sizeof(all); i++)
        all[i] = (unsigned char)i;
    AUTO(buf_free) struct buf text = { 0 };
    AUTO(buf_free) struct buf bytes = { 0 };
    base64_add(&text, all, sizeof(all));
    assert_true(base64_read(text.data, &bytes));
    assert_int_equal(bytes.len, sizeof(all));
    assert_memory_equal(bytes.data, all, sizeof(all));
}

TEST(white_space_and_missing_padding_are_accepted)
{
    AUTO(buf_free) struct buf bytes = { 0 };
    assert_true(base64_read(" aGVy\r\n\tZA=\n=\n", &bytes));
    assert_true(base64_read("cw", &bytes));
    assert_string_equal(bytes.data, "herds");
}

TEST(anything_else_is_refused)
{
    static const char *const texts[] = { "a", "aGVyZ", "aG-y", "aA==aA==", "aGV\xc3\xa9" };
    for (size_t i = 0; i < ARRAY_LEN(texts); i++) {
        AUTO(buf_free) struct buf bytes = { 0 };
        assert_false(base64_read(texts[i], &bytes));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_length_is_padded_and_read_back),
        cmocka_unit_test(every_byte_survives),
        cmocka_unit_test(white_space_and_missing_padding_are_accepted),
        cmocka_unit_test(anything_else_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
