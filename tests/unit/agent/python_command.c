#include "../unit.h"

#include "agent/preload/python_command.h"
#include "base/buf.h"
#include "base/shell_script_argv.h"

static const struct strlist env = { (char *[]){ "LR=0.1", "TWO=a b", "STAR=*", "NONE=", NULL }, 4 };

static void add_words(struct buf *out, const struct strlist *words, size_t first)
{
    for (size_t i = first; i < words->len; i++)
        buf_addf(out, "[%s]", words->items[i]);
    buf_addc(out, ' ');
}

/* `expected` has the variables, the flags, the arguments and the module; NULL if it is refused. */
static void check(const struct strlist *argv, const char *expected)
{
    AUTO(python_command_free) struct python_command command = { 0 };
    AUTO(buf_free) struct buf found = { 0 };
    if (python_command_parse(argv, &env, &command)) {
        add_words(&found, &command.variables, 0);
        add_words(&found, &command.flags, 0);
        add_words(&found, &command.words, command.first_argument);
        buf_adds(&found, command.module ? command.module : "");
    }
    assert_string_equal(buf_str(&found), expected ? expected : "");
}

TEST(a_command_is_served_only_if_python_runs_a_script_or_a_module)
{
    static const struct {
        const char *words[8];
        const char *expected;
    } cases[] = {
        { { "python", "a.py", "-m", "b" }, "  [a.py][-m][b] " },
        { { ".venv/bin/python3.12", "-uO", "-W", "error", "-Xdev", "a.py" },
          " [-u][-O][-Werror][-Xdev] [a.py] " },
        { { "python3", "-um", "a.b", "-u" }, " [-u] [-u] a.b" },
        { { "python3", "-ma" }, "   a" },
        { { "/usr/bin/env", "A=1", "A=2", "python", "a.py" }, "[A=2]  [a.py] " },
        { { "python" }, NULL },
        { { "python", "-m" }, NULL },
        { { "python", "-uW" }, NULL },
        { { "python", "-", "a.py" }, NULL },
        { { "python", "-c", "a.py" }, NULL },
        { { "python", "-I", "a.py" }, NULL },
        { { "python", "--version", "a.py" }, NULL },
        { { "python", "folder" }, NULL },
        { { "python2", "a.py" }, NULL },
        { { "python3-config", "a.py" }, NULL },
        { { "env", "-i", "python", "a.py" }, NULL },
        { { "env", "A=1" }, NULL },
        { { "A=1", "python", "a.py" }, NULL },
        { { "uv", "run", "python", "a.py" }, NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(strlist_free) struct strlist argv = { 0 };
        for (const char *const *word = cases[i].words; *word; word++)
            strlist_add(&argv, *word);
        check(&argv, cases[i].expected);
    }
}

TEST(a_script_is_served_only_if_the_shell_would_just_run_its_words)
{
    static const struct {
        const char *script;
        const char *expected;
    } cases[] = {
        { "\n python a.py --lr=$LR \\\n  \"${TWO}x\" '$LR' \"\"\n\n",
          "  [a.py][--lr=0.1][a bx][$LR][] " },
        { "LR=2 exec python a.py $LR \"$@\"", "[LR=2]  [a.py][0.1][--resume] " },
        { "python a.py $TWO", NULL },
        { "python a.py $STAR", NULL },
        { "python a.py $NONE", NULL },
        { "python a.py \"$RANDOM\"", NULL },
        { "python a.py ${LR:-1}", NULL },
        { "python a.py \"$(date)\"", NULL },
        { "python a.py \"`date`\"", NULL },
        { "python a.py *.csv", NULL },
        { "python a.py ~/data", NULL },
        { "python a.py >log", NULL },
        { "python a.py # why", NULL },
        { "python a.py x\\\ny", NULL },
        { "python a.py 'open", NULL },
        { "python a.py \"open", NULL },
        { "python a.py; true", NULL },
        { "python a.py\ntrue", NULL },
        { "python a.py | tee log", NULL },
        { "", NULL },
    };
    for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
        AUTO(strlist_free) struct strlist argv = { 0 };
        shell_add_words(&argv, cases[i].script);
        strlist_add(&argv, "sh");
        strlist_add(&argv, "--resume");
        check(&argv, cases[i].expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_command_is_served_only_if_python_runs_a_script_or_a_module),
        cmocka_unit_test(a_script_is_served_only_if_the_shell_would_just_run_its_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
