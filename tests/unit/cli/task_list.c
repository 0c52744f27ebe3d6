#include "model/task_list.h"

#include "../unit.h"

static void numbers_are_read_as_people_type_them(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        { "3", "task 3" },
        { "#3", "task 3" },
        { "0", "task 0" },
        { "5,3", "tasks 5, 3" },
        { "3,", "task 3" },
        { "3 5, 6", "tasks 3, 5, 6" },
        { "#3-#7,9", "tasks 3-7, 9" },
        { "4-4", "task 4" },
        { "1-3,2-5", "tasks 1-5" },
        { "1-10000", "tasks 1-10000" },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(task_list_free) struct task_list list = { 0 };
        AUTO(buf_free) struct buf text = { 0 };
        struct error err;
        assert_true(task_list_is_word(cases[i][0]));
        assert_int_equal(task_list_parse(&list, cases[i][0], &err), 0);
        task_list_describe(&list, &text);
        assert_string_equal(text.data, cases[i][1]);
    }
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const char *const words[] = {
        "",
        "x",
        "-3",
        "3-",
        "7-3",
        "1,,2",
        "1-2-3",
        "3.5",
        "##3",
        "1-10001",
        "99999999999999999999",
    };
    for (size_t i = 0; i < ARRAY_LEN(words); i++) {
        AUTO(task_list_free) struct task_list list = { 0 };
        struct error err;
        assert_int_equal(task_list_parse(&list, words[i], &err), -1);
        assert_int_equal(err.kind, ERR_INVALID);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_read_as_people_type_them),
        cmocka_unit_test(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
