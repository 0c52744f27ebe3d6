#include "agent/runner/leftover_writers.h"

#include <stdio.h>

#include "base/clock.h"

#define CHECK_EVERY_MS 100
#define MAX_IDLE_MS (3 * SECOND_MS)

/* A monitoring process writes forever, but slowly, so only fast growth extends the wait. */
#define MAX_WAIT_MS (30 * SECOND_MS)
#define BYTES_FOR_MORE_TIME MIB

/* Returns the first file that is open for writing, or NULL. Adds the sizes of all files to
 * `*bytes`. */
static char *find_open_file(const struct attempt_files *files, int64_t *bytes)
{
    const struct commit_source source = attempt_files_full_source(files);
    AUTO(tree_free) struct tree tree = { 0 };
    struct error unreadable;
    char *found = NULL;
    if (commit_files_list(&source, &tree, &unreadable) < 0)
        return NULL;
    for (size_t i = 0; i < tree.len; i++) {
        const struct tree_entry *entry = &tree.entries[i];
        *bytes += entry->size;
        if (!found && entry->kind == TREE_FILE && !private_copy_plan_is_log(entry->path) &&
            checkpoint_completeness_file_is_open(&source, entry))
            found = xstrdup(commit_files_path_in_part(entry->path));
    }
    return found;
}

void leftover_writers_await(struct runner *runner)
{
    int64_t changed_ms = clock_steady_ms();
    int64_t grown_ms = changed_ms;
    int64_t last_bytes = 0;
    int64_t grown_bytes = 0;
    while (!runner->childless) {
        int64_t bytes = 0;
        AUTO_FREE char *name = find_open_file(&runner->files, &bytes);
        if (!name)
            return;
        int64_t now_ms = clock_steady_ms();
        changed_ms = bytes == last_bytes ? changed_ms : now_ms;
        last_bytes = bytes;
        if (bytes >= grown_bytes + BYTES_FOR_MORE_TIME) {
            grown_bytes = bytes;
            grown_ms = now_ms;
        }
        if (now_ms - changed_ms >= MAX_IDLE_MS || now_ms - grown_ms >= MAX_WAIT_MS ||
            now_ms >= runner->kill_at_ms) {
            struct error warning;
            error_record(&warning, ERR_CONFLICT,
                         "%s may be cut short: a process that the command left behind still had it "
                         "open. Have the command wait for that process, or end it",
                         name);
            runner->ending.detail = runner_keep_text(runner, &warning);
            dprintf(runner->files.stderr_fd, "drover: %s\n", warning.message);
            return;
        }
        runner_wait(runner, now_ms + CHECK_EVERY_MS);
    }
}
