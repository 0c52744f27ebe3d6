#include "engine/batch/null_flags.h"

#include <string.h>

#include "base/text.h"
#include "spec/launch/launch.h"

#define ARGPARSE_ERROR "error: argument "

/* Another revision's script may accept None, so the list holds only for its own. */
static const char *known_flags(const struct engine *engine)
{
    const struct run_record *run = &engine->run;
    return run->batch.omitted_revision == run_command_revision(run) ? run->batch.omitted_flags
                                                                    : NULL;
}

void null_flags_begin(const struct engine *engine, struct task *task)
{
    xstrset(&task->row.omitted_flags, known_flags(engine));
}

/* What follows the last "error: argument " on its line, as in "-c/--clip: invalid float value:
 * 'None'"; or NULL. */
static char *find_argparse_error(const struct buf *stderr_tail)
{
    const char *end = buf_str(stderr_tail) + stderr_tail->len;
    const char *last = NULL;
    for (const char *at = buf_str(stderr_tail);
         (at = memmem(at, (size_t)(end - at), ARGPARSE_ERROR, strlen(ARGPARSE_ERROR)));)
        last = at += strlen(ARGPARSE_ERROR);
    return last ? xstrndup(last, strcspn(last, "\n")) : NULL;
}

/* argparse names an option in full, even if it was abbreviated on the command line. */
static const char *find_flag(const char *message, const struct strlist *passed)
{
    AUTO_FREE char *names = xstrndup(message, strcspn(message, ":"));
    const char *abbreviated = NULL;
    char *rest = names;
    for (const char *name; (name = strsep(&rest, "/"));) {
        for (size_t i = 0; i < passed->len; i++) {
            if (text_equal(name, passed->items[i]))
                return passed->items[i];
            if (text_after(name, passed->items[i]) && strstr(message, "'None'"))
                abbreviated = passed->items[i];
        }
    }
    return abbreviated;
}

static void omit_flag(struct engine *engine, const char *flag, int64_t now_ms)
{
    AUTO(strlist_free) struct strlist known = { 0 };
    if (known_flags(engine))
        json_read_texts(known_flags(engine), &known);
    if (strlist_has(&known, flag))
        return;
    strlist_add(&known, flag);
    AUTO_JSON json_t *list = json_texts(&known);
    free(engine->run.batch.omitted_flags);
    engine->run.batch.omitted_flags = json_format(list);
    engine->run.batch.omitted_revision = run_command_revision(&engine->run);
    engine->dirty = true;
    engine_notice(engine, now_ms,
                  "the script rejects None for %s, so where that is null it now runs without the "
                  "flag, and its own default applies",
                  flag);
}

bool null_flags_on_failure(struct engine *engine, const struct task *task, int64_t now_ms,
                           struct buf *reason)
{
    const struct task_record *row = &task->row;
    AUTO_FREE char *message = find_argparse_error(&row->stderr_tail);
    if (!message || task_is_auxiliary(row))
        return false;
    AUTO_JSON json_t *params = json_loads(row->params, 0, NULL);
    AUTO(strlist_free) struct strlist passed = { 0 };
    launch_list_null_flags(engine->rules.spec, params, row->omitted_flags, &passed);
    const char *flag = find_flag(message, &passed);
    if (!flag)
        return false;
    omit_flag(engine, flag, now_ms);
    buf_free(reason);
    buf_addf(reason, "None was rejected for %s, which is not charged", flag);
    return true;
}
