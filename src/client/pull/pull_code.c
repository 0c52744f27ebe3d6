#include "client/pull/pull_code.h"

#include <inttypes.h>

#include "client/submit/run_request.h"
#include "term/terminal.h"

#define MAX_LINKS_NAMED 5

static int refuse_too_old(const struct client *client, struct error *err)
{
    return error_set(err, ERR_NOT_FOUND,
                     "%s was started by an older drover, which does not tell a task's revision; "
                     "--code alone fetches the current one",
                     client->name);
}

int pull_code_choose(struct client *client, const struct task_row *task, int64_t *revision,
                     struct folder_id *folder, struct error *err)
{
    int64_t wanted = task ? task->revision : 0;
    if (task && task->attempts == 0)
        return error_set(err, ERR_NOT_FOUND,
                         "task %" PRId64 " has not run; --code alone fetches the current code",
                         task->task);
    AUTO(run_request_free) struct run_request run_request = { 0 };
    if (run_request_fetch_revision(client, wanted, &run_request, err) < 0)
        return -1;
    *revision = run_request.revision;
    if (task && *revision != MAX(wanted, 1))
        return refuse_too_old(client, err);

    const struct submission *submission = &run_request.submission;
    if (!submission->snapshot)
        return error_set(
            err, ERR_NOT_FOUND,
            "revision %" PRId64 " of %s has no stored code, since it worked in place%s%s; "
            "a local run stores its code with `isolate: true`, the default with `parameters`",
            *revision, client->name, *submission->folder ? " in " : "", submission->folder);
    *folder = (struct folder_id){ FOLDER_SNAPSHOT, 0, submission->snapshot };
    return 0;
}

void pull_code_warn_of_links(const struct tree *code)
{
    AUTO(buf_free) struct buf names = { 0 };
    size_t count = 0;
    for (size_t i = 0; i < code->len; i++) {
        const struct tree_entry *entry = &code->entries[i];
        if (entry->target && *entry->target == '/' && count++ < MAX_LINKS_NAMED)
            buf_addf(&names, "%s%s", names.len ? ", " : "", entry->path);
    }
    if (count > MAX_LINKS_NAMED)
        buf_addf(&names, " and %zu more", count - MAX_LINKS_NAMED);
    if (count > 0)
        terminal_print_notice(
            STYLE_YELLOW, "warning: ",
            "these were not stored, and are links to the originals as they are now: %s",
            names.data);
}
