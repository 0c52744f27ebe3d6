/* The small parsers of what users type and save, and the writers that keep users' text as text.
 * Where there is a way back, it must lead to the same value. */
#include "fuzz.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/base64.h"
#include "base/fs.h"
#include "base/item_list.h"
#include "base/number.h"
#include "base/path_glob_match.h"
#include "base/wildcard.h"
#include "cli/commands.h"
#include "cli/completion.h"
#include "client/submit/git_status.h"
#include "client/submit/gitignore.h"
#include "coordinator/api/prometheus_text.h"
#include "model/task_list.h"
#include "platform/project_identity.h"
#include "term/ansi_filter.h"
#include "term/csv_writer.h"
#include "term/terminal.h"
#include "term/yaml_writer.h"
#include "yaml/document.h"
#include "yaml/expect.h"

static bool holds(const struct buf *buf, const char *data, size_t len)
{
    return buf->len == len && memcmp(buf_str(buf), data, len) == 0;
}

static void feed_base64(const struct parts *parts)
{
    const struct part *part = &parts->at[0];
    AUTO(buf_free) struct buf encoded = { 0 };
    AUTO(buf_free) struct buf decoded = { 0 };
    base64_add(&encoded, part->text, part->len);
    assert(base64_read(buf_str(&encoded), &decoded) && holds(&decoded, part->text, part->len));
    assert(!base64_read(part->text, &decoded) || decoded.len <= 2 * part->len);
}

static void feed_number(const struct parts *parts)
{
    AUTO(buf_free) struct buf text = { 0 };
    double real = strtod(parts->at[0].text, NULL);
    number_add_real(&text, real);
    assert(isnan(real) || strtod(text.data, NULL) == real);
    int64_t whole;
    if (number_parse_int(parts->at[0].text, &whole)) {
        assert((double)whole == real);
        number_add_duration(&text, whole);
        number_add_bytes(&text, MAX(whole, 0));
    }
}

static void feed_tasks(const struct parts *parts)
{
    AUTO(task_list_free) struct task_list tasks = { 0 };
    AUTO(task_list_free) struct task_list again = { 0 };
    AUTO(buf_free) struct buf word = { 0 };
    struct error err;
    if (task_list_parse(&tasks, parts->at[0].text, &err) < 0)
        return;
    task_list_add_word(&tasks, &word);
    assert(task_list_parse(&again, word.data, &err) == 0 && again.len == tasks.len &&
           memcmp(again.ids, tasks.ids, tasks.len * sizeof(*tasks.ids)) == 0);
}

/* A pattern or a .gitignore, and a path. */
static void feed_pattern(const struct parts *parts)
{
    const char *pattern = parts->at[0].text;
    const char *path = parts->at[1].text;
    glob_match(pattern, path);
    glob_leads_through(pattern, path);
    AUTO_FREE char *literal = wildcard_literal(pattern);
    bool matches = wildcard_match(pattern, path);
    assert(!literal || !text_equal(literal, path) || matches || !text_is_utf8(path, strlen(path)) ||
           !text_is_utf8(pattern, strlen(pattern)));

    AUTO(buf_free) struct buf escaped = { 0 };
    wildcard_add_escaped(&escaped, path);
    AUTO_FREE char *same = wildcard_literal(buf_str(&escaped));
    assert(text_equal(same, path) && wildcard_match(buf_str(&escaped), path));

    AUTO(gitignore_free) struct gitignore ignore = { 0 };
    gitignore_add(&ignore, "", pattern);
    gitignore_add(&ignore, "a/", pattern);
    gitignore_matches(&ignore, path, false, false);
    gitignore_matches(&ignore, path, true, false);
}

/* The records that `git status -z` prints. */
static void feed_git_status(const struct parts *parts)
{
    AUTO(buf_free) struct buf output = { 0 };
    AUTO(git_status_free) struct git_status status = { 0 };
    for (size_t i = 0; i < parts->count; i++)
        buf_add(&output, parts->at[i].text, parts->at[i].len + (i + 1 < parts->count));
    git_status_parse(&output, &status);
    assert(json_object_size(status.ignored) <= output.len);
}

static int check_item(void *context, const char *item, struct error *err)
{
    (void)context;
    (void)err;
    assert(*item && *item != ' ' && !strpbrk(item, "\r\n") && text_is_utf8(item, strlen(item)));
    return 0;
}

static void feed_lines(const struct parts *parts)
{
    AUTO_FD int fd = fd_from_memory("list", parts->at[0].text, parts->at[0].len);
    AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);
    struct error err;
    assert(item_list_lines(".", path, check_item, NULL, &err) == 0 || err.kind == ERR_INVALID);
}

/* A command's name, and its words. Nothing is run. */
static void feed_options(const struct parts *parts)
{
    char *argv[MOST_PARTS] = { 0 };
    for (size_t i = 1; i < parts->count; i++)
        argv[i - 1] = parts->at[i].text;
    const struct command *command;
    AUTO(command_line_free) struct command_line line = { 0 };
    struct error err;
    if (commands_find(parts->at[0].text, &command, &err) < 0 ||
        command_line_parse(command, argv, &line, &err) < 0)
        assert(err.kind == ERR_INVALID);
    else
        assert(line.wants_help || line.args.len <= command->max_args);
}

/* The words before a Tab. */
static void feed_completion(const struct parts *parts)
{
    char *words[MOST_PARTS + 1] = { 0 };
    for (size_t i = 0; i < parts->count; i++)
        words[i] = parts->at[i].text;
    AUTO_FD int shown = dup(STDOUT_FILENO);
    AUTO_FD int offers = memfd_create("offers", 0);
    dup2(offers, STDOUT_FILENO);
    int status = completion_print(words);
    fflush(stdout);
    dup2(shown, STDOUT_FILENO);
    assert(status == 0 || (status == COMPLETION_FILES && lseek(offers, 0, SEEK_END) == 0));
}

/* A task's output, in the pieces that it arrives in. */
static void feed_output(const struct parts *parts)
{
    for (int drawing = 0; drawing < 2; drawing++) {
        AUTO(buf_free) struct buf held = { 0 };
        AUTO(buf_free) struct buf shown = { 0 };
        for (size_t i = 0; i < parts->count; i++) {
            buf_add(&held, parts->at[i].text, parts->at[i].len);
            ansi_filter_pass(&held, drawing, &shown);
        }
        check_harmless(shown.data, shown.len, drawing ? "\n\r\t\b\x1b" : "\n\r\t");
        assert(!strstr(buf_str(&shown), "\x1b]"));
        /* A whole line is never held back. */
        assert(!memchr(buf_str(&held), '\n', held.len));
    }
    AUTO(buf_free) struct buf line = { 0 };
    AUTO(buf_free) struct buf clipped = { 0 };
    text_add_shell_word(&line, parts->at[0].text);
    text_add_printable(&line, parts->at[0].text, parts->at[0].len);
    check_harmless(line.data, line.len, "");
    terminal_add_clipped(&clipped, buf_str(&line), parts->at[1].len);
    assert(terminal_width(buf_str(&clipped)) <= parts->at[1].len);
}

static void check_yaml(const json_t *value)
{
    AUTO(buf_free) struct buf text = { 0 };
    yaml_writer_add(&text, value);
    check_harmless(text.data, text.len, "\n");

    AUTO(arena_free) struct arena arena = { 0 };
    AUTO(strlist_free) struct strlist warnings = { 0 };
    AUTO_JSON json_t *read = NULL;
    struct node *root;
    struct error err;
    if (document_parse(&arena, &(struct document_input){ text.data, text.len, "f", true }, &root,
                       &err) == 0)
        assert(expect_json(root, &warnings, &read, &err) == 0 && json_equal(read, value));
    else
        assert(text.len > KIB || strstr(err.message, "deep")); /* past a limit of the reader */
}

/* A value, as JSON, YAML, CSV and a status for Prometheus. */
static void feed_value(const struct parts *parts)
{
    AUTO_JSON json_t *value = json_loads(parts->at[0].text, JSON_DECODE_ANY, NULL);
    if (!value)
        return;
    AUTO_FREE char *json = json_format(value);
    AUTO_JSON json_t *read = json_loads(json, JSON_DECODE_ANY, NULL);
    check_harmless(json, strlen(json), "");
    assert(json_equal(read, value));
    check_yaml(value);

    AUTO(buf_free) struct buf text = { 0 };
    csv_add_field(&text, value);
    check_harmless(text.data, text.len, "\n\r\t");
    assert(*buf_str(&text) != '=' && *buf_str(&text) != '@');

    buf_set_len(&text, 0);
    AUTO(run_status_free) struct run_status status = { 0 };
    run_status_decode(value, &status);
    if (status.name)
        prometheus_text_add(&text, &status);
    for (const char *line = buf_str(&text); *line; line = strchr(line, '\n') + 1)
        assert(text_after(line, "# ") || text_after(line, "drover_"));
}

/* A remote's URL, and two identities as a cluster stores them. */
static void feed_project(const struct parts *parts)
{
    AUTO_FREE char *remote = project_identity_remote(parts->at[0].text);
    assert(strchr(remote, '/') == strrchr(remote, '/'));
    AUTO_JSON json_t *first = json_loads(parts->at[1].text, 0, NULL);
    AUTO_JSON json_t *second = json_loads(parts->at[2].text, 0, NULL);
    AUTO(buf_free) struct buf text = { 0 };
    project_identity_describe(first, &text);
    check_harmless(text.data, text.len, "");
    assert(project_identity_matches(first, second) || (first && second));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct parser parsers[] = {
        { "base64", feed_base64 },   { "number", feed_number },         { "pattern", feed_pattern },
        { "lines", feed_lines },     { "options", feed_options },       { "output", feed_output },
        { "value", feed_value },     { "completion", feed_completion }, { "git", feed_git_status },
        { "project", feed_project }, { "tasks", feed_tasks },
    };
    return feed_parser(parsers, ARRAY_LEN(parsers), data, size);
}
